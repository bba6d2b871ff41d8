import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices
from op_checks import check_op, launches

import gpulab as gl

places = pytest.mark.parametrize("place", ["gpu", "cpu"])
shapes = array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=8)


@places
@settings(max_examples=80)
@given(shapes, st.data())
def test_reading_and_writing_slices(place, shape, data):
    key, rng = data.draw(basic_indices(shape, allow_newaxis=True)), np.random.default_rng(0)
    check_op(lambda x: x[key], lambda x: x[key], [shape], rng, place)

    want = np.array(rng.standard_normal(shape, np.float32))
    x, values = gl.tensor(want, device=place), rng.standard_normal(want[key].shape[-1:])
    x[key], want[key] = gl.tensor(values, device=place), values
    np.testing.assert_array_equal(x, want)


@places
@given(shapes, st.randoms())
def test_any_permutation(place, shape, random):
    axes = random.sample(range(len(shape)), len(shape))

    def permute(x):
        return x.transpose(axes)

    check_op(permute, permute, [shape], np.random.default_rng(0), place)


@pytest.mark.parametrize("shape", [(1, 33, 65), (3, 8, 100), (2, 64, 64), (3, 36, 100)], ids=str)
def test_the_tiled_transpose(shape, rng):
    values = rng.integers(2**31, size=shape)
    x = gl.tensor(values)
    assert launches(lambda: x.transpose(0, 2, 1)) in (["index/transpose"], ["index/transpose4"])
    np.testing.assert_array_equal(x.transpose(0, 2, 1), values.mT)
    np.testing.assert_array_equal(x[0].T, values[0].T)


@pytest.mark.parametrize(
    ("shape", "key"),
    [
        ((5,), [4, -1, 0, 4]),
        ((5, 3), np.array([[1, 1], [0, 1]])),
        ((5, 2, 4), []),
        ((3, 4, 5), (slice(1, None), np.array([[3, 0, 3]]))),
        ((3, 4), (..., [1, 1])),
    ],
    ids=str,
)
def test_gather_adds_repeated_gradients(shape, key, place, rng):
    check_op(lambda x: x[key], lambda x: x[key], [shape], rng, place)


@pytest.mark.parametrize("count", [1, 16, 17, 300, 4099])
def test_a_gradient_of_skewed_indices_has_the_same_bits_each_time(count, rng):
    indices = rng.zipf(1.5, count) % 74 - 37
    upstream, want = rng.standard_normal((count, 3), np.float32), np.zeros((37, 3))
    np.add.at(want, indices, upstream)
    tables = [gl.zeros((37, 3), requires_grad=True) for _ in range(2)]
    for table in tables:
        table[gl.tensor(indices) + 0].backward(gl.tensor(upstream))
    np.testing.assert_allclose(tables[0].grad, want, atol=1e-4)
    np.testing.assert_array_equal(tables[0].grad, tables[1].grad)


@pytest.mark.parametrize("runs", [[200], [32, 32, 1], [31, 66, 31], [1, 63, 0, 33]], ids=str)
def test_runs_of_one_index_that_end_at_and_beside_a_chunk(runs, rng):
    indices = rng.permutation(np.repeat(range(len(runs)), runs))
    check_op(lambda x: x[indices], lambda x: x[indices], [(4, 3)], rng)


def test_indices_may_change_before_backward(place):
    table, indices = gl.zeros(3, device=place, requires_grad=True), gl.tensor([2, 2], device=place)
    picked = table[indices]
    indices.copy_([0, 1])
    picked.sum().backward()
    assert table.grad.tolist() == [0, 0, 2]


def test_indices_are_read_as_they_are_now(place):
    table, indices = gl.arange(10, device=place) * 10, gl.tensor([1, 2, 3], "uint32", place)
    assert table[indices[1:]].tolist() == [20, 30]
    indices += 5
    assert table[indices].tolist() == [60, 70, 80]
    assert table[table.argmax()].item() == 90
    with pytest.raises(IndexError, match="Index 11"):
        table[indices + 5]


