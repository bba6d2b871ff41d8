from unittest import mock

import numpy as np
import pytest

import gpulab as gl
from gpulab.runtime import pipeline
from gpulab.runtime.device import Device

SCALE = """
struct Params { n: u32, factor: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size({{ wg }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < p.n) { y[id.x] = p.factor * x[id.x]; }
}
"""
OUT = "@group(0) @binding(0) var<storage, read_write> out: array<f32>;\n"


def single(body, declarations="", size="1", **config):
    """A kernel with one output."""
    source = f"{OUT}{declarations}\n@compute @workgroup_size({size}) fn main() {{ {body} }}"
    return gl.Kernel(source, **config)


@pytest.fixture
def scale():
    return gl.Kernel(SCALE, wg=64)


def test_arguments_by_position_or_name(scale, rng):
    values = rng.standard_normal(1001, np.float32)
    x, y = gl.tensor(values), gl.empty(1001)
    assert scale(x, y, n=1001, factor=2.0, threads=1001) is y
    np.testing.assert_array_equal(y, 2 * values)
    scale(y=y, x=x, p={"n": np.int64(1001), "factor": -0.0}, workgroups=[16, 1])
    np.testing.assert_array_equal(np.signbit(y.numpy()), ~np.signbit(values))
    assert "@workgroup_size(128)" in scale.with_config(wg=128).source
    assert scale.workgroup_size == (64, 1, 1)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"factor": ...}, TypeError, "factor .* has no value"),
        ({"y": ...}, TypeError, "missing y"),
        ({"facto": 1}, TypeError, "no buffer or uniform field called facto"),
        ({"n": 4.5}, TypeError, "n .* whole number"),
        ({"n": -1}, ValueError, "n=-1 does not fit"),
        ({"factor": "2"}, TypeError, "factor .* a number"),
        ({"x": lambda: gl.arange(4)}, TypeError, "x must hold float32 .* int32"),
        ({"x": lambda: np.ones(4)}, TypeError, "x must be a tensor"),
        ({"x": lambda: gl.ones(4, device="cpu")}, ValueError, r"\.to\("),
        ({"threads": ...}, TypeError, "exactly one"),
        ({"workgroups": 1}, TypeError, "exactly one"),
        ({"threads": 2.5}, TypeError, "whole number"),
        ({"threads": (1, 1, 1, 1)}, TypeError, "up to three"),
        ({"threads": -1}, ValueError, "0 or more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_launch_is_refused_and_loses_nothing(scale, change, error, words):
    x, y = gl.ones(4), gl.zeros(4)
    good = {"x": x, "y": y, "n": 4, "factor": 3.0, "threads": 4}
    scale(**good)  # Still waiting in the batch.
    bad = {k: v() if callable(v) else v for k, v in (good | change).items() if v is not ...}
    with pytest.raises(error, match=words) as caught:
        scale(**bad)
    assert isinstance(caught.value, gl.Error)
    assert y.tolist() == [3] * 4


def test_a_grid_past_the_limit_shows_the_2d_form(scale, baseline):
    with pytest.raises(gl.LimitError, match=r"65535.*workgroups=\(35000, 2\)"):
        scale(gl.ones(4), gl.ones(4), n=4, factor=1, workgroups=70000)


@pytest.mark.parametrize(
    ("source", "target"), [((1, 3), (3, 5)), ((3, 5), (1, 3)), ((0, 2), (2, 4))]
)
def test_views_of_one_tensor_as_input_and_output(scale, source, target):
    want = np.arange(15.0).reshape(5, 3)
    x = gl.tensor(want)
    scale(x[slice(*source)], x[slice(*target)], n=5, factor=-1, threads=5)
    want[slice(*target)].flat[:5] = -want[slice(*source)].flat[:5]
    np.testing.assert_array_equal(x, want)


def test_only_real_overlap_is_aliasing(scale):
    x = gl.ones(8)
    scale(x[:4], x[4:], n=4, factor=2, threads=4)
    with pytest.raises(ValueError, match="y is written, and overlaps x"):
        scale(x[:4], x[3:7], n=4, factor=2, threads=4)


def test_array_length_is_the_tensors_own():
    kernel = single("out[0] = f32(arrayLength(&out));")
    assert [kernel(gl.zeros(9)[start:], threads=1)[0].item() for start in (0, 2)] == [9, 7]


def test_empty_tensors_and_grids(scale):
    assert scale(gl.ones(0), gl.ones(0), n=0, factor=2, threads=0).shape == (0,)
    assert scale(gl.ones(0), gl.ones(3), n=0, factor=2, threads=3).tolist() == [1, 1, 1]


def test_uniform_layout():
    declarations = """
    alias Pair = vec2<i32>;
    struct Inner { a: f32, b: vec3f }
    struct P {
        flag: u32, v: vec3f, w: f32, pair: Pair, @align(32) @size(24) far: f32,
        m: mat2x3f, inner: Inner, list: array<vec4f, COUNT>, last: i32,
    }
    const COUNT = 2;
    @group(0) @binding(1) var<uniform> p: P;
    @group(2) @binding(0) var<uniform> alone: f32;
    """
    reads = "p.flag p.v.z p.w p.pair.y p.far p.m[1].z p.inner.b.y p.list[1].x p.last alone"
    body = "".join(f"out[{i}] = f32({read});" for i, read in enumerate(reads.split()))
    fields = {
        "flag": True,
        "v": (0, 0, 2),
        "w": 3,
        "pair": np.array([0, -4]),
        "far": 5,
        "m": [[0, 0, 0], [0, 0, 6]],
        "inner": {"a": 0, "b": (0, 7, 0)},
        "list": np.eye(2, 4, -1) * 8,
        "last": -9,
        "alone": 10,
    }
    kernel = single(body, declarations)
    assert kernel(gl.zeros(10), **fields, threads=1).tolist() == [1, 2, 3, -4, 5, 6, 7, 8, -9, 10]
    with pytest.raises(TypeError, match=r"inner \(Inner\) has no value"):
        kernel(gl.zeros(10), **{k: v for k, v in fields.items() if k != "inner"}, threads=1)
    with pytest.raises(ValueError, match=r"v .* takes 3 values, not 2"):
        kernel(gl.zeros(10), **fields | {"v": (1, 2)}, threads=1)


def test_overrides():
    declarations = "override wg: u32; @id(7) override gain = 1.5; override on: bool = false;"
    kernel = single(
        "out[0] = select(0.0, gain * f32(wg), on);", declarations, "wg, 2", wg=4, on=True
    )
    assert kernel.workgroup_size == (4, 2, 1)
    assert kernel(gl.zeros(1), threads=1).item() == 6
    assert kernel.with_config(gain=2)(gl.zeros(1), threads=1).item() == 8
    with pytest.raises(TypeError, match="override wg has no value"):
        single("out[0] = f32(wg);", declarations).compile()
    with pytest.raises(gl.LimitError, match="threads per workgroup"):
        kernel.with_config(wg=4096).compile()


@pytest.mark.parametrize(
    ("declarations", "size", "want"),
    [
        ("", "-7 / 2 + 8", (5, 1, 1)),
        ("const A = 0x10u; const B: u32 = A / 3u;", "B, (A >> 3u) + 1u,", (5, 3, 1)),
        ("const S = vec2<u32>(8, 4); /* const S = /* 1 */ 2; */", "S.x, max(S[1], 2u)", (8, 4, 1)),
        (
            "const lambda = 7.0f;",
            "u32(ceil(lambda / 2)), select(1u, 2u, !(lambda < 1) && true)",
            (4, 2, 1),
        ),
    ],
)
def test_constant_expressions(declarations, size, want):
    assert single("", declarations, size).workgroup_size == want


@pytest.mark.parametrize(
    ("declaration", "needed"),
    [
        ("array<f32, 4097>", 16400),
        ("array<array<vec3f, 1 << 5>, N + 1>", 33 * 32 * 16),
        ("array<Cell, 1025>", 1025 * 16),
    ],
)
def test_workgroup_memory_is_checked_before_the_driver_sees_it(declaration, needed, baseline):
    declarations = f"""
    const N = 32; struct Cell {{ a: atomic<u32>, b: vec2f }}
    var<workgroup> big: {declaration};
    fn touch() {{ let cell = &big[0]; }}
    """
    assert single("out[0] = 1.0;", declarations).compile().interface.workgroup_bytes == 0
    with pytest.raises(gl.LimitError, match=f"{needed} bytes of workgroup memory.*16384"):
        single("touch();", declarations).compile()


def test_keywords_that_could_mean_two_things():
    with pytest.raises(ValueError, match="both a template value and an override"):
        single("", "override wg = {{ wg }};", wg=1)
    with pytest.raises(TypeError, match="no template value or override called tile"):
        gl.Kernel(SCALE, wg=1, tile=2)
    clash = gl.Kernel(SCALE.replace("factor", "threads"), wg=1)
    with pytest.raises(TypeError, match="threads could mean the grid or a field of p"):
        clash(gl.ones(1), gl.ones(1), n=1, threads=1)
    assert clash(gl.ones(1), gl.ones(1), p={"n": 1, "threads": 5}, threads=1).item() == 5
    with pytest.raises(TypeError, match="got p, and also its n"):
        clash(gl.ones(1), gl.ones(1), p={"n": 1, "threads": 5}, n=2, threads=1)


def test_entry_points_unused_bindings_and_several_outputs():
    source = f"""{OUT}
    @group(0) @binding(1) var<storage, read_write> other: array<f32>;
    @compute @workgroup_size(1) fn one() {{ out[0] = 1.0; }}
    @workgroup_size(1) @compute fn two() {{ out[0] = 2.0; other[0] = 3.0; }}
    """
    a, b = gl.zeros(1), gl.zeros(1)
    assert gl.Kernel(source, entry_point="one")(a, threads=1).item() == 1
    assert [t.item() for t in gl.Kernel(source, entry_point="one")(a, b, threads=1)] == [1, 0]
    assert [t.item() for t in gl.Kernel(source, entry_point="two")(a, b, threads=1)] == [2, 3]
    with pytest.raises(ValueError, match="choose from one, two"):
        gl.Kernel(source)(a, threads=1)


def test_enable_subgroups_is_accepted():
    if "subgroup" not in gl.device().features:
        pytest.skip("this adapter has no subgroups")
    kernel = gl.Kernel("enable subgroups;\n" + single("out[0] = subgroupAdd(2.0);").source)
    assert kernel(gl.zeros(1), threads=1).item() == 2


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("let a = nothing;", "nothing"),
        ("let a = 1 +;", "expected"),
        ("let a = 1 // unfinished", "`;` at the end of this line"),
        ("var u = 1u; out[0] = out[0] * u;", "u32.*f32.*never converts"),
        ("let a = 1; a = 2;", "immutable|assign"),
        ("let a = {{ missing }};", "'missing' is undefined"),
        ("let a = {{ 1 + }};", "template is malformed"),
        ("# a Python comment", "comments start with //"),
        ("let a\u00a0= 1;", "no-break space"),
        ("let a = 2 \u2212 1;", "minus sign"),
    ],
)
def test_errors_point_at_the_authors_line(mistake, words):
    lines = [OUT.strip(), "#for i in range(5)", "const c{{ i }} = 1; // “fine”", "#endfor", ""]
    lines += ["@compute @workgroup_size(1)", "fn main() {", "#if true", mistake, "#endif", "}"]
    with pytest.raises(gl.ShaderError, match=words) as caught:
        gl.Kernel("\n".join(lines), scalar="f32")(gl.zeros(1), threads=1)
    assert caught.value.line == 9
    assert mistake in str(caught.value)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_files_as_editors_save_them(encoding, newline, tmp_path):
    path = tmp_path / "échelle 1.wgsl"
    path.write_bytes(("// é" + SCALE).replace("\n", newline).encode(encoding))
    assert gl.Kernel.from_file(path, wg=8).source == gl.Kernel("// é" + SCALE, wg=8).source
    path.write_bytes(SCALE.replace("p.n", "p.m").replace("\n", newline).encode(encoding))
    with pytest.raises(gl.ShaderError) as caught:
        gl.Kernel.from_file(path, wg=8).compile()
    assert caught.value.line == 9


def test_a_missing_file_and_an_empty_source(tmp_path):
    with pytest.raises(gl.Error, match="Cannot read"):
        gl.Kernel.from_file(tmp_path / "absent.wgsl")
    with pytest.raises(gl.ShaderError, match="no entry point"):
        gl.Kernel("").compile()


def test_the_cache_is_keyed_on_source_and_bounded(monkeypatch):
    monkeypatch.setattr(pipeline, "CACHE_CAPACITY", 3)
    out = gl.tensor([0.0])
    gl.clear_cache()
    for value in (1, 2, 1, 2):  # One name, two sources.
        assert single(f"out[0] = {value}.0;")(out, threads=1).item() == value
    assert gl.cache_info() == (2, 2, 2)
    for value in range(3, 9):
        single(f"out[0] += {value}.0;")(out, threads=1)
    assert (gl.cache_info().size, out.item()) == (3, 2 + sum(range(3, 9)))


def test_a_limit_lowered_before_the_device_opens_can_be_raised_again():
    fresh = Device(gl.device()._adapter)
    with mock.patch.dict(fresh.limits, {"max-storage-buffer-binding-size": 4096}):
        gl.ones(1, device=fresh)
    assert gl.ones(5000, device=fresh).sum().item() == 5000
