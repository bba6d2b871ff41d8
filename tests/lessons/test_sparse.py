"""Lesson 19's shaders, data and pictures, against dense matrices in NumPy."""

import numpy as np
import pytest
from lesson_kit import assert_clean_and_right

import gpulab as gl
from gpulab.lessons.sparse import sparse_teams, turns_by_lane
from gpulab.lessons.sparse_data import (
    UNSEEN,
    Matrix,
    banded_matrix,
    joining,
    skewed_lengths,
    skewed_matrix,
    street_graph,
)
from gpulab.runtime.kernel import builtin


def ragged(rows, cols):
    """A matrix in full and in CSR. Its last row is full, and some others are empty."""
    rng = np.random.default_rng(rows)
    shares = np.r_[rng.choice([0, 0.05, 0.5], rows - 1), 1][:, None]
    dense = rng.standard_normal((rows, cols), np.float32) * (rng.random((rows, cols)) < shares)
    starts = np.r_[0, np.count_nonzero(dense, axis=1).cumsum()]
    return dense, Matrix(starts.astype("u4"), dense.nonzero()[1].astype("u4"), dense[dense != 0])


@pytest.mark.parametrize("team", [1, 8, 256])
@pytest.mark.parametrize("shape", [(1, 1), (67, 301)])
def test_teams_multiply(team, shape):
    (dense, sparse), (rows, cols) = ragged(*shape), shape
    x, kernel = gl.randn(cols), builtin("lessons/csr_teams", team=team)
    arrays = [*map(gl.tensor, sparse), x]
    assert_clean_and_right(
        lambda: kernel(*arrays, gl.empty(rows), rows=rows, threads=rows * team), dense @ x.numpy()
    )


def test_both_formats_hold_the_matrix():
    dense, sparse = ragged(19, 23)
    x, (columns, values) = np.random.default_rng(0).random(23), sparse.to_ell()
    np.testing.assert_allclose(sparse.times(x), dense @ x, atol=1e-12)
    np.testing.assert_allclose((values * x[columns]).sum(axis=0), dense @ x, atol=1e-12)
    assert columns.shape == (23, 19) and (columns >= 0).sum() == np.count_nonzero(dense)


@pytest.mark.parametrize("rows", [8, 2048, 5001])
def test_skew_changes_the_longest_row_and_nothing_else(rows):
    even = skewed_matrix(rows, 1)
    assert set(np.diff(even.starts)) == {8}
    for skew in (skew for skew in (1.5, 16, 256) if skew <= rows / 8):
        sparse = skewed_matrix(rows, skew)
        lengths = np.diff(sparse.starts)
        assert (lengths[0], lengths.max(), lengths.mean()) == (8 * skew, 8 * skew, 8)
        assert (sparse.columns == even.columns).all() and (sparse.values == even.values).all()


@pytest.mark.parametrize("team", [1, 4, 32])
def test_the_picture_has_the_turns_that_the_kernel_takes(team):
    starts = ragged(37, 90)[1].starts.tolist()
    want = [
        len(range(starts[row] + member, starts[row + 1], team))
        for row in range(37)
        for member in range(team)
    ]
    turns = turns_by_lane(np.array(starts, "u4"), team).ravel()
    assert turns[: len(want)].tolist() == want and not turns[len(want) :].any()


@pytest.mark.parametrize("nodes", [1, 7, 301])
def test_a_search_finds_the_levels_that_powers_of_the_matrix_do(nodes):
    ends = np.random.default_rng(nodes).integers(nodes, size=(2, 2 * nodes))
    graph, joined = joining(nodes, *ends), np.zeros((nodes, nodes), bool)
    joined[ends[0], ends[1]] = joined[ends[1], ends[0]] = True
    level, kernel = np.where(np.arange(nodes), UNSEEN, 0), builtin("lessons/search_level")
    for depth in range(nodes):
        new = (joined @ (level == depth)) & (level == UNSEEN)
        before, level = gl.tensor(level, dtype="uint32"), np.where(new, depth + 1, level)

        def launch(before=before, depth=depth):
            buffers = *map(gl.tensor, graph), before, before.clone(), gl.zeros(1, dtype="uint32")
            return kernel(*buffers, nodes=nodes, depth=depth, threads=nodes)

        report = gl.check(launch)
        assert report.ok, report
        for after, grew in (report.result, launch()):
            assert (after.tolist(), grew.item()) == (level.tolist(), new.any())
        if not new.any():
            break
    np.testing.assert_array_equal(graph.levels(), level)


def test_streets_are_a_grid_until_they_have_shortcuts():
    blocks = np.add.outer(range(9), range(9)).ravel()
    np.testing.assert_array_equal(street_graph(9).levels(), blocks)
    shorter = street_graph(9, 6).levels()
    assert (shorter <= blocks).all() and (shorter < blocks).any()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: skewed_lengths(64, 9), "skew is from 1 to 8"),
        (lambda: skewed_lengths(64, 0), "skew is from 1 to 8"),
        (lambda: banded_matrix(4, 5), "from 1 to 4 columns"),
        (lambda: street_graph(1), "side of 2"),
        (lambda: builtin("lessons/csr_teams", team=3).compile(), "power of two"),
        (lambda: builtin("lessons/csr_teams", team=0).compile(), "power of two"),
    ],
)
def test_bad_sizes_are_refused(make, words):
    with pytest.raises(gl.Error, match=words):
        make()


def test_the_sweep_agrees_with_its_reference():
    assert {row.status for row in sparse_teams(quick=True).rows} == {"ok"}
