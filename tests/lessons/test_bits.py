"""Lesson 20's kernels, its sweep, and the references of its exercises."""

import copy

import numpy as np
import pytest
from lesson_kit import assert_clean_and_right

import gpulab as gl
from gpulab import course
from gpulab.course.display import verdict_html
from gpulab.lessons import bits as lesson
from gpulab.runtime.kernel import builtin


def packed(levels, bits):
    """By way of NumPy's single bits, so that no shift is shared with the kernel."""
    fields = np.unpackbits(levels.astype("i1").view("u1")[..., None], -1, bits, "little")
    return np.packbits(fields.reshape(len(levels), -1), -1, "little").view("u4")


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize(("rows", "cols", "group"), [(1, 32, 32), (7, 1120, 32), (5, 384, 128)])
def test_the_packed_product(rng, bits, rows, cols, group):
    levels = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (rows, cols))
    scales = rng.random((rows, cols // group), np.float32) / 2**bits
    x = rng.standard_normal(cols, np.float32)
    given = [gl.tensor(each) for each in (packed(levels, bits), scales, x)]
    want = levels * scales.repeat(group, axis=1) @ x
    assert_clean_and_right(lambda: lesson._matvec(*given, bits, group), want)


@pytest.mark.parametrize(("rows", "cols"), [(1, 4), (7, 524)])
def test_the_product_in_floats(rng, rows, cols):
    w, x = rng.standard_normal((rows, cols), np.float32), rng.standard_normal(cols, np.float32)
    kernel, sizes = builtin("lessons/matvec_floats"), {"rows": rows, "cols": cols}
    given, grid = (gl.tensor(w), gl.tensor(x)), (rows + 3) // 4
    assert_clean_and_right(lambda: kernel(*given, gl.empty(rows), **sizes, workgroups=grid), w @ x)


def test_the_sweep_is_right_at_every_width():
    swept = lesson.quantised_matvec(quick=True)
    assert [(row.config["bits"], row.status) for row in swept.rows] == [
        (n, "ok") for n in (2, 4, 8)
    ]


def test_the_exercises_round_to_bfloat16_as_pytorch_does():
    torch = pytest.importorskip("torch")
    case = course.find("to_bfloat16").cases()[-1]
    x, words = case.inputs["x"], case.expected["packed"]
    want = torch.from_numpy(x).bfloat16()
    np.testing.assert_array_equal(words.view("i2")[: x.size], want.view(torch.int16).numpy())
    widened = course.find("from_bfloat16").reference(words, x.size)
    np.testing.assert_array_equal(widened, want.float().numpy())


@pytest.mark.parametrize("bits", [4, 8])
def test_the_exercises_take_the_lessons_layout(rng, bits):
    levels, scales = rng.integers(-7, 8, (3, 96)), rng.random((3, 3), np.float32)
    x = rng.standard_normal(96, np.float32)
    given = [gl.tensor(each) for each in (packed(levels, bits), scales, x)]
    y = course.find(f"int{bits}_matvec").kernel()(*given, gl.empty(3), rows=3, cols=96)
    np.testing.assert_allclose(y.numpy(), levels * scales.repeat(32, axis=1) @ x, atol=1e-4)


def test_the_examples_in_the_table_of_operators():
    kernel = gl.Kernel("""
    @group(0) @binding(0) var<storage, read_write> y: array<u32, 6>;
    @compute @workgroup_size(1) fn main() {
        y = array(0x12345678u, 0x12345678u, 0x12345678u, 0x1200u, bitcast<u32>(1.0f), 0xfu);
        y[0] <<= 16u; y[1] >>= 16u; y[2] &= 0xffu; y[3] |= 0x34u;
        y[5] = u32(extractBits(i32(y[5]), 0u, 4u));
    }""")
    got = kernel(gl.zeros(6, dtype="uint32"), threads=1).numpy()
    assert got.tolist() == [0x56780000, 0x1234, 0x78, 0x1234, 0x3F800000, 2**32 - 1]


def test_a_verdict_shows_packed_words_in_hex():
    exercise = course.find("to_bfloat16")
    verdict = exercise.judge(
        exercise.solution.replace("packed[id.x] = word", "packed[id.x] = 255u")
    )
    want = verdict.mismatch.expected
    assert f"should be 0x{want[0]:08x} but is 0x000000ff" in verdict.reasons[0]
    assert f"0x{want[-1]:08x}" in verdict_html(verdict)
    with pytest.raises(gl.Error, match="in_hex= names x, which is not a buffer of u32"):
        mistaken = copy.copy(exercise)
        mistaken.in_hex = ["x"]
        mistaken.validate()
