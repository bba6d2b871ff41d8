"""`CustomOp`: one WGSL kernel with a gradient."""

import copy
import difflib
import itertools
import math
import numbers
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from gpulab.caller import warn
from gpulab.core.custom_function import Context, UserOp
from gpulab.core.habits import asked_dtype
from gpulab.core.tensor import Tensor, checked
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.ops.base import on_cpu
from gpulab.ops.checks import as_shape
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array
from gpulab.runtime.device import Device
from gpulab.runtime.kernel import Kernel
from gpulab.wgsl import template
from gpulab.wgsl.declarations import override_names
from gpulab.wgsl.grid_parts import in_parts
from gpulab.wgsl.scalars import WGSL_NAMES


class CustomOp:
    """A differentiable op from one kernel.

        class Cube(gl.CustomOp):
            source = "..."  # Inputs at bindings 0..N-1, then the outputs, then the uniform.
            num_inputs = 1

            def backward(self, saved, grad):
                (x,) = saved
                return 3 * x * x * grad

        y = Cube()(x)

    In the source, `scalar` is the inputs' type. Constructor keywords fill the template and the
    uniform fields of the same name, and become attributes. A number that changes from call to
    call is a keyword of the call, as in `op(x, position=7)`. Override any method below.
    """

    source: str
    num_inputs: int = 1
    name: str = "CustomOp"
    entry_point: str | None = None
    _given_keywords: frozenset[str] = frozenset()

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    def __init__(self, *inputs: Any, **keywords: Any) -> None:
        if inputs:
            raise ArgumentTypeError(f"Make the op first and then call it: {self.name}()(x).")
        vars(self).update(keywords)
        self._given_keywords = frozenset(keywords)

    def output_shape(self, *shapes: tuple[int, ...]) -> Any:
        """The output's shape, or a list of shapes for several outputs."""
        return shapes[0]

    def output_dtype(self, *dtypes: Any) -> Any:
        """The outputs' type, or a list with one for each."""
        return dtypes[0]

    def workgroups(self, *inputs: Tensor) -> Any:
        """The grid. None gives enough workgroups to cover the first output."""
        return None

    def uniforms(self, *inputs: Tensor) -> dict[str, Any]:
        """Uniform fields by name. A field `n` holds the first output's size unless given here."""
        return {}

    def save_for_backward(self, inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...]) -> Any:
        """The tensors that `backward` gets as `saved`."""
        return inputs

    def backward(self, saved: tuple[Tensor, ...], *grads: Tensor) -> Any:
        """Given a gradient for each output, return one for each input, or None."""
        return NotImplemented

    def reference(self, *arrays: Any) -> Any:
        """A NumPy definition, which lets the op run on device="cpu"."""
        raise ArgumentError(
            f'{self.name} has no NumPy reference(), so it cannot run on the CPU. Use .to("gpu").'
        )

    def __call__(self, *inputs: Tensor, **keywords: Any) -> Any:
        if any(isinstance(x, numbers.Number) for x in inputs):
            raise ArgumentTypeError(
                f"{self.name} takes tensors by position. A number goes by the name of its uniform "
                "field, as in op(x, position=7)."
            )
        if len(inputs) != self.num_inputs or not inputs:
            raise ArgumentTypeError(
                f"{self.name} takes {self.num_inputs} inputs, but got {len(inputs)}."
            )
        call = _with_keywords(self, keywords) if keywords else self
        op = UserOp(self.name, partial(_forward, call), partial(_backward, call))
        return op.run(*(checked(self.name, x) for x in inputs))


# The rest are not methods, so that a subclass is free to use any private name.


def _with_keywords(op: CustomOp, keywords: dict[str, Any]) -> CustomOp:
    """A copy of the op for one call, so that `backward` sees this call's numbers and no later."""
    for key, value in keywords.items():
        if hasattr(CustomOp, key) or key == "source" or isinstance(value, Tensor):
            raise ArgumentTypeError(
                f"{op.name} cannot take {key}= in a call. Its keywords are numbers for "
                "uniform fields, and its tensors go by position."
            )
    call = copy.copy(op)
    vars(call).update(keywords)
    call._given_keywords = op._given_keywords.union(keywords)
    return call


def _forward(op: CustomOp, context: Context, *inputs: Tensor) -> Any:
    outputs = _empty_outputs(op, inputs)
    if inputs[0].device == "cpu":
        reference = partial(_checked_reference, op, [y.shape for y in outputs])
        on_cpu(reference, [x._array for x in inputs], *outputs)
    else:
        _launch(op, inputs, outputs)
    results = tuple(map(Tensor, outputs))
    saved = op.save_for_backward(inputs, results)
    context.save_for_backward(*([saved] if isinstance(saved, Tensor) else saved or ()))
    return results if len(results) > 1 else results[0]


def _backward(op: CustomOp, context: Context, *grads: Tensor) -> Any:
    return op.backward(context.saved_tensors, *grads)


