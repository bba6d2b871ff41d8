"""What the host pays: for launching a small op, and for reading a large result back."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpulab.benchmarks.kernels import require_close
from gpulab.benchmarks.peers import torch_setup
from gpulab.core.creation import randn
from gpulab.perf.stopwatch import seconds_per_call
from gpulab.runtime.device import device, sync
from gpulab.wgsl.template import shipped


def run(quick: bool, peers: Sequence[str]) -> Iterator[dict[str, Any]]:
    x, y = randn(256, seed=0), randn(256, seed=1)
    want = x.numpy() + y.numpy()
    require_close("add", [(x + y).numpy()], [want])
    others = {"plain wgpu": _plain_wgpu_seconds(x.numpy(), y.numpy())}
    if "torch" in peers:
        torch, place, wait = torch_setup()
        a, b = (torch.tensor(t.numpy(), device=place) for t in (x, y))
        others["PyTorch"] = seconds_per_call(lambda: a + b, wait)
    yield {
        "name": "x + y, 256 values",
        "seconds": seconds_per_call(lambda: x + y, sync),
        "peers": others,
    }

    mebibytes = 16 if quick else 64
    large = randn(mebibytes << 18, seed=2)
    buffer, queue = large._array.storage.buffer, device().gpu.queue
    require_close("readback", [large.numpy()], [np.frombuffer(queue.read_buffer(buffer), "f4")])
    yield {
        "name": f"reading {mebibytes} MiB back",
        "seconds": seconds_per_call(large.numpy, sync),
        "peers": {"plain wgpu": seconds_per_call(lambda: queue.read_buffer(buffer), sync)},
    }


def _plain_wgpu_seconds(x: np.ndarray, y: np.ndarray) -> float:
    """The same addition with a new uniform, bind group and submit each time."""
    gpu = device().gpu
    module = gpu.create_shader_module(code=shipped("elementwise/plain_add.wgsl"))
    pipeline = gpu.create_compute_pipeline(layout="auto", compute={"module": module})
    layout = pipeline.get_bind_group_layout(0)
    buffers = [gpu.create_buffer_with_data(data=a, usage="STORAGE|COPY_SRC") for a in (x, y, 0 * x)]
    count = np.array([x.size], np.uint32)

    def add() -> None:
        uniform = gpu.create_buffer_with_data(data=count, usage="UNIFORM")
        entries: list[Any] = [
            {"binding": i, "resource": {"buffer": b}} for i, b in enumerate([*buffers, uniform])
        ]
        encoder = gpu.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, gpu.create_bind_group(layout=layout, entries=entries))
        compute.dispatch_workgroups(x.size // 64)
        compute.end()
        gpu.queue.submit([encoder.finish()])

    add()
    require_close("plain wgpu", [np.frombuffer(gpu.queue.read_buffer(buffers[2]), "f4")], [x + y])
    return seconds_per_call(add, sync)
