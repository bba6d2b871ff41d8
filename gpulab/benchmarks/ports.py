"""One tiled matmul in each dialect that can run here, beside tensor cores and cuBLAS.

Run it with `gpulab bench ports`, or `python -m gpulab.benchmarks.ports [--quick]`.
"""

import argparse
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpulab.perf.sizing import device_speed, fitting_size, measure_speed
from gpulab.ports.api import OPENERS, backends, bench
from gpulab.ports.cuda import open_cuda
from gpulab.ports.measure import Measurement, measure_step
from gpulab.runtime.device import device

TILE = 16
SIZES = (512, 1024, 2048, 4096)
QUICK_DIVISOR = 4
# The error allowed, relative to the largest element. It admits cuBLAS's float16 results.
TOLERANCE = 1e-3


def run(quick: bool = False) -> list[dict[str, Any]]:
    """Checks and times each kernel, and prints and returns one row for each."""
    rows = []
    print(f"{'backend':8}{'kernel':16}{'size':>5}{'kernel ms':>11}{'GFLOP/s':>11}", end="")
    print(f"{'upload ms':>11}{'download ms':>13}  device")
    for backend in backends():
        size = fitting_size(SIZES, h100_seconds=0.045, power=3, speed=_speed(backend))
        a, b, want = _problem(size // QUICK_DIVISOR if quick else size)
        for kernel, timing in _measurements(backend, a, b):
            rows.append(row(kernel, timing, want))
            print(_line(rows[-1]), flush=True)
    _problem.cache_clear()
    return rows


def row(kernel: str, timing: Measurement, want: np.ndarray) -> dict[str, Any]:
    """The record of one square product. A result that is not `want` gets no figures."""
    size = len(want)
    right = bool(np.abs(timing.result - want).max() <= TOLERANCE * np.abs(want).max())
    figures = {
        "seconds": timing.median,
        "gflops": 2 * size**3 / timing.median / 1e9,
        "upload_seconds": timing.upload,
        "download_seconds": timing.download,
    }
    return {
        "backend": timing.backend,
        "kernel": kernel,
        "device": timing.device,
        "size": size,
        "status": "ok" if right else "wrong",
        **(figures if right else dict.fromkeys(figures)),
    }


def _speed(backend: str) -> float:
    """Backends that share a GPU share its measurement too, so that their sizes are the same."""
    if OPENERS[backend]().device == device().name:
        return device_speed()

    def product_seconds(side: int) -> float:
        x = np.ones((side, side), np.float32)
        return bench("matmul", x, x, backend=backend, tile=TILE).median

    return measure_speed(product_seconds)


@functools.cache
def _problem(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Values that float16 holds exactly, so that every kernel has the same right answer.
    halves = np.random.default_rng(0).standard_normal((2, size, size)).astype(np.float16)
    a, b = halves.astype(np.float32)
    return a, b, a.astype(np.float64) @ b.astype(np.float64)


def _measurements(backend: str, a: np.ndarray, b: np.ndarray) -> Iterator[tuple[str, Measurement]]:
    yield "tiled", bench("matmul", a, b, backend=backend, tile=TILE)
    if backend == "cuda":
        yield "WMMA float16", bench("matmul", a, b, backend=backend, tensor_cores=True)
        yield "cuBLAS float32", _cublas(a, b)
        yield "cuBLAS float16", _cublas(a.astype(np.float16), b.astype(np.float16))


def _cublas(a: np.ndarray, b: np.ndarray) -> Measurement:
    """CuPy's `@` calls cuBLAS, with TF32 off unless CUPY_TF32 is set."""
    cuda = open_cuda()
    with cuda.own_errors("cuBLAS"):
        left, right = cuda.upload(a), cuda.upload(b)
        return measure_step(cuda, lambda: left @ right, [a, b], a.shape)


def _line(row: dict[str, Any]) -> str:
    label = f"{row['backend']:8}{row['kernel']:16}{row['size']:5}"
    if row["status"] != "ok":
        return f"{label}  wrong result on {row['device']}"
    return (
        f"{label}{row['seconds'] * 1e3:11.3f}{row['gflops']:11,.2f}"
        f"{row['upload_seconds'] * 1e3:11.2f}{row['download_seconds'] * 1e3:13.2f}  {row['device']}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use smaller matrices")
    results = run(parser.parse_args().quick)
    raise SystemExit(not results or any(each["status"] != "ok" for each in results))
