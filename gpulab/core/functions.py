"""The operations as users call them. Each hands its op from gpulab/ops to autograd."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from gpulab.caller import warn
from gpulab.core import masks
from gpulab.core.habits import explains_arguments
from gpulab.core.tensor import Axis, Tensor, apply, binary, checked, mask, operand
from gpulab.errors import ArgumentError
from gpulab.ops.conv import Conv2d
from gpulab.ops.copy import Concatenate
from gpulab.ops.cross_entropy import CrossEntropy
from gpulab.ops.elementwise import Elementwise
from gpulab.ops.limits import WORKGROUP_SIZE
from gpulab.ops.matmul import Matmul
from gpulab.ops.pool import Pool2d
from gpulab.ops.softmax import Softmax

Sides = int | tuple[int, int]


def _named(function: Callable[..., Tensor], name: str, doc: str) -> Callable[..., Tensor]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return explains_arguments(function)


def _unary(name: str, doc: str) -> Callable[..., Tensor]:
    def function(x: Tensor, *, workgroup_size: int = WORKGROUP_SIZE) -> Tensor:
        return apply(Elementwise(name, workgroup_size), checked(name, x))

    return _named(function, name, doc)


def _binary(name: str, doc: str) -> Callable[..., Tensor]:
    def function(a: Any, b: Any, *, workgroup_size: int = WORKGROUP_SIZE) -> Tensor:
        _require_one_tensor(name, a, b)
        return binary(name, a, b, workgroup_size)

    return _named(function, name, f"{doc} Shapes broadcast, and either side may be a number.")


def _reduction(name: str, doc: str) -> Callable[..., Tensor]:
    def function(
        x: Tensor, axis: Axis = None, keepdims: bool = False, *, workgroup_size: int | None = None
    ) -> Tensor:
        return checked(name, x)._reduce(name, axis, keepdims, {}, workgroup_size)

    return _named(function, name, f"{doc} `axis` is one axis, several, or None for all.")


def _require_one_tensor(name: str, a: Any, b: Any) -> None:
    """Two numbers would not say which device to compute on."""
    if not isinstance(operand(name, a), Tensor):
        checked(name, b)


def _optional(name: str, x: Tensor | None) -> Tensor | None:
    return None if x is None else checked(name, x)


neg = _unary("neg", "Each element with its sign changed.")
exp = _unary("exp", "e to the power of each element.")
log = _unary("log", "The natural logarithm of each element.")
sqrt = _unary("sqrt", "The square root of each element.")
rsqrt = _unary("rsqrt", "1 / sqrt(x) for each element.")
abs = _unary("abs", "The absolute value of each element.")
sin = _unary("sin", "The sine of each element, in radians.")
cos = _unary("cos", "The cosine of each element, in radians.")
tanh = _unary("tanh", "The hyperbolic tangent of each element.")
relu = _unary("relu", "Each element, or 0 if it is negative.")
sigmoid = _unary("sigmoid", "1 / (1 + exp(-x)) for each element.")
silu = _unary("silu", "x * sigmoid(x) for each element.")

add = _binary("add", "a + b.")
sub = _binary("sub", "a - b.")
mul = _binary("mul", "a * b.")
div = _binary("div", "a / b.")
pow = _binary("pow", "a ** b.")
maximum = _binary("maximum", "The larger of each pair, or NaN if either is.")
minimum = _binary("minimum", "The smaller of each pair, or NaN if either is.")

sum = _reduction("sum", "The sum.")
mean = _reduction("mean", "The mean.")
max = _reduction("max", "The largest value. Ties share its gradient.")
min = _reduction("min", "The smallest value. Ties share its gradient.")


@explains_arguments
def gelu(x: Tensor, approximate: str = "none", *, workgroup_size: int = WORKGROUP_SIZE) -> Tensor:
    """x times the chance that a normal value is below x. `approximate="tanh"` is GPT-2's form."""
    if approximate not in ("none", "tanh"):
        raise ArgumentError(f'gelu: approximate must be "none" or "tanh", not {approximate!r}.')
    name = "gelu" if approximate == "none" else "gelu_tanh"
    return apply(Elementwise(name, workgroup_size), checked("gelu", x))


