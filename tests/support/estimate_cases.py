"""Kernels as students write them, on which the estimate's accuracy is measured.

Each file in tests/ci/estimates/kernels/ is one idea, and each of its entry points one version.
In alphabetical order, every second one of the first ideas is held out: the model is never adjusted
to its timings. The fresh ideas were written after the model, and estimated before they were timed.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gpulab as gl

FOLDER = Path(__file__).parents[1] / "ci" / "estimates"
CARDS = ("H100", "H200")

# Each idea's rows and columns, and for each version the threads to launch, given those two.
each = lambda rows, cols: (cols, rows)  # noqa: E731
per_row = lambda threads: lambda rows, cols: rows * threads  # noqa: E731
per_col = lambda threads: lambda rows, cols: cols * threads  # noqa: E731
quarter = lambda rows, cols: (cols // 4, rows // 4)  # noqa: E731
_FIRST = {
    "add": (8192, 4096, {"four_in_a_row": lambda rows, cols: (cols // 4, rows)}),
    "blur": (4096, 4096, {}),
    "branch": (1024, 4096, {}),
    "column_sum": (
        4096,
        4096,
        {
            "thread_each": per_col(1),
            "workgroup_each": per_col(256),
            "in_strips": lambda rows, cols: (cols, 32),
        },
    ),
    "convolve": (2048, 4096, {}),
    "count": (4096, 4096, {}),
    "digits": (4096, 4096, {}),
    "dot": (256, 4096, {"one_thread": lambda *_: 1, "one_workgroup": lambda *_: 256}),
    "double": (4096, 4096, {}),
    "gather": (8192, 4096, {}),
    "histogram": (4096, 4096, {"private_bins": per_row(256)}),
    "layer_norm": (16384, 1024, {"thread_each": per_row(1), "workgroup_each": per_row(256)}),
    "mandelbrot": (2048, 2048, {}),
    "matmul": (2048, 2048, {"looped_registers": quarter, "unrolled_registers": quarter}),
    "matvec": (
        4096,
        8192,
        {"thread_each": per_row(1), "in_chunks": per_row(256), "interleaved": per_row(256)},
    ),
    "nbody": (4, 32768, {"with_pow": per_col(1), "tiled": per_col(1)}),
    "particles": (
        8192,
        4096,
        dict.fromkeys(
            ["array_of_structs", "struct_of_arrays"], lambda rows, cols: (cols, rows // 16)
        ),
    ),
    "polynomial": (2048, 4096, {}),
    "row_sum": (
        16384,
        1024,
        dict.fromkeys(["thread_0_reads_all", "thread_0_finishes", "tree"], per_row(256)),
    ),
    "scan": (2048, 4096, {}),
    "softmax": (8192, 1024, {"thread_each": per_row(1), "workgroup_each": per_row(256)}),
    "sparse": (32768, 512, {"thread_each": per_row(1), "warp_each": per_row(32)}),
    "tile_products": (4096, 4096, {}),
    "transpose": (4096, 4096, {}),
}
_FRESH = {
    "bit_count": (4096, 4096, {}),
    "block_sort": (1024, 4096, {}),
    "compact": (4096, 4096, {}),
    "darts": (512, 4096, {}),
    "distances": (2048, 2048, {}),
    "fourier": (1024, 4096, {}),
    "life": (4096, 4096, {"row_each": per_row(1)}),
    "nearest": (
        4096,
        4096,
        dict.fromkeys(["with_roots", "with_vectors"], lambda rows, cols: (cols, rows // 4)),
    ),
    "running_total": (16384, 1024, dict.fromkeys(["along_rows", "down_columns"], per_row(1))),
    "saxpy": (4096, 4096, dict.fromkeys(["piece_each", "grid_stride"], lambda *_: 65536)),
    "search": (1024, 4096, {}),
    "shrink": (
        8192,
        4096,
        {
            "square_each": lambda rows, cols: (cols // 8, rows // 8),
            "column_each": lambda rows, cols: (cols, rows // 8),
        },
    ),
}
IDEAS = _FIRST | _FRESH
SETS = {"fitted": sorted(_FIRST)[::2], "held out": sorted(_FIRST)[1::2], "fresh": sorted(_FRESH)}

_DECLARATIONS = {
    "x": "var<storage, read> x: array<f32>;",
    "w": "var<storage, read> w: array<f32>;",
    "ids": "var<storage, read> ids: array<u32>;",
    "starts": "var<storage, read> starts: array<u32>;",
    "y": "var<storage, read_write> y: array<f32>;",
    "counts": "var<storage, read_write> counts: array<atomic<u32>>;",
    "p": "var<uniform> p: Sizes; struct Sizes { rows: u32, cols: u32 }",
}


@cache
def source(idea):
    """An idea's file, with the bindings that it names declared after it."""
    text = (FOLDER / "kernels" / f"{idea}.wgsl").read_text(encoding="utf-8")
    names = [name for name in _DECLARATIONS if re.search(rf"\b{name}[.\[]", text)]
    return text + "".join(
        f"@group(0) @binding({at}) {_DECLARATIONS[name]}\n" for at, name in enumerate(names)
    )


def versions(idea):
    rendered = gl.Kernel(source(idea)).source
    return re.findall(r"@workgroup_size\(.*\)\s+fn (\w+)", rendered)


@cache
def _noise(kind):
    random = np.random.default_rng(0)
    if kind == "ids":
        return random.integers(0, 2**32, 2**25, np.uint32)
    return np.resize(random.standard_normal(1_000_003, np.float32), 2**25)


def _tensor(name, rows, cols):
    if name == "counts":
        return gl.zeros(65536, dtype="uint32")
    if name == "starts":
        lengths = np.random.default_rng(0).integers(0, cols, rows)
        return gl.tensor(np.concatenate([[0], lengths.cumsum()]).astype(np.uint32))
    if name == "y":
        return gl.zeros(rows * cols)
    return gl.tensor(_noise("ids" if name == "ids" else "floats")[: rows * cols])


def launches(idea, sizes=None):
    """For each version of an idea, a function that launches it."""
    rows, cols = sizes or IDEAS[idea][:2]
    tensors = {}

    def launcher(version):
        kernel = gl.Kernel(source(idea), entry_point=version)
        names = [buffer.name for buffer in kernel.compile().interface.buffers]
        tensors.update({name: _tensor(name, rows, cols) for name in names if name not in tensors})
        given = {name: tensors[name] for name in names}
        threads = IDEAS[idea][2].get(version, each)(rows, cols)
        return lambda: kernel(**given, rows=rows, cols=cols, threads=threads)

    return {version: launcher(version) for version in versions(idea)}


class Score(NamedTuple):
    idea: str
    version: str
    measured: float
    estimated: float

    @property
    def error(self):
        return max(self.measured / self.estimated, self.estimated / self.measured)


@cache
def scores(gpu, name):
    """Those of one of the `SETS`, as far as it has been timed on this card."""
    measured = json.loads((FOLDER / f"{gpu}.json").read_text(encoding="utf-8"))["seconds"]
    return [
        Score(idea, version, measured[idea][version], gl.estimate(launch, gpu).seconds)
        for idea in SETS[name]
        if idea in measured
        for version, launch in launches(idea).items()
    ]


def pairs(scores):
    """Each two versions of one idea of which the first was measured at least twice as fast."""
    return [
        (a, b) for a in scores for b in scores if a.idea == b.idea and 2 * a.measured <= b.measured
    ]
