"""Choosing attention's kernels and their tiles, and launching them."""

from typing import Any, NamedTuple

from gpulab.ops.limits import WORKGROUP_SIZE, bindable, grid
from gpulab.ops.planned import planned
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array
from gpulab.runtime.device import Device
from gpulab.runtime.kernel import builtin
from gpulab.wgsl.scalars import FLOAT32, WGSL_NAMES

WIDEST = 128
_FEW_QUERIES = 4  # Up to this many, each reads the keys for itself.
_FEW_ROWS = 8192  # In blocks of 64, they would leave some of a large GPU's cores idle.
_BUSY_WORKGROUPS = 1024
_SHORT_CACHE = 1024  # Slicing so few keys would save less than the launch that merges them costs.
_SHORTEST_SLICE, _MOST_SLICES = 256, 64


class Problem(NamedTuple):
    """The uniforms of shaders/attention/operands.wgsl, which describes them."""

    batch: int
    heads: int
    sharing: int
    queries: int
    keys: int
    causal: bool
    tokens_first: bool
    scale: float


class Tiles(NamedTuple):
    """A workgroup's table of scores, a thread's block of it, and the depths of the slices."""

    rows: int
    columns: int
    thread_rows: int
    thread_columns: int
    depth: int
    value_depth: int

    def sum_quads(self, width: int) -> int:
        """How many quads of each of its rows of the result a thread keeps."""
        return ceil_div(width, 4 * self.columns // self.thread_columns)


def tiles_for(device: Device, width: int, tokens: int, rows: int) -> Tiles:
    """The fastest on an H100 of those that fit.

    `tokens` is the longer side's length, and `rows` is how many all the workgroups own together.

    Unlike in matmul, a thread's block is only 4 × 4. It also keeps sums, and with more registers
    too few workgroups run at once to cover each other's barriers.
    """
    memory = device.limits["max-compute-workgroup-storage-size"]
    if tokens <= 16 and width <= 32:  # Most of a larger tile would be padding.
        return Tiles(16, 16, 4, 4, 8, 4)
    if device.is_software or memory < 32 << 10 or tokens <= 32:
        return Tiles(32, 32, 4, 4, 8, 8)  # Within WebGPU's base limits at every width.
    if width <= 32 or 64 < width <= 96:  # Eight threads to a row leave less of it as padding.
        return Tiles(64, 32, 4, 4, 16, 16)
    if memory < 48 << 10:
        return Tiles(32, 64, 4, 4, 16, 16)
    if width <= 64:
        return Tiles(64, 64, 4, 4, 32, 32)
    return Tiles(32 if rows <= _FEW_ROWS else 64, 64, 4, 4, 32, 16)


@planned
def forward(
    problem: Problem, length: int | Array, q: Array, k: Array, v: Array, out: Array
) -> Array:
    """Fill `out`, and return the logarithm of each query's total."""
    launch = _Launcher(problem, length, k, v)
    arrays, log_totals = {"q": q, "k": k, "v": v}, q.new(q.shape[:-1], FLOAT32)
    results = {"out": out, "log_totals": log_totals}
    if problem.queries > _FEW_QUERIES:
        launch.tiled("forward", arrays | results, problem.heads, problem.queries)
        return log_totals

    # The slices follow the room for keys, so that a growing cache keeps to the same kernels.
    wanted = min(problem.keys // _SHORTEST_SLICE, _BUSY_WORKGROUPS // log_totals.size)
    slices = 1 if problem.keys <= _SHORT_CACHE else _power_of_two(min(wanted or 1, _MOST_SLICES))
    quads, rows = ceil_div(v.shape[-1], 4), problem.heads * problem.queries
    settings = {"threads": WORKGROUP_SIZE, "slices": slices}
    team = {"width": k.shape[-1], "team_size": _power_of_two(ceil_div(launch.widest, 4))}
    if slices == 1:
        launch("one_query", arrays | results, rows, **settings, **team)
        return log_totals
    parts = q.new((log_totals.size, slices, 4 * quads), FLOAT32)
    totals = parts.new(parts.shape[:-1])
    arrays |= {"parts": parts, "log_totals": totals}
    launch("one_query", arrays, rows * slices, **settings, **team)
    arrays = {"parts": parts, "part_log_totals": totals}
    launch("merge", arrays | results, rows * quads, WORKGROUP_SIZE, **settings)
    return log_totals


@planned
def backward(
    problem: Problem,
    length: int | Array,
    q: Array,
    k: Array,
    v: Array,
    out: Array,
    log_totals: Array,
    grad: Array,
    wanted: tuple[bool, ...],
) -> tuple[Array | None, ...]:
    """The gradients of q, k and v, from that of `out`."""
    launch, statistics = _Launcher(problem, length, k, v), log_totals.new((*log_totals.shape, 2))
    arrays = {"out": out, "grad_out": grad, "log_totals": log_totals}
    arrays["statistics"], rows = statistics, problem.heads * problem.queries
    launch("backward_rows", arrays, rows, WORKGROUP_SIZE, threads=WORKGROUP_SIZE)

    inputs = {"q": q, "k": k, "v": v, "grad_out": grad, "statistics": statistics}
    grad_q = grad_k = grad_v = None
    if wanted[0]:
        arrays = inputs | {"grad_q": (grad_q := q.new())}
        launch.tiled("backward_queries", arrays, problem.heads, problem.queries)
    if wanted[1] or wanted[2]:
        arrays = inputs | {"grad_k": (grad_k := k.new()), "grad_v": (grad_v := v.new())}
        launch.tiled("backward_keys", arrays, problem.heads // problem.sharing, problem.keys)
    return grad_q, grad_k, grad_v


class _Launcher:
    """Launches one problem's kernels, with the uniforms and template values that they share."""

    def __init__(self, problem: Problem, length: int | Array, k: Array, v: Array) -> None:
        self.problem, self.length, self.k, self.v = problem, length, k, v
        self.widest = max(k.shape[-1], v.shape[-1])

    def tiled(self, shader: str, arrays: dict[str, Array], heads: int, tokens: int) -> None:
        """A workgroup for each block of each head's tokens."""
        longer = max(self.problem.queries, self.problem.keys)
        tiles = tiles_for(self.k.gpu, self.widest, longer, self.problem.batch * heads * tokens)
        sizes = {"width": self.k.shape[-1], "sum_quads": tiles.sum_quads(self.widest)}
        self(shader, arrays, heads * ceil_div(tokens, tiles.rows), **tiles._asdict(), **sizes)

    def __call__(
        self, shader: str, arrays: dict[str, Array], jobs: int, per_group: int = 1, **config: Any
    ) -> None:
        """`jobs` is the work for each entry of the batch, of which a workgroup does `per_group`."""
        problem, length, k = self.problem, self.length, self.k
        shared: dict[str, Any] = problem._asdict() | {"length": problem.keys}
        config |= {"scalar": WGSL_NAMES[k.dtype], "value_width": self.v.shape[-1]}
        if isinstance(length, Array) and "k" in arrays:
            config["stored_length"], shared["stored_length"] = WGSL_NAMES[length.dtype], length
        elif isinstance(length, int):
            shared["length"] = length
        kernel = builtin(f"attention/{shader}", **{"stored_length": None} | config)
        if all(x.size <= bindable(k.gpu, x.dtype) for x in arrays.values()):
            kernel(**arrays, **shared, workgroups=grid(k, problem.batch * jobs, per_group))
            return

        # Too much to bind at once, so it goes in ranges of the batch, or of heads where they can.
        heads = 1 if problem.tokens_first else problem.heads // problem.sharing
        count, shared["heads"] = problem.batch * heads, problem.heads // heads
        step = max(1, min(bindable(k.gpu, x.dtype) * count // x.size for x in arrays.values()))
        for first in range(0, count, step):
            shared["batch"] = min(step, count - first)
            parts = {
                name: x.view((count, x.size // count)).rows(first, first + step)
                for name, x in arrays.items()
            }
            kernel(
                **parts, **shared, workgroups=grid(k, shared["batch"] * jobs // heads, per_group)
            )


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
