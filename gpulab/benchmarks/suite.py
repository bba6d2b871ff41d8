"""The whole suite: check each result, time it beside its peers, and report."""

import ctypes
import datetime
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from gpulab.benchmarks import (
    cases,
    chat,
    checker,
    decoding,
    host,
    kernels,
    models,
    peers,
    ports,
    transformer,
)
from gpulab.benchmarks.chart import draw
from gpulab.display.style import png
from gpulab.display.units import format_rate, format_time
from gpulab.errors import ArgumentError
from gpulab.files import write_whole
from gpulab.perf.roofline import Roofline, measure_roofline
from gpulab.runtime.device import device

FORMAT_VERSION = 1

_BESIDE_PEERS = {
    "host": host.run,
    "transformer": transformer.run,
    "gpt2": decoding.run,
    "chat": chat.run,
}
WITH_OWN_TABLE = {"models": models.run, "checker": checker.run, "ports": ports.run}
USUAL = [*cases.GROUPS, *_BESIDE_PEERS]


def run(
    names: Sequence[str], quick: bool, peer_names: Sequence[str] | None, path: Path | None
) -> int:
    """Print the benchmarks named, and save them at `path`. Returns 1 if a result is wrong."""
    names = _chosen("benchmark", names or USUAL, [*USUAL, *WITH_OWN_TABLE])
    wanted = peers.installed()
    if peer_names is not None:
        wanted = _chosen("installed peer", peer_names, wanted)
    if path and (path.is_dir() or not path.parent.is_dir()):
        raise ArgumentError(f"Cannot write {path}: give a file in a folder that exists.")

    current = device()
    report: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "date": datetime.date.today().isoformat(),
        "device": {
            key: getattr(current, key) for key in ("name", "backend", "driver", "is_software")
        },
        "libraries": _versions(),
        "rows": [],
    }
    roof = None
    if compared := [name for name in names if name in USUAL]:
        print(roof := measure_roofline(), end="\n\n")
        report["roofline"] = {"bandwidth": roof.bandwidth, "flops": roof.flops}
        print(f"{'':44}{'a call':>9}{'kernels':>10}{'rate':>15}{'roof':>6}  times as fast as")
        for row in _rows(compared, quick, wanted):
            print(_line(row, roof), flush=True)
            report["rows"].append(row)
    for name in names:
        if name in WITH_OWN_TABLE:
            report[name] = WITH_OWN_TABLE[name](quick)

    if path:
        _save(path, report, roof)
    own_rows = (row for name in WITH_OWN_TABLE for row in report.get(name, []))
    return int(any("wrong" in (row.get("status"), row.get("outcome")) for row in own_rows))


def _chosen(kind: str, names: Sequence[str], known: Sequence[str]) -> list[str]:
    for name in names:
        if name not in known:
            raise ArgumentError(f"There is no {kind} called {name!r}. Try {', '.join(known)}.")
    return list(dict.fromkeys(names))


def _rows(names: Sequence[str], quick: bool, wanted: Sequence[str]) -> Iterator[dict[str, Any]]:
    for name in names:
        if name in cases.GROUPS:
            yield from kernels.run(cases.GROUPS[name](quick), wanted)
        else:
            yield from _BESIDE_PEERS[name](quick, wanted)


def _line(row: dict[str, Any], roof: Roofline) -> str:
    seconds, rate, share = row["seconds"], "", ""
    if "flops" in row:
        is_arithmetic = row["flops"] / row["bytes"] > roof.ridge
        amount, unit = (row["flops"], "FLOP") if is_arithmetic else (row["bytes"], "B")
        rate = format_rate(amount / seconds, unit)
        share = f"{roof.shortest_time(row['flops'], row['bytes']) / seconds:.0%}"
    inside = format_time(row["kernel_seconds"]) if "kernel_seconds" in row else ""
    notes = [f"{peer} {theirs / seconds:.3g}" for peer, theirs in row["peers"].items()]
    notes += [f"peak of {who} {n / 2**20:.0f} MiB" for who, n in row.get("peak_bytes", {}).items()]
    if "tokens_per_second" in row:
        rate = f"{row['tokens_per_second']:,.0f} tokens/s"
        rates = (f" ({1 / theirs:,.0f} tokens/s)" for theirs in row["peers"].values())
        notes = [note + theirs for note, theirs in zip(notes, rates, strict=True)]
    return (
        f"{row['name']:44}{format_time(seconds):>9}{inside:>10}{rate:>15}{share:>6}  "
        + ", ".join(notes)
    )


def _versions() -> dict[str, str]:
    wanted = ("wgpu", "numpy", "torch", "onnxruntime-webgpu", "tinygrad")
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in wanted}
    return {name: distribution.version for name, distribution in found.items() if distribution}


def _save(path: Path, report: dict[str, Any], roof: Roofline | None) -> None:
    chart = path.with_name(path.name.removesuffix(".json") + ".png")
    write_whole(path, json.dumps(report, indent=1) + "\n")
    if roof:
        write_whole(chart, png(draw(report["rows"], roof)))
    print(f"\nSaved {path}" + (f" and {chart}" if roof else ""))


def hold_clocks() -> None:
    """Keep an NVIDIA GPU at its working speed until this process ends.

    Between short bursts of Vulkan work its driver slows the card to a quarter, but not while a CUDA
    context is open, as PyTorch's always is. Opening one gives every library the same card.
    """
    if "NVIDIA" not in device().name:
        return
    with suppress(OSError):
        cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        cuda.cuInit(0)
        cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