@explains_arguments
def argmax(x: Tensor, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """Where the largest value first occurs along `axis`, or in the flattened tensor, as int32."""
    return checked("argmax", x).argmax(axis, keepdims)


@explains_arguments
def equal(a: Any, b: Any) -> Tensor:
    """A uint32 mask: 1 where a equals b, and 0 elsewhere."""
    _require_one_tensor("equal", a, b)
    return mask("equal", a, b)


@explains_arguments
def where(condition: Tensor, a: Any, b: Any) -> Tensor:
    """a where `condition` is not 0, and b elsewhere. Either may be a number."""
    if checked("where", condition).dtype != "uint32":
        condition = condition != 0
    a, b = operand("where", a), operand("where", b)
    if masks.is_mask(a) or masks.is_mask(b):
        if masks.is_logic("where", a, b):
            return Tensor(apply(Elementwise("where"), a, b, condition)._array, is_mask=True)
        a, b = masks.as_numbers(a, b)
    result = apply(Elementwise("where"), a, b, condition)
    # Two Python integers would give uint32, where a later subtraction could wrap round.
    is_signed = all(isinstance(x, int) and x < 2**31 for x in (a, b))
    return result.astype("int32") if is_signed else result


@explains_arguments
def clip(
    x: Tensor, low: Any = None, high: Any = None, *, workgroup_size: int = WORKGROUP_SIZE
) -> Tensor:
    """Each element held between two bounds. A bound is a number, a tensor, or None for none."""
    if low is None and high is None:
        raise ArgumentError("clip needs a bound: low, high or both.")
    if checked("clip", x).dtype.kind != "f" and (low is None or high is None):
        # An infinite bound would turn whole numbers into floats.
        name, bound = ("minimum", high) if low is None else ("maximum", low)
        return binary(name, x, bound, workgroup_size)
    low = -math.inf if low is None else operand("clip", low)
    high = math.inf if high is None else operand("clip", high)
    return apply(Elementwise("clip", workgroup_size), *masks.as_numbers(x, low, high))


@explains_arguments
def concatenate(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    """The tensors joined along an axis that they already have."""
    parts = [checked("concatenate", x) for x in tensors]
    if not parts:
        raise ArgumentError("concatenate needs at least one tensor.")
    joined = apply(Concatenate(axis), *parts)
    joined._is_mask = all(part._is_mask for part in parts)
    return joined


@explains_arguments
def softmax(x: Tensor, axis: int = -1, *, workgroup_size: int | None = None) -> Tensor:
    """exp(x), scaled to sum to 1 along `axis`. An element of -inf gets exactly 0."""
    return apply(Softmax(axis, workgroup_size, logarithm=False), checked("softmax", x))


@explains_arguments
def log_softmax(x: Tensor, axis: int = -1, *, workgroup_size: int | None = None) -> Tensor:
    """The logarithm of `softmax`, without its rounding to 0."""
    return apply(Softmax(axis, workgroup_size, logarithm=True), checked("log_softmax", x))


@explains_arguments
def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The mean of -log_softmax(logits) at each row's target class.

    `logits` is (rows, classes) and `targets` (rows,). With more axes, the classes are on axis 1 as
    in PyTorch, or on the last, whichever the targets' shape leaves out.
    """
    shape, wanted = checked("cross_entropy", logits).shape, checked("cross_entropy", targets).shape
    if len(shape) > 2 and wanted == shape[:1] + shape[2:]:
        if wanted == shape[:-1]:
            raise ArgumentError(
                f"cross_entropy: in logits of shape {shape} the classes could be on axis 1 or on "
                "the last. Reshape them to (rows, classes), and the targets to (rows,)."
            )
        logits = logits.transpose(0, *range(2, len(shape)), 1)
    return apply(CrossEntropy(), logits, targets)


@explains_arguments
def matmul(
    a: Tensor,
    b: Tensor,
    kernel: str | None = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    **config: Any,
) -> Tensor:
    """a @ b, with NumPy's rules for vectors and batches. Sums are always in float32.

    `kernel` names a rung of the ladder, and None picks the fastest. Their settings:

        "naive", "coalesced"                    workgroup_size
        "tiled"                                 tile, padding
        "register", "vectorized", "pipelined"   tile, thread_tile or workgroup_size, depth, padding

    `tile` and `thread_tile` are a number or (rows, columns); `workgroup_size` is a number of
    threads or (x, y); `depth` is how much of k one step covers.
    """
    op = Matmul(transpose_a, transpose_b, kernel, **config)
    return apply(op, checked("matmul", a), checked("matmul", b))


@explains_arguments
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sides = 1,
    padding: Sides = 0,
    dilation: Sides = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters (filters, channels / groups, height, width) over images (N, C, H, W)."""
    op = Conv2d(stride, padding, dilation, groups)
    return apply(op, checked(op.name, x), checked(op.name, weight), _optional(op.name, bias))


@explains_arguments
def max_pool2d(
    x: Tensor,
    kernel_size: Sides,
    stride: Sides | None = None,
    padding: Sides = 0,
    ceil_mode: bool = False,
) -> Tensor:
    """The largest value in each window of images (N, C, H, W). The stride defaults to its size."""
    if ceil_mode and not isinstance(ceil_mode, bool):
        warn("max_pool2d has no dilation: its fifth argument is ceil_mode. Give it by name.")
    op = Pool2d("max", kernel_size, stride, padding, ceil_mode, count_padding=False)
    return apply(op, checked(op.name, x))


@explains_arguments
def avg_pool2d(
    x: Tensor,
    kernel_size: Sides,
    stride: Sides | None = None,
    padding: Sides = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window of images (N, C, H, W). The stride defaults to its size."""
    op = Pool2d("avg", kernel_size, stride, padding, ceil_mode, count_include_pad)
    return apply(op, checked(op.name, x))
