"""What `gl.check` costs: a tiled matmul at several sizes, an endless loop and a refusal."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import psutil

from gpulab.checker.report import Report
from gpulab.checker.session import check
from gpulab.core.creation import empty, tensor
from gpulab.errors import LimitError
from gpulab.runtime.kernel import Kernel, builtin

SIZES = (64, 128, 256)
QUICK_SIZES = (64, 128)
REFUSED_SIZE = 1024


def run(quick: bool = False) -> list[dict[str, Any]]:
    """Time each case on one core, and print and return one row for each."""
    print(f"{'case':34}{'outcome':14}{'accesses':>12}{'CPU s':>8}{'ns each':>9}{'peak MB':>9}")
    rows = []
    for row in _rows(quick):
        rows.append(row)
        each = f"{row['ns_per_access']:.0f}" if row["ns_per_access"] else ""
        print(
            f"{row['case']:34}{row['outcome']:14}{row['accesses']:>12,}{row['seconds']:>8.2f}"
            f"{each:>9}{row['peak_mb']:>9.0f}",
            flush=True,
        )
    return rows


def _rows(quick: bool) -> Iterator[dict[str, Any]]:
    tiled = builtin(
        "matmul/3_tiled", scalar="f32", tile=16, padding=0, transpose_a=False, transpose_b=False
    )
    yield _matmul("tiled matmul 64³, with parsing", tiled, 64)
    for n in QUICK_SIZES if quick else SIZES:
        yield _matmul(f"tiled matmul {n}³", tiled, n)
    if not quick:
        yield _matmul(f"tiled matmul {REFUSED_SIZE}³", tiled, REFUSED_SIZE)
        endless = Kernel(tiled.source.replace("start += TILE", "start += 0u"))
        yield _matmul("the same at 64³, never advancing", endless, 64)


def _matmul(case: str, kernel: Kernel, n: int) -> dict[str, Any]:
    left, right = np.random.default_rng(0).standard_normal((2, n, n), np.float32)
    a, b = tensor(left), tensor(right)
    kernel.compile()  # The driver's compiler is not what is measured.
    report, seconds, peak = _measure(
        lambda: kernel(a, b, empty((n, n)), m=n, n=n, k=n, a_stride=0, b_stride=0, threads=(n, n))
    )
    outcome, accesses = "refused", 0
    if report is not None:
        counts = report.counts
        accesses = counts.global_loads + counts.global_stores
        accesses += counts.shared_loads + counts.shared_stores
        is_right = np.allclose(report.result.numpy(), left @ right, atol=1e-3)
        outcome = report.findings[0].kind if report.findings else "ok" if is_right else "wrong"
    return {
        "case": case,
        "size": n,
        "outcome": outcome,
        "accesses": accesses,
        "seconds": seconds,
        "ns_per_access": 1e9 * seconds / accesses if accesses else None,
        "peak_mb": peak / 1e6,
    }


def _measure(fn: Callable[[], Any]) -> tuple[Report | None, float, int]:
    """The report, or None if refused; this thread's CPU time; the whole process's peak memory."""
    process, finished = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def sample() -> None:
        while not finished.wait(0.02):
            sizes.append(process.memory_info().rss)

    sampler = threading.Thread(target=sample)
    sampler.start()
    start = time.thread_time()
    try:
        report = check(fn)
    except LimitError:
        report = None
    finally:
        seconds = time.thread_time() - start
        finished.set()
        sampler.join()
    return report, seconds, max(sizes)
