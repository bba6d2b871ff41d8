"""`gpulab bench --card`: microbenchmarks that measure the numbers on a card for `gl.estimate`."""

import datetime
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gpulab.checker.batch import WARP
from gpulab.core.creation import zeros
from gpulab.errors import DeviceError
from gpulab.estimator.caches import LINE_BYTES
from gpulab.estimator.card import Card
from gpulab.files import check_writable
from gpulab.perf.clock import time_launches
from gpulab.perf.roofline import measure_roofline
from gpulab.runtime.device import device
from gpulab.runtime.kernel import builtin

_THREADS, _UNROLL = 256, 32
_LINE = LINE_BYTES // 4  # In words.
_LONG_ENOUGH = 20  # A timed launch lasts this many times as long as an empty one.
_MOST_TURNS = 2**15  # Some drivers cut a longer loop short.

# One step of each chain in shaders/card/probes.wgsl.
_MULTIPLY_ADD = "f = f * f + 0.25;"
_ARITHMETIC = {
    "instructions": _MULTIPLY_ADD,
    "special_functions": "f = exp2(f);",
    "divisions": "i = (id.x + copy) / (i | 1u) + 7u;",
    "barriers": "workgroupBarrier();",
}
_SCATTER = "i = scramble(i + copy); "
_FOLLOW = "i += x[i] + p.stride; i = select(i, 0u, i > p.mask);"
# An iteration has a multiply-add, an increment, a comparison and a branch of its own.
_IN_A_LOOP = 4


def run(path: Path, quick: bool) -> int:
    """Measure the current device, and save its card at `path`."""
    if device().is_software and not quick:
        raise DeviceError(
            f"{device().name} is a software adapter, and a card describes a real GPU. "
            'Use a shipped card, as in gl.estimate(fn, gpu="H100").'
        )
    check_writable(path)
    card = measure_card(quick)
    for table in (card.sizes, card.rates, card.latencies):
        print(*(f"{name:28}{value:.4g}" for name, value in table.items()), sep="\n", end="\n\n")
    card.save(path)
    print(f"Saved {path}. Use it with gl.estimate(fn, gpu={str(path)!r}).")
    return 0


def measure_card(quick: bool = False) -> Card:
    """The current device's card. With `quick` the sizes are too small for the figures to hold."""
    probes, gpu = _Probes(quick), device()
    sizes = probes.residency()
    waits = probes.cache_latencies(sizes)
    rates = probes.rates(sizes) | {"memory_bytes": measure_roofline().bandwidth}
    latencies = probes.latencies(sizes) | waits
    tables = [
        {name: float(f"{value:.4g}") for name, value in table.items()}
        for table in (rates, latencies)
    ]
    name = f"{gpu.name} (a quick trial, whose rates do not hold)" if quick else gpu.name
    return Card(name, gpu.driver, datetime.date.today().isoformat(), sizes, *tables)


