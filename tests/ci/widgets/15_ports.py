# ruff: noqa: F821
import re
from html import unescape

SPELLINGS = {
    "wgsl": ("const TILE = {}u", "var<workgroup>", "workgroupBarrier"),
    "cuda": ("#define TILE {}", "__shared__", "__syncthreads"),
    "opencl": ("#define TILE {}", "__local", "CLK_LOCAL_MEM_FENCE"),
    "metal": ("#define TILE {}", "threadgroup float", "threadgroup_barrier"),
}

plots = set()
for tile in timings.space["tile"]:
    compare.controls["tile"].value = tile
    for dialect, (size, memory, barrier) in SPELLINGS.items():
        compare.controls["left"].value = compare.controls["right"].value = dialect
        shown = unescape(re.sub(r"<[^>]*>", "", compare.html))
        assert shown.count(size.format(tile)) == 2
        assert f"{1024 // tile} × {1024 // tile} workgroups" in shown
        assert shown.count(memory) == shown.count(barrier) == 4
        assert f"{2 * 4 * tile**2:,} bytes" in shown

    plots.update(re.findall(r'<img alt="(?:timing|recorded)"[^>]*>', compare.html))

# The ring moves on both plots, except to a tile that this device does not allow.
assert len(plots) >= 2 * len(timings.space["tile"]) - 1
assert {row.config["backend"] for row in timings.rows if row.timing} == set(ports.backends())

compare.controls["left"].value, compare.controls["right"].value = "cuda", "opencl"
marked = [line for line in compare.html.split("<pre") if "rgba(230,159,0" in line]
assert sum("barrier" in line or "__syncthreads" in line for line in marked) == 4
assert not any("sum" in line for line in marked)

assert not softmax_rows.is_solution
across = Across(softmax_rows)
for dialect, (_, memory, _) in SPELLINGS.items():
    across.controls["right"].value = dialect
    assert memory in unescape(re.sub(r"<[^>]*>", "", across.html))

# What the prose says of the recordings.
speed = {row.config["kernel"]: 1 / row.timing.median for row in gl.load_sweep("tensor_cores").rows}
assert 2.5 < speed["cuda tiled"] / speed["wgpu tiled"] < 3.5
assert 0.75 < speed["wgpu fastest"] / speed["cuBLAS float32"] < 1
assert speed["WMMA float16"] > 3 * speed["cuBLAS float32"]
assert 3.5 < speed["cuBLAS float16"] / speed["WMMA float16"] < 4.5
