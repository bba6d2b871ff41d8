"""Recording the sweeps that the lessons show to readers who have no GPU."""

import pkgutil
from collections.abc import Callable, Sequence
from pathlib import Path

from gpulab.errors import ArgumentError, MissingExtraError
from gpulab.perf.sweep import Sweep
from gpulab.runtime.device import release_memory

_SWEEPS_BY_LESSON = {
    "welcome": ["workgroup_size"],
    "threads": ["workgroup_shape"],
    "tensors": ["pipeline_cache"],
    "roofline": ["work_per_byte"],
    "coalescing": ["stride", "transpose_tile", "transpose_kernels"],
    "workgroup_memory": ["stencil_tiles", "stencil_kernels"],
    "reductions": ["sum_blocks", "sum_subgroups"],
    "tiled_matmul": ["matmul_rungs", "matmul_workgroups", "matmul_tiles", "matmul_padding"],
    "fast_matmul": ["matmul_registers", "matmul_sizes"],
    "convolution": ["conv_methods"],
    "norms": ["fused_norm"],
    "attention": ["attention"],
    "transformer": ["feed_forward"],
    "ports": ["dialects", "tensor_cores"],
    "in_triton": ["triton"],
    "hardware": ["resident_workgroups", "branch_patterns"],
    "scans": ["scan_methods"],
    "sorting": ["radix_bits"],
    "sparse": ["sparse_teams"],
    "bits": ["quantised_matvec"],
    "chat": ["chat_products"],
    "library": ["little_library"],
}
SWEEPS: dict[str, Callable[[bool], Sweep]] = {
    name: pkgutil.resolve_name(f"gpulab.lessons.{lesson}:{name}")
    for lesson, names in _SWEEPS_BY_LESSON.items()
    for name in names
}


def record(folder: Path, names: Sequence[str], quick: bool) -> int:
    """Save each sweep as NAME.json, unless a setting failed. Returns an exit status."""
    if unknown := set(names) - SWEEPS.keys():
        raise ArgumentError(f"There is no sweep called {min(unknown)!r}. Try {', '.join(SWEEPS)}.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ArgumentError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    status = 0
    for name in names or SWEEPS:
        try:
            sweep = SWEEPS[name](quick) if quick else _better_of_two(name)
        except MissingExtraError as error:
            print(f"{name}: left as it was. {error}")
            continue
        if faulty := [row for row in sweep.rows if row.status in ("wrong", "error")]:
            print(f"{name}: not saved, since {faulty[0].config} failed. {faulty[0].message}")
            status = 1
        else:
            sweep.save(folder / f"{name}.json")
            print(f"{name}: {len(sweep.rows)} settings", flush=True)
        release_memory()
    return status


def _better_of_two(name: str) -> Sweep:
    """Each setting's lower median from two runs, since a driver's pause can spoil one."""
    sweep, again = SWEEPS[name](False), SWEEPS[name](False)
    pairs = zip(sweep.rows, again.rows, strict=True)
    sweep.rows[:] = [
        min(pair, key=lambda row: row.timing.median if row.timing else 0) for pair in pairs
    ]
    return sweep