class _Probes:
    """The microbenchmarks, with the buffers that they share."""

    def __init__(self, quick: bool) -> None:
        limits = device().limits
        self._quick = quick
        self._groups = 2 if quick else 8192
        self._largest = min(limits["max-compute-invocations-per-workgroup"], 1024)
        words = 2**14 if quick else min(limits["max-storage-buffer-binding-size"] // 4, 2**26)
        self._tensors = {name: zeros(words, dtype="uint32") for name in ("x", "y")}
        self._tensors["counts"] = zeros(min(words, 2**20), dtype="uint32")
        self._launch_seconds = self._seconds(self._launcher("nothing", 1))

    def residency(self) -> dict[str, float]:
        """How many cores there are, and how much each holds at once."""
        most = self._resident(self._largest)
        one = self._step_seconds(_MULTIPLY_ADD, 1, self._largest)
        all_at_once = self._step_seconds(_MULTIPLY_ADD, most, self._largest)
        # The workgroups on one core share its arithmetic, so each takes that many times longer.
        cores = max(most // max(round(all_at_once / one), 1), 1)
        words = 2048
        with_memory = self._resident(2 * WARP, words) // cores
        return {
            "cores": cores,
            "threads_per_core": self._resident(_THREADS) * _THREADS // cores,
            "workgroups_per_core": max(self._resident(WARP) // cores, 1),
            "workgroup_bytes_per_core": 4 * words * max(with_memory, 1),
        }

    def cache_latencies(self, sizes: dict[str, float]) -> dict[str, float]:
        """One thread walks round more and more lines. Adds the caches' sizes to `sizes`."""

        def latency(nbytes: float) -> float:
            words = int(nbytes) // 4
            turns = min(
                max(words // _LINE, 1 if self._quick else 2**15) // _UNROLL + 1, _MOST_TURNS
            )
            launch = self._launcher(
                "chain", 1, 1, _FOLLOW, turns=turns, mask=words - 1, stride=_LINE
            )
            return self._net(self._seconds(launch, repeats=2)) / turns / _UNROLL

        def largest_below(limit: float, nbytes: float) -> int:
            while nbytes * 1.25 < whole and latency(nbytes * 1.25) < limit:
                nbytes *= 1.25
            return int(nbytes)

        whole = self._tensors["x"].size * 4
        small, middling = 2**12, min(2**20, whole // 2)
        l1, l2, memory = latency(small), latency(middling), latency(whole)
        sizes["l1_bytes"] = largest_below((l1 + l2) / 2, small)
        sizes["l2_bytes"] = largest_below((l2 + memory) / 2, middling)
        return {"l1_waits": l1, "l2_waits": l2, "memory_waits": memory}

    def rates(self, sizes: dict[str, float]) -> dict[str, float]:
        """What the whole card gets through in a second."""

        def rate(step: str, **settings: Any) -> float:
            warps = self._groups * _THREADS // WARP
            return warps / self._step_seconds(step, self._groups, _THREADS, **settings)

        # This many words fit easily in the L2 cache, and by no means in the L1.
        in_l2 = 2 ** (int(sizes["l2_bytes"] // 16).bit_length() - 1)
        in_l2 = min(in_l2, self._tensors["counts"].size) - 1
        found = {name: rate(step) for name, step in _ARITHMETIC.items()}
        iteration = 1 / rate(_MULTIPLY_ADD, unroll=1)
        own = _IN_A_LOOP / found["instructions"]
        many = 64 * self._groups
        return found | {
            "loop_iterations": 1 / max(iteration - own, iteration / 10),
            "shared_passes": rate("i = tile[i];"),
            # The lanes all want one bank, so each takes a pass.
            "l1_passes": WARP * rate("sum += x[(t * 32u + turn + copy) & 1023u];"),
            "l2_loads": WARP * rate(_SCATTER + "sum += x[i & p.mask];", mask=in_l2),
            "l2_stores": WARP * rate(_SCATTER + "y[i & p.mask] = i;", mask=in_l2),
            "atomic_passes": WARP
            * rate(_SCATTER + "atomicAdd(&counts[i & p.mask], i);", mask=in_l2, unroll=4),
            "contended_passes": rate(_SCATTER + "atomicAdd(&counts[0], i);", unroll=4),
            "workgroups": many / self._net(self._seconds(self._launcher("nothing", many, WARP))),
        }

    def latencies(self, sizes: dict[str, float]) -> dict[str, float]:
        """What one warp waits for each step, with the card to itself."""
        found = {name: self._step_seconds(step, 1, WARP) for name, step in _ARITHMETIC.items()}
        iteration = self._step_seconds(_MULTIPLY_ADD, 1, WARP, unroll=1)
        many = 64 * self._groups
        waves = many * self._largest / (sizes["threads_per_core"] * sizes["cores"])
        empty = self._seconds(self._launcher("nothing", many, self._largest))
        return found | {
            "loop_iterations": max(iteration - _IN_A_LOOP * found["instructions"], iteration / 10),
            "barriers": self._step_seconds(_ARITHMETIC["barriers"], 1, _THREADS),
            "shared_waits": self._step_seconds("i = tile[i];", 1, WARP),
            "workgroups": self._net(empty) / waves,
            "launch": self._launch_seconds,
        }

    def _resident(self, threads: int, words: int = 1) -> int:
        """The most workgroups of this kind that run at once."""
        counts = self._tensors["counts"]
        counts.copy_(zeros(counts.shape, dtype="uint32"))
        turns = 1 if self._quick else 5000
        self._launcher("census", 2 * self._groups, threads, words=words, turns=turns)()
        return int(counts[1].item())

    def _step_seconds(self, step: str, groups: int, threads: int, **settings: Any) -> float:
        """The time for all these threads to take one step."""
        turns = 1
        while True:
            launch = self._launcher("chain", groups, threads, step, turns=turns, **settings)
            seconds = self._seconds(launch)
            if self._quick or turns >= _MOST_TURNS or seconds > _LONG_ENOUGH * self._launch_seconds:
                break
            turns *= 2
        # The difference from a run of twice the length leaves out all that is not a step.
        launch = self._launcher("chain", groups, threads, step, turns=2 * turns, **settings)
        added = max(self._seconds(launch) - seconds, seconds / 10)
        return added / turns / settings.get("unroll", _UNROLL)

    def _launcher(
        self,
        entry_point: str,
        groups: int,
        threads: int = _THREADS,
        step: str = "",
        *,
        unroll: int = _UNROLL,
        words: int = _THREADS,
        **uniforms: int,
    ) -> Callable[[], Any]:
        settings = {"threads": threads, "step": step, "unroll": unroll, "words": words}
        kernel = builtin("card/probes", entry_point=entry_point, **settings)
        tensors = {x.name: self._tensors[x.name] for x in kernel.compile().interface.buffers}
        uniforms = {"turns": 1, "mask": 0, "stride": 0, **uniforms}
        grid = (groups, 1) if groups <= 2 * self._groups else (self._groups, groups // self._groups)
        return lambda: kernel(**tensors, **uniforms, workgroups=grid)

    def _seconds(self, launch: Callable[[], Any], repeats: int = 7) -> float:
        launches = time_launches(lambda: [launch() for _ in range(2 if self._quick else repeats)])
        return statistics.median(seconds for _, seconds in launches.launches[1:])

    def _net(self, seconds: float) -> float:
        return max(seconds - self._launch_seconds, seconds / 10)
