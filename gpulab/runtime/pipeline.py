"""Compiling WGSL, and the cache that makes it happen once.

The key is everything that decides the machine code: the device, the rendered source, the entry
point and the override constants. A name is no part of it, so an edited kernel never runs stale.
"""

import logging
import threading
from collections import OrderedDict
from functools import cached_property, partial
from typing import Any, NamedTuple

import wgpu

from gpulab.errors import ShaderError
from gpulab.runtime.device import Device
from gpulab.runtime.encoder import Group, Pipeline
from gpulab.runtime.limits import check_limits, check_metal_limit
from gpulab.runtime.uniforms import Packer
from gpulab.wgsl.declarations import strip_comments, without_extension
from gpulab.wgsl.diagnostics import check_characters, check_without_compiler, explain
from gpulab.wgsl.features import WHAT_NEEDS, features_used, lent_features
from gpulab.wgsl.interface import reflect
from gpulab.wgsl.nesting import check_nesting
from gpulab.wgsl.template import Source

Constants = tuple[tuple[str, float], ...]

CACHE_CAPACITY = 512


class CacheInfo(NamedTuple):
    """Launches that found their kernel compiled, compilations, and kernels kept now."""

    hits: int
    misses: int
    size: int


class Program:
    """One entry point of a source that wgpu accepts, within one device's limits."""

    def __init__(
        self, device: Device, source: Source, entry_point: str | None, constants: Constants
    ) -> None:
        self.device = device
        # Browsers need `enable subgroups;` and wgpu rejects it. Comments go, whatever they hold.
        self._code = without_extension(strip_comments(source.text), "subgroups")
        self._module = _validate(device, self._code, source)
        self.interface = reflect(source.text, entry_point, dict(constants))
        check_limits(device, self.interface)
        self.buffers = [buffer for buffer in self.interface.buffers if buffer.used]
        self.outputs = [buffer.name for buffer in self.buffers if buffer.writable]
        self.uniforms = [uniform for uniform in self.interface.uniforms if uniform.used]
        self.packers = [Packer(uniform) for uniform in self.uniforms]
        self.checked_calls: dict[tuple, Any] = {}  # Kept here for `arguments.check_call`.

    @cached_property
    def pipeline(self) -> Pipeline:
        """The driver's machine code. A kernel that only the checker runs never gets this far."""
        if self._module is None:
            for feature in sorted(features_used(self._code)):
                self.device.require(feature, WHAT_NEEDS[feature])
        try:
            check_metal_limit(self.device, self._code, self.interface)
            return self.device.call(partial(self._build, self.device.gpu))
        except wgpu.GPUError as error:
            raise ShaderError(f"The driver cannot build this kernel.\n{error}") from None

    def _build(self, gpu: wgpu.GPUDevice) -> Pipeline:
        count = max((binding.group + 1 for binding in self.buffers + self.uniforms), default=0)
        groups = tuple(self._group(gpu, index) for index in range(count))
        layout = gpu.create_pipeline_layout(bind_group_layouts=[group.layout for group in groups])
        stage: Any = {
            "module": self._module,
            "entry_point": self.interface.entry_point,
            "constants": self.interface.constants,
        }
        return Pipeline(gpu.create_compute_pipeline(layout=layout, compute=stage), groups)

    def _group(self, gpu: wgpu.GPUDevice, index: int) -> Group:
        """The layout of `@group(index)`, and where a launch has each of its bindings."""
        buffers, uniforms = [], []
        kinds: dict[int, Any] = {}
        for position, buffer in enumerate(self.buffers):
            if buffer.group == index:
                buffers.append((buffer.number, position))
                kinds[buffer.number] = {
                    "type": "storage" if buffer.writable else "read-only-storage"
                }
        for position, uniform in enumerate(self.uniforms):
            if uniform.group == index:
                uniforms.append((uniform.number, position))
                kinds[uniform.number] = {"type": "uniform", "has_dynamic_offset": True}
        entries = [{"binding": n, "visibility": "COMPUTE", "buffer": k} for n, k in kinds.items()]
        return Group(gpu.create_bind_group_layout(entries=entries), buffers, uniforms)


_programs: OrderedDict[tuple, Program] = OrderedDict()
_hits = _misses = 0
_lock = threading.RLock()


def compiled(
    device: Device, source: Source, entry_point: str | None = None, constants: Constants = ()
) -> Program:
    """The program for this source, from the cache if it is there."""
    global _hits, _misses
    key = (device, source.text, entry_point, constants, lent_features.get())
    with _lock:
        if program := _programs.get(key):
            _hits += 1
            _programs.move_to_end(key)
            return program
    program = Program(device, source, entry_point, constants)
    with _lock:
        _misses += 1
        _programs[key] = program
        while len(_programs) > CACHE_CAPACITY:
            _programs.popitem(last=False)
    return program


def cache_info() -> CacheInfo:
    """The pipeline cache's `.hits`, `.misses` and `.size`."""
    return CacheInfo(_hits, _misses, len(_programs))


def clear_cache() -> None:
    """Empty the cache and zero its counts. `gl.clear_cache` also drops the ops' plans."""
    global _hits, _misses
    with _lock:
        _programs.clear()
        _hits = _misses = 0


def _validate(device: Device, code: str, source: Source) -> wgpu.GPUShaderModule | None:
    """The module, or None for a source that needs a feature which the device was only lent."""
    check_characters(code, source)
    check_nesting(code, source)
    try:
        return _create_module(device, code)
    except wgpu.GPUError as error:
        report = str(error)
    if lacking := features_used(code) - device.features:
        for feature in sorted(lacking - lent_features.get()):
            device.require(feature, WHAT_NEEDS[feature])
        check_without_compiler(source)
        return None
    raise explain(report, source, code, partial(_report_on, device))


def _create_module(device: Device, code: str) -> wgpu.GPUShaderModule:
    def silence(record: logging.LogRecord) -> bool:
        return record.levelno < logging.WARNING

    # The compiler also logs some of its complaints, in terms of its own data structures.
    wgpu.logger.addFilter(silence)
    try:
        # wgpu-py takes a source with no "@compute" in it for GLSL.
        return device.call(partial(device.gpu.create_shader_module, code=code + "// @compute"))
    finally:
        wgpu.logger.removeFilter(silence)


def _report_on(device: Device, code: str) -> str:
    try:
        _create_module(device, code)
    except wgpu.GPUError as error:
        return str(error)
    return ""
