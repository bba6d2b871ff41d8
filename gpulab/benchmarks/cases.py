"""The work that the suite times, written once for gpulab and once for PyTorch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from gpulab.core import functions as gl
from gpulab.core.attention import attention as attend
from gpulab.core.norms import add_layer_norm, add_rms_norm, layer_norm, rms_norm
from gpulab.core.tensor import Tensor
from gpulab.ops.ladder import RUNGS
from gpulab.perf.sizing import benchmark_size
from gpulab.runtime.array import Shape

_NORMS: dict[str, Any] = {
    "rms_norm": (add_rms_norm, rms_norm),
    "layer_norm": (add_layer_norm, layer_norm),
}


@dataclass(frozen=True)
class Case:
    """A function of random inputs. With `backward`, the time is that of its backward pass alone.

    `theirs` takes `torch.nn.functional` and then the inputs. `bytes` is the least traffic that
    the work needs: each input read once and each output written once.
    """

    name: str
    shapes: list[Shape]
    ours: Callable[..., Any]
    theirs: Callable[..., Any] | None
    flops: float
    bytes: float
    backward: bool = False
    compiled: bool = False  # Whether torch.compile has anything to fuse.
    square_matmul: bool = False  # The one case that the WebGPU peers run.


def _product(
    name: str,
    m: int,
    k: int,
    n: int,
    batch: int = 0,
    ta: bool = False,
    tb: bool = False,
    **rung: Any,
) -> Case:
    lead, count = ((batch,), batch) if batch else ((), 1)
    return Case(
        f"matmul {name}",
        [lead + ((k, m) if ta else (m, k)), lead + ((n, k) if tb else (k, n))],
        lambda a, b: gl.matmul(a, b, transpose_a=ta, transpose_b=tb, **rung),
        None if rung else lambda _, a, b: (a.mT if ta else a) @ (b.mT if tb else b),
        flops=2 * count * m * n * k,
        bytes=4 * count * (m * k + k * n + m * n),
        square_matmul=m == n == k and not (batch or ta or tb or rung),
    )


def matmul(quick: bool) -> Iterator[Case]:
    n = benchmark_size(quick, 512, 4096, h100_seconds=0.27, power=3)
    yield _product(f"{n}³", n, n, n)
    for rung in RUNGS:
        yield _product(f"{n}³, {rung}", n, n, n, kernel=rung)
    yield _product(f"{n // 4}³", n // 4, n // 4, n // 4)
    yield _product(f"{n - 1}×{n + 1}×{n - 3}", n - 1, n + 1, n - 3)
    yield _product(f"64 of {n // 8}³", n // 8, n // 8, n // 8, batch=64)
    yield _product(f"{n}³, A transposed", n, n, n, ta=True)
    yield _product(f"{n}³, B transposed", n, n, n, tb=True)
    yield _product(f"1×{n}×{4 * n}", 1, n, 4 * n)


def _norm_cases(kind: str, rows: int, width: int, in_depth: bool) -> Iterator[Case]:
    is_layer, size = kind == "layer_norm", rows * width
    shapes: list[Shape] = [(rows, width)] * 2 + [(width,)] * (1 + is_layer)
    fused, alone = _NORMS[kind]

    def unfused(x: Tensor, residual: Tensor, *weights: Tensor) -> tuple[Tensor, Tensor]:
        return alone(total := x + residual, *weights), total

    def theirs(functional: Any, x: Any, residual: Any, *weights: Any) -> tuple[Any, Any]:
        total, eps = x + residual, 1e-5 if is_layer else 1e-6
        return getattr(functional, kind)(total, (width,), *weights, eps=eps), total

    name = f"add_{kind} {rows}×{width}"
    yield Case(name, shapes, fused, theirs, 8 * size, 16 * size, compiled=in_depth)
    if in_depth:
        yield Case(f"{name}, unfused", shapes, unfused, None, 8 * size, 16 * size)
        yield Case(f"{name}, backward", shapes, fused, theirs, 14 * size, 20 * size, backward=True)


def norms(quick: bool) -> Iterator[Case]:
    shrink = 16384 // benchmark_size(quick, 256, 16384, h100_seconds=0.0006)
    for kind in ("rms_norm", "layer_norm"):
        for rows, width in ((16384, 4096), (262144, 128), (1024, 32768)):
            yield from _norm_cases(kind, rows // shrink, width, in_depth=width == 4096)


def memory(quick: bool) -> Iterator[Case]:
    rows, width = shape = (benchmark_size(quick, 256, 16384, h100_seconds=0.0003), 4096)
    size = rows * width
    # Each has a name, our op, PyTorch's, a number of inputs, and FLOPs per element.
    work: list[tuple[str, Any, Any, int, int]] = [
        ("add", gl.add, lambda _, a, b: a + b, 2, 1),
        ("gelu", gl.gelu, lambda functional, x: functional.gelu(x), 1, 20),
        ("transpose", lambda x: x.T, lambda _, x: x.T.contiguous(), 1, 0),
        ("softmax", gl.softmax, lambda _, x: x.softmax(-1), 1, 5),
    ]
    for name, ours, theirs, inputs, flops in work:
        traffic = 4 * size * (inputs + 1)
        yield Case(f"{name} {rows}×{width}", [shape] * inputs, ours, theirs, flops * size, traffic)
    for axis in (None, 0, 1):
        yield Case(
            f"sum {rows}×{width}" + ("" if axis is None else f", axis {axis}"),
            [shape],
            lambda x, axis=axis: x.sum(axis),
            lambda _, x, axis=axis: x.sum(axis),
            flops=size,
            bytes=4 * size,
        )


def conv(quick: bool) -> Iterator[Case]:
    images = benchmark_size(quick, 1, 32, h100_seconds=0.0006)
    size = images * 64 * 56 * 56
    for passes, suffix in ((1, ""), (2, ", backward")):
        yield Case(
            f"conv2d {images}×64×56×56, 64 3×3{suffix}",
            [(images, 64, 56, 56), (64, 64, 3, 3)],
            lambda x, weight: gl.conv2d(x, weight, padding=1),
            lambda functional, x, weight: functional.conv2d(x, weight, padding=1),
            flops=passes * 2 * size * 64 * 9,
            bytes=4 * size * (1 + passes),
            backward=passes == 2,
        )


def _attention(q: Shape, k: Shape, causal: bool, backward: bool = False) -> Case:
    (batch, heads, queries, width), keys = q, k[2]
    name = f"attention {'×'.join(map(str, q))}" + (f", {keys} keys" if keys != queries else "")
    products = 5 if backward else 2  # The fewest that will do, if the scores are not stored.
    return Case(
        name + ", causal" * causal + ", backward" * backward,
        [q, k, k],
        lambda q, k, v: attend(q, k, v, causal),
        lambda functional, *qkv: functional.scaled_dot_product_attention(*qkv, is_causal=causal),
        flops=products * 2 * batch * heads * queries * keys * width / (1 + causal),
        bytes=8 * batch * heads * (queries + keys) * width * (1 + backward),
        backward=backward,
    )


def attention(quick: bool) -> Iterator[Case]:
    n = benchmark_size(quick, 128, 4096, h100_seconds=0.008, power=2)
    shapes = [((4, 12, n // 4, 64), True), ((1, 12, n, 64), True)]
    shapes += [] if quick else [((1, 12, n, 64), False), ((1, 8, n, 128), True)]
    for shape, causal in shapes:
        for backward in (False, True):
            yield _attention(shape, shape, causal, backward)
    yield _attention((1, 12, 1, 64), (1, 12, 16 * n, 64), causal=False)


GROUPS = {"matmul": matmul, "norms": norms, "memory": memory, "conv": conv, "attention": attention}
