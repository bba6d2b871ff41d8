"""The sweeps of the lesson on ports. Each times kernels apart from their transfers."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gpulab.benchmarks import ports as ports_benchmark
from gpulab.core.creation import tensor
from gpulab.errors import LimitError
from gpulab.perf.shaders import Shader, digest
from gpulab.perf.space import Config
from gpulab.perf.sweep import Sweep, sweep
from gpulab.perf.timing import Timing
from gpulab.perf.trial import Row
from gpulab.ports.api import backends, bench
from gpulab.ports.measure import MIN_SAMPLES, Measurement
from gpulab.runtime.device import device
from gpulab.wgsl.template import shipped

TILES = (4, 8, 16, 32)

_TILED = "matmul/3_tiled.wgsl"
_FASTEST = "wgpu fastest"


def time_dialects(a: np.ndarray, b: np.ndarray, tiles: Sequence[int] = TILES) -> Sweep:
    """Check and time the tiled product at each tile size, on each backend that works here."""
    (m, k), n = a.shape, b.shape[1]
    names, want = backends(), a @ b
    result = Sweep({"tile": list(tiles), "backend": list(names)}, [], f"{m}×{n}×{k}, kernel only")
    for tile in tiles:
        for backend in names:
            config = {"tile": tile, "backend": backend}
            try:
                row = _row(config, bench("matmul", a, b, backend=backend, tile=tile), want, k)
            except LimitError as error:
                row = Row(config, "illegal", message=str(error))
            result.add(row, device())
    return result


def dialects(quick: bool) -> Sweep:
    """One tiled algorithm in each dialect."""
    return time_dialects(*_matrices(32 if quick else 2048), TILES[1:3] if quick else TILES)


def tensor_cores(quick: bool) -> Sweep:
    """What `gpulab bench ports` measures, and the library's best kernel, slowest first."""
    records = ports_benchmark.run(quick)
    size = records[0]["size"]
    a, b = _matrices(size)
    left, right, flops = tensor(a), tensor(b), 2.0 * size**3
    result = sweep(
        lambda kernel: left @ right,
        {"kernel": [_FASTEST]},
        a @ b,
        flops=flops,
        description=f"{size}×{size}×{size}, kernel only",
        progress=False,
    )
    # A backend on the CPU is given a smaller problem, which would not compare.
    for record in (record for record in records if record["size"] == size):
        name, backend, seconds = record["kernel"], record["backend"], record["seconds"]
        config = {"kernel": f"{backend} {name}" if name == "tiled" else name}
        timing = seconds and _single(seconds, record["device"], result.is_software)
        result.rows.append(Row(config, record["status"], timing, "", flops, None, _used(backend)))
    result.rows.sort(key=lambda row: -(row.timing.median if row.timing else math.inf))
    result.space["kernel"] = [row.config["kernel"] for row in result.rows]
    return result


def _matrices(size: int) -> tuple[np.ndarray, np.ndarray]:
    a, b = np.random.default_rng(0).standard_normal((2, size, size), np.float32)
    return a, b


def _row(config: Config, measured: Measurement, want: np.ndarray, depth: int) -> Row:
    if ports_benchmark.row("tiled", measured, want)["status"] != "ok":
        return Row(config, "wrong", message="The product differs from NumPy's.")
    times = measured.median, measured.low, measured.high
    timing = Timing(*times, "wall", measured.device, measured.is_software, MIN_SAMPLES, 1, 0.0)
    return Row(config, "ok", timing, flops=2.0 * want.size * depth, shaders=_used(measured.backend))


def _single(seconds: float, name: str, is_software: bool) -> Timing:
    """A time that comes without its quartiles."""
    return Timing(seconds, seconds, seconds, "wall", name, is_software, 1, 1, 0.0)


def _used(backend: str) -> tuple[Shader, ...]:
    return ((_TILED, digest(shipped(_TILED))),) if backend == "wgpu" else ()


SWEEPS: dict[str, Callable[[bool], Sweep]] = {"dialects": dialects, "tensor_cores": tensor_cores}
