"""Tensors and structured arrays as a kernel's buffers."""

import numpy as np
import pytest

import gpulab as gl

pytestmark = pytest.mark.filterwarnings("error")

PARTICLE = [("id", "i8"), ("position", "f8", 3), ("spin", [("axes", "f4", (2, 3))]), ("mass", "f4")]
MOVE = "x[i].position[2] += x[i].mass + x[i].spin.axes[1][0]; x[i].id += 1;"
SPIN = "struct Spin { axes: mat2x3f }"


def kernel(element, body="", declarations=""):
    return gl.Kernel(f"""{declarations}
    @group(0) @binding(0) var<storage, read_write> x: array<{element}>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {{
        let i = id.x; x[i] = x[i]; {body}
    }}""")


def particles(shape, rng):
    values = np.zeros(shape, PARTICLE)
    for column in values["id"], values["position"], values["spin"]["axes"], values["mass"]:
        column[...] = rng.integers(100, size=column.shape)
    return values


@pytest.mark.parametrize("shape", [(), (0,), (5,), (2, 3)], ids=str)
def test_records_take_each_kernels_layout(shape, rng):
    want = particles(shape, rng)
    records = gl.tensor(want)
    for members in (
        "id: i32, position: vec3f, spin: Spin, mass: f32",
        "mass: f32, position: array<f32, 3>, @align(64) id: u32, @size(48) spin: Spin",
    ):
        move = kernel("Particle", MOVE, f"{SPIN} struct Particle {{ {members} }}")
        assert move(records, threads=records.size) is records
        assert gl.check(lambda move=move: move(records, threads=records.size)).ok
        want["position"][..., 2] += 2 * (want["mass"] + want["spin"]["axes"][..., 1, 0])
        want["id"] += 2
        np.testing.assert_array_equal(records.numpy(), want, strict=True)


@pytest.mark.parametrize(
    ("element", "members", "words"),
    [
        ("f32", "a: f32", "holds f32, but these records have a, b"),
        ("Pair", "a: f32, c: i32", "with a, c, but these records have a, b"),
        ("Pair", "a: vec2f, b: i32", r"with a\[2\], b"),
        ("Pair", "a: f32, b: f32", "b as f32"),
        ("Pair", "a: f32, b: u32", "do not fit uint32"),
    ],
)
def test_records_that_do_not_fit_are_refused(element, members, words):
    records = gl.tensor(np.array([(1.5, -1)], [("a", "f4"), ("b", "i4")]))
    with pytest.raises(gl.Error, match=words):
        kernel(element, "", f"struct Pair {{ {members} }}")(records, threads=1)
    assert records.numpy().tolist() == [(1.5, -1)]


@pytest.mark.parametrize(
    ("element", "shape", "words"),
    [
        ("vec3f", (5, 3), "stride of 16 bytes.*12 bytes apart"),
        ("vec3f", (4, 3), "stride of 16"),
        ("vec3f", (15,), "stride of 16"),
        ("mat3x3f", (4, 3, 3), "stride of 48"),
        ("Ray", (4, 6), "stride of 32.*structured array"),
        ("Tagged", (4, 2), "mixes types"),
        ("vec3f", (3, 4), None),
        ("vec3f", (12,), None),
        ("mat3x3f", (2, 3, 4), None),
        ("vec2f", (4, 3), None),
    ],
)
def test_padding_that_a_tensor_lacks_is_a_warning(element, shape, words):
    structs = "struct Ray { start: vec3f, step: vec3f } struct Tagged { value: f32, tag: u32 }"
    for _ in range(2):  # A call that has been checked before warns too.
        if words is None:
            kernel(element, "", structs)(gl.zeros(shape), threads=1)
            continue
        with pytest.warns(UserWarning, match=words) as caught:
            kernel(element, "", structs)(gl.zeros(shape), threads=1)
        assert caught[0].filename == __file__


def test_an_output_that_is_a_copy_is_a_warning():
    c, fill = gl.zeros((2, 4, 3)), kernel("f32", "x[i] = 1.0;")
    fill(c[1], threads=1), fill(c[:, 1].clone(), threads=1)
    with pytest.warns(UserWarning, match=r"main, through x, .*c\[:, 1\] = ") as caught:
        fill(c[:, 1], threads=1)
    assert caught[0].filename == __file__ and c.sum().item() == 1


def test_records_are_no_numbers():
    records = gl.tensor(np.ones(1, [("a", "f4")]))
    for use in (records.__getitem__, gl.exp, gl.zeros(4).copy_, lambda _: records.sum()):
        with pytest.raises(gl.Error):
            use(records)
