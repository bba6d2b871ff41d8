"""What a translation looks like, and what is refused. ci/test_ports_translated.py runs them."""

import re
from html import unescape

import numpy as np
import pytest
from checker_kit import kernel, needs
from ports_cases import PARTICLES, moved_particles, particles

import gpulab as gl
from gpulab import course, ports
from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError, ShaderError
from gpulab.lessons.linked import Across, linked_rows

DIALECTS = ["cuda", "opencl", "metal"]
SCALE = """// Scales each element.
struct Params { n: u32, factor: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;  // The result.
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(64)
fn scale(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    // One thread, one element.
    if (i < p.n) { y[i] = p.factor * x[i]; }
}
"""


def cuda(body, declarations="", size=64, types=("f32", "f32")):
    return ports.source(kernel(body, declarations, size, types), "cuda")


def test_a_plain_kernel_reads_as_a_person_would_write_it():
    assert ports.source(gl.Kernel(SCALE), "cuda").split("\n") == [
        "// Scales each element.",
        "",
        "struct Params { unsigned n; float factor; };",
        "",
        "// Launch it with 64 threads in each block.",
        'extern "C" __global__ void __launch_bounds__(64) scale(',
        "    const float* x,",
        "    float* y,  // The result.",
        "    const Params p",
        ") {",
        "    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;",
        "    // One thread, one element.",
        "    if (i < p.n) { y[i] = p.factor * x[i]; }",
        "}",
        "",
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_comment_is_kept(dialect):
    needs("shader-f16")
    text = ports.source(gl.Kernel(PARTICLES), dialect)
    comments = ["// Moves each particle", "return; }  // The guard.", "// drift further."]
    assert [comment for comment in comments if comment not in text] == []


@pytest.mark.parametrize(
    ("expression", "written"),
    [
        ("i / 4u", "i / 4u"),
        ("i / t", "divide(i, t)"),
        ("i % (t + 1u)", "i % (t + 1u)"),
        ("i << g", "i << (g & 31u)"),
        ("u32(i32(t) - 2)", "(unsigned)((int)t - 2)"),
        ("u32((i32(i) - 2) / 3)", "(unsigned)((int)(i - 2u) / 3)"),
        ("u32(max(i32(i), 0) + 2)", "(unsigned)wrapping_add(max((int)i, 0), 2)"),
        ("select(1u, 2u, i > t)", "i > t ? 2u : 1u"),
    ],
)
def test_a_helper_is_used_only_where_c_could_differ(expression, written):
    text = cuda(f"y[i] = {expression};", types=("u32", "u32"))
    assert f"y[i] = {written};" in text
    assert text.count("__device__") == ("divide" in written or "wrapping" in written)


BARRIER = "workgroupBarrier();"
FILL = "fn fill(t: u32) -> f32 { s[t] = 1.0; workgroupBarrier(); return s[0]; }"
PEEK = "fn peek(k: ptr<function, u32>) -> f32 { s[*k] = 1.0; workgroupBarrier(); return s[0]; }"


@pytest.mark.parametrize(
    ("stores", "needs_zeros"),
    [
        ("s[t] = x[i];", False),
        ("let k = 63u - t; s[k] = x[i];", False),
        ("if (i < 9u) { s[t] = x[i]; } else { s[t] = 0.0; }", False),
        ("if (t < 8u) { for (var k = t; k < 64u; k += 8u) { s[k] = 1.0; } }", False),
        ("y[i] = fill(t);  workgroupBarrier(); s[t] = 2.0;", False),
        ("var k = t; y[i] = peek(&k); s[t] = 2.0;", True),
        ("", True),
        ("s[t] += 1.0;", True),
        ("s[t] = s[t] + 1.0;", True),
        ("s[t / 2u] = 1.0;", True),
        ("s[i] = 1.0;", True),
        ("if (i < 9u) { s[t] = x[i]; }", True),
        ("if (x[i] > 0.0) { s[t] = 1.0; } else { s[63u - t] = 0.0; }", True),
        ("for (var k = 0u; k < g; k++) { s[t] = 1.0; }", True),
        ("for (var k = t; k < 64u; k += 64u) { if (i > 9u) { break; } s[k] = 1.0; }", True),
        ("for (var k = t; k < 64u; k += 64u) { k /= 2u; s[k] = 1.0; }", True),
        ("var k = t; k /= 2u; s[k] = 1.0;", True),
        ("y[i] = fill(t / 2u); s[t] = 2.0;", True),
        ("let p = &s[t]; y[i] = *p; s[t] = 2.0;", True),
        ("if (t < 9u) { s[t] = 1.0; y[i] = s[t + 9u]; } workgroupBarrier(); s[t] = 2.0;", True),
    ],
)
def test_workgroup_memory_is_zeroed_unless_it_is_filled_first(stores, needs_zeros):
    text = cuda(
        f"{stores} {BARRIER} y[i] = s[63u - t];", f"var<workgroup> s: array<f32, 64>; {FILL} {PEEK}"
    )
    assert ("WGSL zeroes" in text) == needs_zeros


@pytest.mark.parametrize(("column", "needs_zeros"), [("t / 8u", False), ("t / 8u + 1u", True)])
def test_padding_needs_zeros_only_if_it_is_read(column, needs_zeros):
    body = f"s[t / 8u][t % 8u] = x[i]; {BARRIER} y[i] = s[t % 8u][{column}];"
    assert (
        "WGSL zeroes" in cuda(body, "var<workgroup> s: array<array<f32, 9>, 8>;")
    ) == needs_zeros


def test_what_a_dialect_cannot_express_is_an_error_with_its_line():
    needs("subgroup")
    some_lanes = kernel("if (t < 9u) {\n y[i] = subgroupAdd(x[i]);\n}")
    assert "__activemask()" in ports.source(some_lanes, "cuda")
    assert "simd_sum(x[i])" in ports.source(some_lanes, "metal")
    with pytest.raises(ShaderError, match=r"cannot be written in OpenCL.*subgroupAdd") as raised:
        ports.source(some_lanes, "opencl")
    assert raised.value.line == 3


def test_options_reconfigure_a_kernel():
    templated = gl.Kernel(SCALE.replace("size(64)", "size({{ size }})"), size=64)
    assert "__launch_bounds__(96)" in ports.source(templated, "cuda", size=96)


def test_run_gives_new_arrays_of_each_outputs_type():
    needs("shader-f16")
    arrays, fields = particles()
    results = ports.run(gl.Kernel(PARTICLES), *arrays, **fields, threads=37)
    for got, want in zip(results, moved_particles(*arrays, **fields), strict=True):
        assert got.dtype == want.dtype
        np.testing.assert_allclose(got, want, 1e-3, 1e-3)
    for given, original in zip(arrays, particles()[0], strict=True):
        np.testing.assert_array_equal(given, original)


def test_bad_calls_name_their_cause():
    x = np.ones(2**20 + 1, np.float32)
    with pytest.raises(ArgumentTypeError, match=r"gl\.Kernel\(text\)"):
        ports.source(SCALE, "cuda")
    with pytest.raises(ArgumentTypeError, match=r"takes a gl\.Kernel"):
        ports.pytorch("matmul")
    with pytest.raises(gl.Error, match="factor"):
        ports.run(gl.Kernel(SCALE), x[:4], x[4:8], n=4, threads=4)
    with pytest.raises(LimitError, match="smaller arrays"):
        ports.standalone(gl.Kernel(SCALE), x, 0 * x, n=4, factor=2.0, threads=4)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_linked_rows_hold_every_line_once_beside_its_own(dialect):
    answer = course.find("softmax_rows").kernel()
    _, left, right = zip(*(rows := linked_rows(answer, "wgsl", dialect)), strict=True)
    written, translated = (ports.source(answer, each).split("\n") for each in ("wgsl", dialect))
    assert sorted(line for lines in left for line in lines) == sorted(filter(str.strip, written))
    assert [line for lines in right for line in lines] == [*filter(None, translated)]
    beside = [theirs for _, ours, theirs in rows if "let peak" in "".join(ours)]
    assert [[line.split()[2] for line in lines] for lines in beside] == [["peak"]]


def test_a_stand_in_runs_but_is_never_shown():
    stand_in = course.find("to_celsius").kernel().as_stand_in()
    np.testing.assert_allclose(ports.run(stand_in, [212.0], [0.0], n=1), [100], rtol=1e-6)
    pages = [unescape(re.sub("<[^>]*>", "", Across(stand_in).html))]
    for shown in [*pages, *(ports.source(stand_in, each) for each in [*DIALECTS, "wgsl"])]:
        assert "stands in for your to_celsius" in shown and "32.0" not in shown
    for write in (ports.pytorch, ports.standalone):
        with pytest.raises(ArgumentError, match="stands in"):
            write(stand_in)
