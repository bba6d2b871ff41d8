"""The sizes at which the course's exercises are timed, which are far above those of their tests."""

from collections.abc import Callable, Mapping

from gpulab.course.catalog import built_in
from gpulab.course.exercise import Exercise
from gpulab.perf.sizing import fitting_size

_SIDES = (64, 128, 256, 512, 1024)
_H100_SECONDS = 0.004  # Of the slowest, an uncoalesced matmul, at the largest side.


def _usual(side: int) -> dict[str, int]:
    """About 2 × side² elements. Even workgroups of 32 threads fit along one axis of the grid."""
    cols = min(side, 512)
    return {"n": 2 * side**2 - 4096, "rows": 2 * side**2 // cols, "cols": cols}


def _short_rows(side: int) -> dict[str, int]:
    return {"rows": side**2 // 32, "cols": 64}


def _sparse(side: int) -> dict[str, int]:
    """Few enough rows that `starts` is sent whole. If it repeated, it would not be in order."""
    rows = min(32 * side, 16_000)
    return {"rows": rows, "cols": rows, "nodes": rows, "entries": side**2}


def _two_sorted_rows(side: int) -> dict[str, int]:
    return {"rows": side // 4, "m": 4 * side, "n": 4 * side}


# What differs from the usual. A size that is not named stays as it is in the test with the budget.
_SPECIAL: dict[str, Callable[[int], dict[str, int]]] = {
    "to_planes": lambda side: {"rows": side, "cols": side // 2},
    "copy_view": lambda side: {"rows": side, "cols": side, "row_step": side + 2},
    "gather_rows": lambda side: {"n": 2 * side, "entries": side, "cols": side},
    "pad_the_tile": lambda side: {"n": side},
    "rank_in_row": _short_rows,
    "diffuse": _short_rows,
    "lean_scan": _short_rows,
    "running_peak": _short_rows,
    "merge_by_ranks": _two_sorted_rows,
    "merge_path": _two_sorted_rows,
    "radix_select": lambda side: {"rows": side // 4, "cols": 8 * side, "k": side},
    "pointer_jumping": _short_rows,
    "dilated_conv": lambda side: {"n": 3 * side**2 + 8, "out_n": side**2},
    "max_pool": lambda side: {
        "rows": side,
        "cols": side,
        "out_rows": side // 2,
        "out_cols": side // 2,
    },
    "conv_layer": lambda side: {"rows": side // 4, "cols": side // 4, "channels": 8, "filters": 16},
    "unfold_patches": lambda side: {
        "rows": side // 4 + 2,
        "cols": side // 4 + 2,
        "out_rows": side // 4,
        "out_cols": side // 4,
    },
    "avg_pool_backward": lambda side: {
        "rows": side // 2 + 1,
        "cols": side // 2 + 1,
        "out_rows": side // 4,
        "out_cols": side // 4,
    },
    "causal_attention": lambda side: {"n": side},
    "flash_attention": lambda side: {"queries": 4 * side, "keys": side // 2},
    "split_weight_gradient": lambda side: {"m": 64 * side, "n": 16, "k": 16},
    "sort_positions": lambda side: {"n": 16 * side},
    "long_cache_attention": lambda side: {"groups": 4, "tokens": side},
    "attention_backward_q": lambda side: {"queries": 2 * side, "keys": side // 2},
    "attention_backward_kv": lambda side: {"queries": side // 2, "keys": 2 * side},
    **dict.fromkeys(["csr_product", "csr_long_rows", "entry_rows"], _sparse),
    "bfs_pull": _sparse,
    "bfs_frontier": lambda side: _sparse(side) | {"depth": 3},  # A frontier of a thousand or so.
    "ell_product": lambda side: {"rows": side**2 // 8, "cols": side**2 // 8},
    "split_heads": lambda side: {"tokens": side, "heads": 8, "width": 64},
    "rope_in_place": lambda side: {"tokens": side, "heads": side // 32},
    "rotate_and_remember": lambda side: {"heads": 4 * side, "kv_heads": side, "context": 4},
    "grouped_attention": lambda side: {"heads": side // 4, "kv_heads": side // 16, "context": side},
}

# Buffers that a launch uses up. Unless they are put back, the next launch has other work to do.
USED_UP = {"subgroup_append": ("count",), "bfs_frontier": ("count", "level")}


def timed_sizes(exercise: Exercise, speed: float) -> Mapping[str, float]:
    """Sizes for a GPU of this speed. A teacher's own exercise keeps those of a test."""
    tested = next(case for case in exercise.cases() if case.has_budget).sizes
    if exercise not in built_in():
        return tested
    side = fitting_size(_SIDES, h100_seconds=_H100_SECONDS, power=3, speed=speed)
    is_product = tested.keys() == {"m", "n", "k"} and exercise.name not in _SPECIAL
    wanted = dict.fromkeys("mnk", side) if is_product else _SPECIAL.get(exercise.name, _usual)(side)
    return {name: wanted.get(name, size) for name, size in tested.items()}
