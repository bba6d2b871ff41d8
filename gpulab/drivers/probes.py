"""Small runs in plain wgpu, which find the faults that a driver does not report."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import wgpu

from gpulab.paths import SHADERS

# Goes first in an entry point. The compiler cannot know that the kernel always leaves here, so
# it keeps the rest, and the kernel needs as many registers as before.
_ROLL_CALL = " if (gpulab_probe[0] == 0u) { gpulab_probe[1] = 1u; return; } "


class Slot(NamedTuple):
    """A buffer that a kernel binds. `kind` is wgpu's name for it, such as "uniform"."""

    group: int
    number: int
    kind: str
    size: int


def turns_made(handle: wgpu.GPUAdapter, wanted: int) -> int:
    """Run a loop of `wanted` turns, and return how many it made."""
    gpu = handle.request_device_sync()
    code = (SHADERS / "probe" / "long_loop.wgsl").read_text("utf-8")
    return _ask(gpu, {"module": gpu.create_shader_module(code=code)}, 0, wanted)


def kernel_starts(
    gpu: wgpu.GPUDevice,
    code: str,
    entry_point: str,
    constants: Mapping[str, float],
    slots: Sequence[Slot],
) -> bool:
    """Whether a workgroup of this kernel runs at all. None of the kernel's own code is run.

    Metal allows a kernel fewer threads the more registers each needs, and skips a launch that has
    too many. wgpu reports neither the limit nor the skip. `code` must have no comments.
    """
    free = max((slot.number + 1 for slot in slots), default=0)
    code = re.sub(rf"\bfn\s+{entry_point}\b[^{{]*\{{", rf"\g<0>{_ROLL_CALL}", code, count=1)
    code += f"\n@group(0) @binding({free}) var<storage, read_write> gpulab_probe: array<u32, 2>;"
    module = gpu.create_shader_module(code=code + "// @compute")
    stage = {"module": module, "entry_point": entry_point, "constants": constants}
    return _ask(gpu, stage, free, 0, slots) == 1


def _ask(
    gpu: wgpu.GPUDevice, stage: Any, binding: int, question: int, others: Sequence[Slot] = ()
) -> int:
    """Run one workgroup with `[question, 0]` at `binding`, and return what became of the 0."""
    words = gpu.create_buffer_with_data(
        data=np.array([question, 0], np.uint32), usage="STORAGE|COPY_SRC"
    )
    buffers = {Slot(0, binding, "storage", words.size): words}
    for slot in others:
        buffers[slot] = gpu.create_buffer(size=slot.size + -slot.size % 16, usage="STORAGE|UNIFORM")

    encoder, layouts = gpu.create_command_encoder(), []
    compute = encoder.begin_compute_pass()
    for index in range(max(slot.group for slot in buffers) + 1):
        slots = [slot for slot in buffers if slot.group == index]
        kinds: list[Any] = [
            {"binding": slot.number, "visibility": "COMPUTE", "buffer": {"type": slot.kind}}
            for slot in slots
        ]
        entries: list[Any] = [{"binding": slot.number, "resource": buffers[slot]} for slot in slots]
        layouts.append(gpu.create_bind_group_layout(entries=kinds))
        compute.set_bind_group(index, gpu.create_bind_group(layout=layouts[-1], entries=entries))
    layout = gpu.create_pipeline_layout(bind_group_layouts=layouts)
    compute.set_pipeline(gpu.create_compute_pipeline(layout=layout, compute=stage))
    compute.dispatch_workgroups(1)
    compute.end()
    gpu.queue.submit([encoder.finish()])
    return int(np.frombuffer(gpu.queue.read_buffer(words), np.uint32)[1])
