"""`Tensor`: an array with operators and a place in the autograd graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from gpulab.caller import is_calling_attribute, is_updating_variable
from gpulab.core import autograd, buffers, habits, indexing, lost_writes, masks
from gpulab.core.autograd import Edge, Node, recording
from gpulab.core.live import live
from gpulab.core.operators import Operators
from gpulab.errors import ArgumentError, ArgumentTypeError, AutogradError
from gpulab.ops.argmax import argmax
from gpulab.ops.base import Op
from gpulab.ops.checks import as_shape, normal_axis
from gpulab.ops.copy import Reshape, Slice, Transfer, Transpose
from gpulab.ops.elementwise import Cast, Elementwise, cast, compare, full
from gpulab.ops.matmul import Matmul
from gpulab.ops.reduce import Reduce
from gpulab.runtime.array import Array, Shape, common_device
from gpulab.runtime.device import Device, resolve_device
from gpulab.runtime.transfer import download, download_async
from gpulab.wgsl.scalars import FLOAT32

Axis = int | tuple[int, ...] | None


@habits.explains_assignments
class Tensor(Operators, habits.Habits):
    """A contiguous, row-major array on the GPU or the CPU. Make one with `gl.tensor`."""

    __slots__ = ("__weakref__", "_array", "_edge", "_is_mask")

    def __init__(self, array: Array, edge: Edge | None = None, is_mask: bool = False) -> None:
        if not isinstance(array, Array):
            raise ArgumentTypeError("Make a tensor with gl.tensor(...), in lower case.")
        self._array = array
        self._edge = edge  # Where its gradient goes, if it requires one.
        self._is_mask = is_mask  # Whether its uint32 stands for bool, which a buffer cannot hold.

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._array.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._array.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        if is_calling_attribute():
            raise ArgumentTypeError("x.size is a number. For the sizes, write x.shape[axis].")
        return self._array.size

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return self._array.nbytes

    @property
    def dtype(self) -> np.dtype:
        """float32, float16, int32 or uint32."""
        return self._array.dtype

    @property
    def device(self) -> str:
        """Where it is: "gpu" or "cpu"."""
        return "cpu" if self._array.device is None else "gpu"

    # Reading values back

    def numpy(self) -> np.ndarray:
        """A copy as a NumPy array. Waits for every launch so far."""
        return download(self._array)

    async def numpy_async(self) -> np.ndarray:
        """As `numpy`, but other tasks run while the GPU finishes."""
        return await download_async(self._array)

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self._array.size != 1:
            raise ArgumentError(
                f"A tensor of shape {self.shape} is not a single value. Reduce it, or use .numpy()."
            )
        return self.numpy().item()

    def tolist(self) -> Any:
        """The values as nested Python lists."""
        return self.numpy().tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ArgumentError(
                "NumPy can only have a copy of a tensor, so copy=False cannot work."
            )
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        values = np.array2string(self.numpy(), separator=", ", prefix="tensor(", precision=4)
        notes = [f"dtype={str(self.dtype)!r}"] if self.dtype != FLOAT32 else []
        notes += ["device='cpu'"] if self.device == "cpu" else []
        notes += ["requires_grad=True"] if self.requires_grad else []
        return f"tensor({', '.join([values, *notes])})"

    def __copy__(self) -> Tensor:
        duplicate = self.detach().clone()
        duplicate.requires_grad = self.requires_grad
        return duplicate

    def __deepcopy__(self, memo: dict) -> Tensor:
        duplicate, grad = self.__copy__(), self.grad
        duplicate.grad = None if grad is None else grad.clone()
        return duplicate

    def __reduce__(self) -> Any:
        raise ArgumentTypeError("A tensor cannot be pickled. Save x.numpy() instead.")

    # Gradients

    @property
    def requires_grad(self) -> bool:
        """Whether `backward` computes gradients through this tensor."""
        return self._edge is not None

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted and self.dtype.kind != "f":
            raise ArgumentTypeError(f"Only a float tensor can require grad, not {self.dtype}.")
        if not wanted:
            self._edge = None
        elif self._edge is None:
            self._edge = Edge(Node(), 0, self.shape, self.dtype)
            self.grad = None  # A replay uses this leaf again, and it must start afresh.

    @property
    def is_leaf(self) -> bool:
        """Whether gradients stop here, because no recorded op made this tensor."""
        return self._edge is None or self._edge.node.op is None

    @property
    def grad(self) -> Tensor | None:
        """What `backward` has added up for a tensor made with requires_grad=True, or None."""
        grad = None if self._edge is None else live(getattr, self._edge.node, "grad")
        return None if grad is None else Tensor(grad)

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if self._edge and self.is_leaf:
            array = None if grad is None else self._as_gradient(".grad", grad)
            live(Node.set_grad, self._edge.node, array)
        elif grad is not None:
            raise AutogradError("Only a tensor made with requires_grad=True has a .grad to set.")

    @habits.explains_arguments
    def backward(self, upstream: Tensor | None = None, retain_graph: bool = False) -> None:
        """Add this tensor's gradient to the `.grad` of every tensor that it was computed from.

        `upstream` weighs each element, and a scalar needs none. The saved tensors are freed
        unless `retain_graph` is True.
        """
        backward([self], [upstream], retain_graph)

    def _as_gradient(self, name: str, grad: Any) -> Array:
        array = checked(name, grad)._array
        common_device(name, [self._array, array])
        if array.shape != self.shape:
            raise ArgumentError(f"{name}: the gradient has shape {array.shape}, not {self.shape}.")
        return cast(array, self.dtype)

    def detach(self) -> Tensor:
        """A view of the same memory that gradients do not flow through."""
        return Tensor(self._array, None, self._is_mask)

    # Views and copies

    @habits.explains_arguments
    def reshape(self, *shape: Any) -> Tensor:
        """A view with another shape. One size may be -1, for whatever is left."""
        return self._rearranged(Reshape(as_shape("reshape", habits.unpacked(shape))))

    @habits.explains_arguments
    def transpose(self, *axes: Any) -> Tensor:
        """A copy with its axes in the given order, or reversed."""
        habits.check_transpose(axes, self.ndim)
        return self._picked(Transpose(habits.unpacked(axes)))

    @habits.explains_arguments
    def swapaxes(self, a: int, b: int) -> Tensor:
        """A copy with two axes exchanged."""
        a, b = (normal_axis("swapaxes", axis, self.shape) for axis in (a, b))
        return self.transpose([{a: b, b: a}.get(axis, axis) for axis in range(self.ndim)])

    @property
    def T(self) -> Tensor:
        """A copy with its axes reversed."""
        return self.transpose()

    def clone(self) -> Tensor:
        """A copy with memory of its own."""
        return self._rearranged(Transfer(self._array.device))

    @habits.explains_arguments
    def to(self, device: str | Device) -> Tensor:
        """This tensor on "cpu" or on the current "gpu": itself, if it is there already."""
        target = resolve_device(habits.checked_place(device))
        return self if target is self._array.device else self._rearranged(Transfer(target))

    @habits.explains_arguments
    def astype(self, dtype: Any) -> Tensor:
        """A copy in another type. Floats become integers by rounding towards zero."""
        wanted = habits.asked_dtype(dtype)
        return self != 0 if masks.is_bool(dtype) else apply(Cast(wanted), self)

    def _rearranged(self, op: Op) -> Tensor:
        result = apply(op, self)
        result._is_mask = self._is_mask
        return result

    def _picked(self, op: Op) -> Tensor:
        """The result of an op that gives a view in NumPy, and may give a copy here."""
        result = self._rearranged(op)
        lost_writes.note_copy(result._array, self._array)
        return result

    def __len__(self) -> int:
        if not self.shape:
            raise ArgumentTypeError("A scalar tensor has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> Tensor:
        ops = indexing.reading(self._array, key)
        if isinstance(ops[0], Slice) and len(ops) == 1:
            return self._picked(ops[0])
        return reduce(Tensor._rearranged, ops, self)

    # Changing in place

    def __setitem__(self, key: Any, values: Any) -> None:
        self._write(key, values)
        lost_writes.warn_if_lost(self._array)

    def copy_(self, values: Any) -> Tensor:
        """Overwrite this tensor with a tensor, an array or a number, broadcast and converted."""
        self[...] = values
        return self

    def _in_place(self, name: str, other: Any) -> Tensor:
        self._check_writable(other)
        result = binary(name, self, other)
        if result.dtype.kind == "f" and self.dtype.kind != "f":
            raise ArgumentTypeError(
                f"{name} gives {result.dtype}, which cannot be stored in place in {self.dtype}."
            )
        self._write(..., result)
        # In `x[key] += y`, Python goes on to assign this tensor to x[key], so nothing is lost.
        if lost_writes.would_be_lost(self._array) and is_updating_variable():
            lost_writes.warn_if_lost(self._array)
        return self

    def _write(self, key: Any, values: Any) -> None:
        self._check_writable(values)
        indexing.assign(self._array, key, values)
        self._is_mask = self._is_mask and masks.survives_writing(values)

    _as_buffer = buffers.as_buffer  # What a `Kernel` calls.

    def _check_writable(self, values: Any) -> None:
        if recording.get() and (self.requires_grad or getattr(values, "requires_grad", False)):
            raise AutogradError(
                "Autograd cannot follow a change in place, and a tensor here requires grad. Make "
                "the change inside `with gl.no_grad():`, or write x = x + y for x += y."
            )

    # What `Operators` calls

    def _unary(self, name: str) -> Tensor:
        return apply(Elementwise(name), self)

    def _binary(self, name: str, a: Any, b: Any) -> Tensor:
        return binary(name, a, b)

    def _matmul(self, a: Any, b: Any) -> Tensor:
        return apply(Matmul(), checked("matmul", a), checked("matmul", b))

    def _compare(self, name: str, other: Any) -> Any:
        is_unlike = other is None or isinstance(other, str)  # So `x == None` is just False.
        return NotImplemented if is_unlike else mask(name, self, other)

    def _combine(self, name: str, other: Tensor) -> Tensor:
        if not (masks.is_mask(other) and self._is_mask):
            raise ArgumentTypeError("& and | combine masks, such as (x > 0) & (x < 1).")
        return binary(name, self, other)

    def _invert(self) -> Tensor:
        if not self._is_mask:
            raise ArgumentTypeError("~ takes a mask, such as ~(x > 0).")
        return mask("equal", self, 0)

    # Reductions. np.sum(x) calls x.sum too, with NumPy's own keywords as None.

    def sum(self, axis: Axis = None, keepdims: bool = False, **numpy: None) -> Tensor:
        """The sum over `axis`: one axis, several, or None for all."""
        return self._reduce("sum", axis, keepdims, numpy)

    def mean(self, axis: Axis = None, keepdims: bool = False, **numpy: None) -> Tensor:
        """The mean over `axis`: one axis, several, or None for all."""
        return self._reduce("mean", axis, keepdims, numpy)

    def max(self, axis: Axis = None, keepdims: bool = False, **numpy: None) -> Tensor:
        """The largest value over `axis`: one axis, several, or None for all."""
        return self._reduce("max", axis, keepdims, numpy)

    def min(self, axis: Axis = None, keepdims: bool = False, **numpy: None) -> Tensor:
        """The smallest value over `axis`: one axis, several, or None for all."""
        return self._reduce("min", axis, keepdims, numpy)

    def _reduce(
        self, name: str, axis: Axis, keepdims: bool, numpy: dict, threads: int | None = None
    ) -> Tensor:
        habits.check_reduction(name, axis, numpy)
        result = apply(Reduce(name, axis, keepdims, threads), self)
        return masks.reduced(name, result) if self._is_mask else result

    @habits.explains_arguments
    def argmax(self, axis: int | None = None, keepdims: bool = False) -> Tensor:
        """Where the largest value first occurs along `axis`, or in the flattened tensor."""
        return Tensor(argmax(self._array, axis, keepdims))


def apply(op: Op, *inputs: Any) -> Any:
    """Run an op on tensors, and record it in the graph if any of them requires grad.

    Every differentiable op comes through here, built-in or custom.
    """
    arrays, edges = [], []
    for x in inputs:
        is_tensor = isinstance(x, Tensor)
        arrays.append(x._array if is_tensor else x)
        edges.append(x._edge if is_tensor else None)
    common_device(op.name, arrays)
    is_recorded = recording.get() and any(edges)
    if is_recorded:
        op.needs_grad = tuple(edge is not None for edge in edges)

    result = op.forward(*arrays)
    is_single = isinstance(result, Array)
    if is_single and not is_recorded:
        return Tensor(result)
    outputs = [Tensor(result)] if is_single else [Tensor(array) for array in result]
    if is_recorded:
        made = autograd.record(op, edges, [output._array for output in outputs])
        for output, edge in zip(outputs, made, strict=True):
            output._edge = edge
    return outputs[0] if is_single else tuple(outputs)


def backward(
    outputs: Sequence[Tensor], upstream: Sequence[Tensor | None], retain_graph: bool = False
) -> None:
    """`Tensor.backward` from several outputs at once, each with its own upstream gradient."""
    if len(outputs) != len(upstream):
        raise ArgumentError(f"backward got {len(outputs)} outputs but {len(upstream)} gradients.")
    roots, grads = [], []
    for output, grad in zip(outputs, upstream, strict=True):
        if (root := checked("backward", output)._edge) is None:
            raise AutogradError(
                "This tensor does not require grad: nothing that it was computed from has "
                "requires_grad=True, or it was computed under no_grad."
            )
        if grad is None and output.size != 1:
            raise AutogradError(
                f"backward() needs a scalar, but this has shape {output.shape}. Sum it first, or "
                "pass an upstream gradient of that shape."
            )
        if grad is None:
            grad = Tensor(full(output.shape, 1, output.dtype, output._array.device))
        roots.append(root)
        grads.append(output._as_gradient("backward", grad))
    autograd.backward(roots, grads, retain_graph)


def checked(name: str, value: Any) -> Tensor:
    """An argument that must be a tensor."""
    if not isinstance(value, Tensor):
        raise ArgumentTypeError(
            f"{name} takes tensors, not {habits.type_name(value)}. Make one with gl.tensor(...)."
        )
    return value


def operand(name: str, value: Any) -> Any:
    """An argument that may be a tensor or a number."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    return value if isinstance(value, int | float) else checked(name, value)


def binary(name: str, a: Any, b: Any, workgroup_size: int | None = None) -> Tensor:
    """An elementwise op on two tensors, or on a tensor and a number."""
    op = Elementwise(name, workgroup_size)
    if type(a) is type(b) is Tensor and not (a._is_mask or b._is_mask):
        return apply(op, a, b)
    a, b = operand(name, a), operand(name, b)
    if masks.is_mask(a) or masks.is_mask(b):
        if masks.is_logic(name, a, b):
            return Tensor(apply(op, a, b)._array, is_mask=True)
        a, b = masks.as_numbers(a, b)
    return apply(op, a, b)


def mask(name: str, a: Any, b: Any) -> Tensor:
    """A comparison's result: 1 where it holds and 0 where not."""
    inputs = [x._array if isinstance(x, Tensor) else operand(name, x) for x in (a, b)]
    common_device(name, inputs)
    return Tensor(compare(name, *inputs), is_mask=True)
