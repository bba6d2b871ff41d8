"""What the host pays: for launching a small op, for replaying one, and for reading results back."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gpulab.benchmarks.kernels import require_close
from gpulab.benchmarks.peers import torch_setup
from gpulab.core.creation import randn
from gpulab.core.tensor import Tensor
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.stopwatch import seconds_per_call
from gpulab.replay.captured import capture
from gpulab.runtime.device import device, sync
from gpulab.wgsl.template import shipped

_CHAIN = 100  # Launches in a replay, and in one submission of the bare loop.


def run(quick: bool, peers: Sequence[str]) -> Iterator[dict[str, Any]]:
    x, y = randn(256, seed=0), randn(256, seed=1)
    want = x.numpy() + y.numpy()
    require_close("add", [(x + y).numpy()], [want])
    plain = _PlainWgpu(x.numpy(), y.numpy())
    others = {"plain wgpu": plain.seconds_per_launch()}
    if "torch" in peers:
        torch, place, wait = torch_setup()
        a, b = (torch.tensor(t.numpy(), device=place) for t in (x, y))
        others["PyTorch"] = seconds_per_call(lambda: a + b, wait)
    yield {
        "name": "x + y, 256 values",
        "seconds": seconds_per_call(lambda: x + y, sync),
        "peers": others,
    }

    def chain(total: Tensor) -> Tensor:
        for _ in range(_CHAIN):
            total = total + y
        return total

    replayed = capture(chain)
    require_close("replay", [[replayed(x).numpy() for _ in range(3)][-1]], [chain(x).numpy()])
    yield {
        "name": "the same, replayed",
        "seconds": seconds_per_call(lambda: replayed(x), sync) / _CHAIN,
        "peers": {"a bare wgpu loop": plain.seconds_per_dispatch()},
    }
    yield {
        "name": "(x + y)[0].item()",
        "seconds": seconds_per_call(lambda: (x + y)[0].item(), sync),
        "peers": {"a plain wgpu read": plain.seconds_per_read()},
    }

    mebibytes = benchmark_size(quick, 16, 64, h100_seconds=0.002)
    large = randn(mebibytes << 18, seed=2)
    buffer, queue = large._array.storage.buffer, device().gpu.queue
    require_close("readback", [large.numpy()], [np.frombuffer(queue.read_buffer(buffer), "f4")])
    yield {
        "name": f"reading {mebibytes} MiB back",
        "seconds": seconds_per_call(large.numpy, sync),
        "peers": {"plain wgpu": seconds_per_call(lambda: queue.read_buffer(buffer), sync)},
    }


class _PlainWgpu:
    """The same addition, written straight on wgpu-py."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        gpu = self._gpu = device().gpu
        module = gpu.create_shader_module(code=shipped("elementwise/plain_add.wgsl"))
        self._pipeline = gpu.create_compute_pipeline(layout="auto", compute={"module": module})
        self._layout, self._size = self._pipeline.get_bind_group_layout(0), x.size
        usage = "STORAGE|COPY_SRC"
        self._buffers = [gpu.create_buffer_with_data(data=a, usage=usage) for a in (x, y, 0 * x)]
        self._submit(self._bind(), 1)
        result = np.frombuffer(gpu.queue.read_buffer(self._buffers[2]), "f4")
        require_close("plain wgpu", [result], [x + y])

    def seconds_per_launch(self) -> float:
        """With a new uniform, bind group and submission each time."""
        return seconds_per_call(lambda: self._submit(self._bind(), 1), sync)

    def seconds_per_dispatch(self) -> float:
        """With nothing but the three calls that a launch cannot do without."""
        bind_group = self._bind()
        return seconds_per_call(lambda: self._submit(bind_group, _CHAIN), sync) / _CHAIN

    def seconds_per_read(self) -> float:
        """Reading 4 bytes, with no launch."""
        return seconds_per_call(lambda: self._gpu.queue.read_buffer(self._buffers[2], 0, 4), sync)

    def _bind(self) -> Any:
        count = np.array([self._size], np.uint32)
        uniform = self._gpu.create_buffer_with_data(data=count, usage="UNIFORM")
        entries: list[Any] = [
            {"binding": i, "resource": {"buffer": b}}
            for i, b in enumerate([*self._buffers, uniform])
        ]
        return self._gpu.create_bind_group(layout=self._layout, entries=entries)

    def _submit(self, bind_group: Any, launches: int) -> None:
        encoder = self._gpu.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for _ in range(launches):
            compute.set_pipeline(self._pipeline)
            compute.set_bind_group(0, bind_group)
            compute.dispatch_workgroups(self._size // 64)
        compute.end()
        self._gpu.queue.submit([encoder.finish()])