@pytest.mark.parametrize(
    ("key", "error", "words"),
    [
        (3, IndexError, "Index 3 is out of range for axis 0 of size 3"),
        ((0, -5), IndexError, "Index -5 .* axis 1"),
        (2**70, IndexError, "out of range"),
        ([0, 3], IndexError, "Index 3"),
        ((0, 0, 0), IndexError, "Too many"),
        (1.5, TypeError, "whole numbers"),
        ([0.5], TypeError, "whole numbers"),
        ([True, False, True], TypeError, "gl.where"),
        (([0], [1]), TypeError, "two steps"),
        (slice(None, None, 0), ValueError, "step"),
    ],
    ids=str,
)
def test_bad_keys(key, error, words):
    with pytest.raises(error, match=words) as caught:
        gl.ones((3, 4))[key]
    assert isinstance(caught.value, gl.Error)


def test_ragged_and_huge_indices_are_refused(place):
    x = gl.zeros(4, device=place)
    with pytest.raises(gl.Error, match="ragged"):
        x[[[0], [0, 1]]]
    with pytest.raises(IndexError, match=str(2**64 - 1)):
        x[np.array([2**64 - 1], np.uint64)]


def test_any_part_of_a_mask_is_a_mask(place):
    mask = gl.tensor(np.eye(3), device=place) > 0
    for key in (np.s_[:2], [2, 0], np.s_[:, [2, 0]]):
        want = np.eye(3, dtype=bool)[key]
        assert (mask[key] - 2).tolist() == (want - 2).tolist()
        assert (~mask[key]).tolist() == (~want).tolist()


def test_gathering_columns_holds_two_copies_at_most():
    x = gl.randn((256, 64), seed=0, requires_grad=True)
    before = gl.memory_info(reset_peak=True).allocated
    x[:, list(range(64))]
    assert gl.memory_info().peak - before < 2.1 * x.nbytes


def test_a_mask_is_not_mistaken_for_indices():
    x = gl.randn((3, 4), seed=0)
    with pytest.raises(TypeError, match=r"gl\.where"):
        x[(x > 0)[0]]


@pytest.mark.parametrize(
    ("shapes", "axis"),
    [([(2, 3), (0, 3), (5, 3)], 0), ([(3, 4), (3, 8)], -1), ([(2, 1, 3)] * 3, 1)],
)
def test_concatenate(shapes, axis, place, rng):
    check_op(
        lambda *x: gl.concatenate(x, axis), lambda *x: np.concatenate(x, axis), shapes, rng, place
    )


def test_concatenate_promotes_and_refuses():
    joined = gl.concatenate([gl.arange(2), gl.tensor([0.5])])
    assert joined.tolist() == [0, 1, 0.5]
    with pytest.raises(ValueError, match=r"\(2, 3\), \(2, 4\) may differ only on axis 0"):
        gl.concatenate([gl.ones((2, 3)), gl.ones((2, 4))])


def test_overlapping_assignment(place):
    x = gl.arange(6, device=place)
    x[1:] = x[:-1]
    assert x.tolist() == [0, 0, 1, 2, 3, 4]
    x[...] = x[::-1]
    assert x.tolist() == [4, 3, 2, 1, 0, 0]


def test_past_one_binding(lower_limit, rng):
    lower_limit("max-storage-buffer-binding-size", 4096)
    indices = rng.integers(300, size=40)
    for op in (lambda x: x[indices], lambda x: x.T, lambda x: x[::-3, 1:]):
        check_op(op, op, [(300, 11)], rng)
    table = rng.standard_normal((300, 11), np.float32)
    np.testing.assert_array_equal(gl.tensor(table)[np.tile(indices, 9)], table[np.tile(indices, 9)])
    with pytest.raises(gl.LimitError, match=r"softmax.*binds at most"):
        gl.softmax(gl.tensor(table))