def _empty_outputs(op: CustomOp, inputs: tuple[Tensor, ...]) -> list[Array]:
    """A list of shapes or of types makes several outputs. A single one serves them all."""
    shapes = op.output_shape(*(x.shape for x in inputs))
    dtypes = op.output_dtype(*(x.dtype for x in inputs))
    if not isinstance(shapes, list):
        shapes = [shapes] * (len(dtypes) if isinstance(dtypes, list) else 1)
    if not isinstance(dtypes, list):
        dtypes = [dtypes] * len(shapes)
    if not shapes or len(shapes) != len(dtypes):
        raise ArgumentError(f"{op.name} gives {len(shapes)} shapes but {len(dtypes)} types.")
    return [
        inputs[0]._array.new(as_shape(op.name, shape), asked_dtype(dtype))
        for shape, dtype in zip(shapes, dtypes, strict=True)
    ]


def _checked_reference(op: CustomOp, shapes: list[tuple[int, ...]], *arrays: Any) -> Any:
    result = op.reference(*(array.copy() for array in arrays))
    results = result if isinstance(result, tuple | list) and len(shapes) > 1 else [result]
    if (given := [None if y is None else np.shape(y) for y in results]) != shapes:
        raise ArgumentError(f"{op.name}: reference gave shapes {given}, not {shapes}.")
    return result


def _launch(op: CustomOp, inputs: tuple[Tensor, ...], outputs: list[Array]) -> None:
    if not isinstance(getattr(op, "source", None), str):
        raise ArgumentTypeError(f"{op.name} needs a `source` attribute with its WGSL.")
    dtype = next((x.dtype for x in inputs if x.dtype.kind == "f"), inputs[0].dtype)
    settings = _attributes(op, _settings_of(op.source)) | {"scalar": WGSL_NAMES[dtype]}
    values = {key: tuple(v) if isinstance(v, list) else v for key, v in settings.items()}
    kernel = _kernel(op.name, op.source, op.entry_point, **values)
    interface = kernel.compile(outputs[0].device).interface

    uniforms = {"n": outputs[0].size} if "n" in interface.field_names else {}
    own_uniforms = op.uniforms(*inputs) or {}
    uniforms |= _attributes(op, interface.field_names) | own_uniforms
    _warn_of_misspelling(op, _settings_of(op.source) | interface.field_names, own_uniforms)
    workgroups = op.workgroups(*inputs)
    # An answer to an exercise may have its own order of bindings, and its own grid.
    if answer := getattr(op.source, "kernel", None):
        kernel, grid = answer.for_op(op.name, {"n": outputs[0].size} | uniforms)
        workgroups = grid if workgroups is None else workgroups
    launch: Callable[..., Any] = kernel
    if workgroups is None:
        workgroups = _covering(outputs[0].shape, interface.workgroup_size)
        limit = outputs[0].gpu.limits["max-compute-workgroups-per-dimension"]
        if max(workgroups) > limit:
            launch = partial(_launch_in_parts, _in_parts(kernel, outputs[0].gpu), limit)
    launch(*inputs, *outputs, **uniforms, workgroups=workgroups)


def _launch_in_parts(kernel: Kernel, limit: int, /, *tensors: Any, **keywords: Any) -> None:
    """A grid that is past the limit along some axis, as several launches."""
    whole = (*keywords.pop("workgroups"), 1, 1)[:3]
    for first in itertools.product(*(range(0, count, limit) for count in whole)):
        part = tuple(min(limit, count - start) for count, start in zip(whole, first, strict=True))
        kernel(*tensors, **keywords, gpulab_first=first, gpulab_whole=whole, workgroups=part)


@lru_cache(maxsize=64)
def _in_parts(kernel: Kernel, device: Device) -> Kernel:
    source = in_parts(kernel.source, kernel.compile(device).interface)
    return _kernel(kernel.name, source, kernel.entry_point, **kernel._constants)


def _warn_of_misspelling(op: CustomOp, known: frozenset[str], computed: dict[str, Any]) -> None:
    """A keyword may be only for the op's own methods, so an unknown one is no error."""
    for keyword in op._given_keywords - known:
        defaulted = known.difference(vars(op), computed)
        if not hasattr(type(op), keyword) and (meant := _closest(keyword, defaulted)):
            warn(f"{op.name}'s kernel has no {keyword}. Did you mean {meant}=?")


@lru_cache(maxsize=256)  # Every launch asks.
def _closest(keyword: str, names: frozenset[str]) -> str | None:
    return next(iter(difflib.get_close_matches(keyword, names, n=1, cutoff=0.75)), None)


def _attributes(op: CustomOp, names: Any) -> dict[str, Any]:
    """Those of the names that the op has as attributes of its own, with their values now."""
    own = (name for name in names if hasattr(op, name) and not hasattr(CustomOp, name))
    return {name: getattr(op, name) for name in own}


@lru_cache(maxsize=256)
def _settings_of(source: str) -> frozenset[str]:
    return template.variables(source) | override_names(source)


@lru_cache(maxsize=256, typed=True)
def _kernel(name: str, source: str, entry_point: str | None, /, **settings: Any) -> Kernel:
    kernel = Kernel(source, entry_point, **settings)
    kernel.name = name
    return kernel


def _covering(shape: tuple[int, ...], workgroup_size: tuple[int, int, int]) -> tuple[int, ...]:
    """A thread for each element. A workgroup's x runs along the last axis, y the one before."""
    rank = max((axis + 1 for axis, side in enumerate(workgroup_size) if side > 1), default=1)
    sizes = [*reversed(shape), 1, 1]
    extents = [*sizes[: rank - 1], math.prod(sizes[rank - 1 :])]
    return tuple(
        ceil_div(extent, side) for extent, side in zip(extents, workgroup_size, strict=False)
    )
