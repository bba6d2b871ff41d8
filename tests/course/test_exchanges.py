"""The measures of cooperation, on kernels whose figures can be worked out by hand."""

import pytest

import gpulab as gl
from gpulab.course.judging import exchanges

KERNEL = """
@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
var<workgroup> tile: array<u32, 16>;
var<workgroup> pairs: array<vec2u, 16>;
var<workgroup> cell: atomic<u32>;
@compute @workgroup_size(16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
    var sum = x[id.x];
    tile[t] = sum;
    if (t == 0u) { atomicStore(&cell, 0u); }
    workgroupBarrier();
    BODY
    y[id.x] = sum;
}
"""
TREE = """for (var gap = 8u; gap > 0u; gap /= 2u) {
    if (t < gap) { tile[t] += tile[t + gap]; }
    workgroupBarrier();
}"""
ALONE = "for (var j = 0u; t == 0u && j < 16u; j++) { sum += tile[j]; }"


def traced(body):
    """Three workgroups of 16."""
    kernel = gl.Kernel(KERNEL.replace("BODY", body))
    x, y = gl.zeros(48, "uint32"), gl.zeros(48, "uint32")
    report = gl.check(lambda: kernel(x, y, threads=48), trace=True)
    assert report.ok
    return report.launches[0]


@pytest.mark.parametrize(
    ("body", "reads", "barriers", "fan_in"),
    [
        ("", 0, 0, 1),
        ("sum = tile[t];", 0, 0, 1),
        ("sum = tile[15u - t];", 16, 1, 1),
        ("sum = tile[3];", 15, 1, 1),
        ("pairs[t] = vec2u(t); workgroupBarrier(); let pair = pairs[t ^ 1u];", 32, 1, 1),
        ("tile[t ^ 1u] = 1u; workgroupBarrier(); sum = tile[t ^ 1u];", 0, 0, 1),
        (TREE, 15, 4, 4),
        (ALONE, 15, 1, 15),
    ],
)
def test_only_what_passes_between_threads_counts(body, reads, barriers, fan_in):
    launch = traced(body)
    assert exchanges.tile_reads(launch) == 3 * reads
    assert exchanges.useful_barriers(launch) == 3 * barriers
    assert exchanges.fan_in(launch) == fan_in / 16


def test_atomics_on_one_cell_are_gathered_there():
    assert exchanges.fan_in(traced("if (t < 12u) { atomicAdd(&cell, sum); }")) == 12 / 16


def test_only_the_same_workgroup_can_fetch_again():
    assert exchanges.refetched(traced("sum += x[id.x ^ 1u];")) == 0.5
    assert exchanges.refetched(traced("sum += x[(id.x + 16u) % 48u];")) == 0


def test_the_busiest_thread_is_set_against_its_workgroup():
    assert exchanges.busiest_reader(traced(ALONE), "workgroup") == 1
    assert exchanges.busiest_reader(traced(TREE), "workgroup") == 8 / 16
    fetching = traced(ALONE.replace("tile", "x"))
    assert exchanges.busiest_reader(fetching, "storage") == 17 / 32
