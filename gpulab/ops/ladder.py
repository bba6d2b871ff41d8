"""The rungs of the matmul ladder: their settings, what is legal, and what tuning found."""

import hashlib
import math
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpulab.errors import ArgumentError, ArgumentTypeError, Error, LimitError
from gpulab.ops.checks import pair, whole_number
from gpulab.paths import SHADERS
from gpulab.rounding import ceil_div
from gpulab.runtime import tuning
from gpulab.runtime.device import Device

# Each rung's settings and their defaults. Pairs are (rows, columns), but a workgroup is (x, y).
RUNGS: dict[str, dict[str, Any]] = {
    "naive": {"workgroup_size": (32, 8)},
    "coalesced": {"workgroup_size": (32, 8)},
    "tiled": {"tile": 16, "padding": 0},
    "register": {"tile": 64, "thread_tile": 4, "depth": 16, "padding": 1},
    "vectorized": {"tile": 128, "thread_tile": 8, "depth": 8, "padding": 1},
    "pipelined": {"tile": (64, 128), "thread_tile": 8, "depth": 8, "padding": 1},
}
_MOST_THREADS = 1024
_MOST_PER_THREAD = 256  # A thread has about this many registers.
_LONGEST_STEP = 4096  # Multiply-adds written out; compiling more takes many seconds.


class Problem(NamedTuple):
    """`batch` products of an m × k matrix and a k × n one."""

    batch: int
    m: int
    n: int
    k: int
    transpose_a: bool = False
    transpose_b: bool = False
    scalar: str = "f32"

    @property
    def most_slices(self) -> int:
        """How many workgroups may share the sum over k. A short one is not worth splitting."""
        return self.k // 512 if self.k >= 2048 else 1


