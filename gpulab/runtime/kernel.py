"""`Kernel`: WGSL that is called like a function. The built-in ops are made of these too."""

import math
import numbers
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from gpulab.errors import ArgumentError, ArgumentTypeError, ShaderError
from gpulab.files import read_text
from gpulab.runtime.arguments import array_of, check_aliasing, check_call
from gpulab.runtime.array import Array
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.device import Device, device
from gpulab.runtime.encoder import Grid
from gpulab.runtime.pipeline import Program, compiled
from gpulab.runtime.stream import issue
from gpulab.wgsl import template
from gpulab.wgsl.declarations import declare_scalar, entry_points, override_names
from gpulab.wgsl.template import Source


class Kernel:
    """A WGSL compute shader.

    Keywords fill the source's template (`{{ wg }}`) or set its `override` constants, and
    `scalar="f32"` declares `alias scalar = f32`. The source is compiled at its first launch.

        scale = gl.Kernel(source, wg=64)
        scale(x, y, n=x.size, factor=2.0, threads=x.size)
    """

    # If a caller picked this kernel for a built-in op: the key and the settings to store, should
    # `autotune` find that it is the fastest.
    choice: tuple[str, dict[str, Any]] | None = None

    def __init__(self, source: str, /, entry_point: str | None = None, **config: Any) -> None:
        if not isinstance(source, str):
            raise ArgumentTypeError(
                f"A Kernel takes WGSL text, not {type(source).__name__}. See Kernel.from_file."
            )
        self.template = template.below(template.lines_above(source), source.removeprefix("\ufeff"))
        self.entry_point, self.config = entry_point, config
        self._source = template.render(self.template, config)
        if (scalar := config.get("scalar")) in ("f32", "f16", "i32", "u32"):
            self._source = replace(self._source, text=declare_scalar(self._source.text, scalar))
        self._constants = _override_values(self._source, config)
        self._key = tuple(sorted(self._constants.items()))
        self.name = entry_point or next(iter(entry_points(self._source.text)), "kernel")

    @classmethod
    def from_file(cls, path: str | Path, /, **config: Any) -> "Kernel":
        """The kernel in a .wgsl file."""
        kernel = cls(read_text(path), **config)
        kernel.name = Path(path).stem
        return kernel

    @property
    def source(self) -> str:
        """The WGSL with its template filled in, as a browser would take it."""
        return self._source.text

    @property
    def workgroup_size(self) -> tuple[int, int, int]:
        """The threads in one workgroup, along x, y and z."""
        return self.compile().interface.workgroup_size

    def with_config(self, **config: Any) -> "Kernel":
        """The same source with some keywords changed."""
        kernel = Kernel(self.template, **{"entry_point": self.entry_point, **self.config, **config})
        kernel.name = config.get("entry_point") or self.name
        return kernel

    def compile(self, on: Device | None = None) -> Program:
        """Check the source now, raising `ShaderError` if it is wrong, rather than at a launch."""
        try:
            return compiled(on or device(), self._source, self.entry_point, self._key)
        except ShaderError as error:
            raise error.with_traceback(None) from None  # The mistake is in no line of Python.

    def __call__(
        self, /, *tensors: Any, threads: Any = None, workgroups: Any = None, **named: Any
    ) -> Any:
        """Launch, and return the `read_write` tensor, or a tuple if there are several.

        Tensors go by position in binding order or by name, and uniform fields by name. The grid
        is `threads=` or `workgroups=`: a number, or up to three.
        """
        values = (*tensors, *named.values())
        arrays: list[Any] = list(map(array_of, values))
        devices = [array.device for array in arrays if array is not None]
        program = self.compile(devices[0] if devices else None)
        call = check_call(self.name, program, arrays, named, threads, workgroups)
        bound = {}
        for buffer, place in call.buffers:
            given = values[place]
            is_plain = given is arrays[place]  # A user's tensor may have something to warn of.
            bound[buffer.name] = given if is_plain else given._as_buffer(self.name, buffer)
        check_aliasing(self.name, program, bound)
        self._issue(program, bound, named, call.grid)
        if len(call.outputs) == 1:
            return values[call.outputs[0]]
        return tuple(values[place] for place in call.outputs) or None

    def _issue(self, program: Program, arrays: dict[str, Array], fields: dict, grid: Grid) -> None:
        """The end of a call. An op that made its own arguments, and so trusts them, starts here."""
        uniforms = {packer.variable: packer.pack(fields) for packer in program.packers}
        if 0 not in grid:
            code = self._source, program, self._constants
            issue(Dispatch(self.name, *code, arrays, uniforms, grid, self.choice))

    def __repr__(self) -> str:
        settings = "".join(f", {key}={value!r}" for key, value in self.config.items())
        return f"Kernel({self.name}{settings})"


@lru_cache(maxsize=1024, typed=True)
def builtin(path: str, /, name: str | None = None, **config: Any) -> Kernel:
    """The kernel in shaders/`path`.wgsl, rendered once for each configuration."""
    kernel = Kernel(template.shipped(f"{path}.wgsl"), **config)
    kernel.name = name or path
    return kernel


def _override_values(source: Source, config: dict[str, Any]) -> dict[str, float]:
    """The keywords that set overrides. Every other must be one that the template uses."""
    overrides, variables = override_names(source.text), template.variables(source.template)
    for key, value in config.items():
        if key in overrides and key in variables:
            raise ArgumentError(f"{key} is both a template value and an override. Rename one.")
        if key in overrides and not (isinstance(value, numbers.Real) and math.isfinite(value)):
            raise ArgumentTypeError(f"The override {key} takes a finite number, not {value!r}.")
        if key not in overrides | variables | {"scalar"}:
            raise ArgumentTypeError(
                f"This source has no template value or override called {key}. It has: "
                f"{', '.join(sorted(overrides | variables)) or 'none'}."
            )
    return {key: value for key, value in config.items() if key in overrides}