class Rung(NamedTuple):
    """A kernel with its settings checked.

    One workgroup computes `rows` × `columns` of C, and each of its threads a `thread_tile` of that.
    One step covers `depth` of k, which is 0 on the rungs that keep no tiles.
    """

    name: str
    rows: int
    columns: int
    thread_tile: tuple[int, int] = (1, 1)
    depth: int = 0
    padding: int = 0

    @property
    def shader(self) -> str:
        return f"matmul/{list(RUNGS).index(self.name) + 1}_{self.name}"

    @property
    def is_vectorized(self) -> bool:
        return self.name in ("vectorized", "pipelined")

    @property
    def threads(self) -> tuple[int, int]:
        """The workgroup's x and y. Only the naive rung runs x down the rows."""
        down, across = self.rows // self.thread_tile[0], self.columns // self.thread_tile[1]
        return (down, across) if self.name == "naive" else (across, down)

    @property
    def settings(self) -> dict[str, Any]:
        """What `configure` makes this same rung from."""
        settings = {
            "workgroup_size": self.threads,
            "tile": (self.rows, self.columns),
            "thread_tile": self.thread_tile,
            "depth": self.depth,
            "padding": self.padding,
        }
        return {key: settings[key] for key in RUNGS[self.name]}

    @property
    def template_values(self) -> dict[str, int]:
        """The settings under the names that its shader uses."""
        if self.depth == 0:
            return {"threads_x": self.threads[0], "threads_y": self.threads[1]}
        if self.name == "tiled":
            return {"tile": self.rows, "padding": self.padding}
        tile = {"tile_m": self.rows, "tile_n": self.columns, "depth": self.depth}
        if self.is_vectorized:  # How many vec4s of each tile one thread fetches.
            for name, side in [("a_fetches", self.rows), ("b_fetches", self.columns)]:
                tile[name] = ceil_div(side // 4 * self.depth, math.prod(self.threads))
        return tile | {
            "thread_m": self.thread_tile[0],
            "thread_n": self.thread_tile[1],
            "padding": self.padding,
        }

    def tiles(self, problem: Problem) -> int:
        """How many tiles cover all the results."""
        return problem.batch * ceil_div(problem.m, self.rows) * ceil_div(problem.n, self.columns)


def configure(name: str, settings: dict[str, Any]) -> Rung:
    """A rung with the caller's settings, or the reason why they cannot work."""
    if not isinstance(name, str) or name not in RUNGS:
        raise ArgumentError(f"matmul has no kernel {name!r}. It has {', '.join(RUNGS)}.")
    label, allowed = f"matmul ({name})", {"workgroup_size", *RUNGS[name]}
    if unknown := settings.keys() - allowed:
        raise ArgumentTypeError(
            f"{label} has no setting {min(unknown)}. It has {', '.join(sorted(allowed))}."
        )
    given = RUNGS[name] | settings
    threads = given.get("workgroup_size")
    if name in ("naive", "coalesced"):
        x, y = pair(label, "workgroup_size", (threads, 1) if _is_single(threads) else threads, 1)
        return Rung(name, x, y) if name == "naive" else Rung(name, y, x)

    rows, columns = pair(label, "tile", given["tile"], 1)
    padding = whole_number(label, "padding", given["padding"], 0)
    if name == "tiled":
        if rows != columns:
            raise LimitError(f"{label}: its tile is square, so not {rows}×{columns}.")
        rung = Rung(name, rows, columns, (1, 1), rows, padding)
    else:
        if threads is not None and "thread_tile" not in settings:
            given["thread_tile"] = _thread_tile_for(label, rows, columns, threads)
        thread_tile = pair(label, "thread_tile", given["thread_tile"], 1)
        depth = whole_number(label, "depth", given["depth"], 1)
        rung = Rung(name, rows, columns, thread_tile, depth, padding)
        _check_thread_tile(label, rung)
    if threads is not None:
        _check_threads(label, rung, threads)
    return rung


def _is_single(size: Any) -> bool:
    return not isinstance(size, tuple | list)


def _thread_tile_for(label: str, rows: int, columns: int, threads: Any) -> tuple[int, int]:
    """The elements that each thread gets when a tile is shared among `threads`."""
    if _is_single(threads):
        share = max(rows * columns // whole_number(label, "workgroup_size", threads, 1), 1)
        height = math.gcd(rows, 2 ** int(math.log2(share) / 2))  # About square.
        return height, share // height
    x, y = pair(label, "workgroup_size", threads, 1)
    return max(rows // y, 1), max(columns // x, 1)


def _check_threads(label: str, rung: Rung, threads: Any) -> None:
    (x, y), (height, width) = rung.threads, rung.thread_tile
    if not np.array_equal(threads, x * y if _is_single(threads) else (x, y)):
        raise LimitError(
            f"{label}: a {rung.rows}×{rung.columns} tile at {height}×{width} elements a thread "
            f"needs workgroup_size=({x}, {y}), which is {x * y} threads, not {threads}."
        )


def _check_thread_tile(label: str, rung: Rung) -> None:
    height, width = rung.thread_tile
    described = f"{label}: a thread_tile of {height}×{width}"
    if rung.rows % height or rung.columns % width:
        raise LimitError(f"{described} does not divide a tile of {rung.rows}×{rung.columns}.")
    if rung.is_vectorized and (height % 4 or width % 4):
        raise LimitError(f"{described} is not made of vec4s: each side must be a multiple of 4.")
    if (threads := math.prod(rung.threads)) > _MOST_THREADS:
        raise LimitError(f"{described} needs {threads} threads, and no workgroup has that many.")
    if height * width > _MOST_PER_THREAD:
        raise LimitError(f"{described} is more than the {_MOST_PER_THREAD} that registers hold.")
    if rung.is_vectorized and height * width * rung.depth > _LONGEST_STEP:
        raise LimitError(
            f"{described} at depth {rung.depth} is too long to write out. Lower the depth."
        )


@lru_cache(maxsize=4096)
def tuning_key(problem: Problem) -> str:
    """The shaders and the shape's class: each size rounded to a power of two."""
    sizes = "x".join(str(1 << round(math.log2(size))) for size in problem[:4])
    return f"matmul {_shaders_digest()} {sizes} {problem[4:]}"


@cache
def _shaders_digest() -> str:
    files = sorted((SHADERS / "matmul").glob("*.wgsl"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def tuned(device: Device, problem: Problem) -> Rung | None:
    """What `autotune` found for this class of shape, if it has been run."""
    if stored := tuning.lookup(device, tuning_key(problem)):
        with suppress(Error, LookupError, TypeError):  # A damaged record only costs its speed.
            return configure(stored["kernel"], stored["settings"])
    return None


def choice(problem: Problem, rung: Rung) -> tuple[str, dict]:
    """The key and the settings that, once stored, make `tuned` give this rung."""
    return tuning_key(problem), {"kernel": rung.name, "settings": rung.settings}
