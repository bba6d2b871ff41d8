import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from op_checks import assert_close, check_op, launches

import gpulab as gl
from gpulab.ops import tiles

SMALL = {"tile": (16, 32), "thread_tile": 4, "depth": 4}  # Quick to compile, and many tiles.
RUNGS = {
    "naive": {},
    "coalesced": {"workgroup_size": (5, 3)},
    "tiled": {"tile": 8, "padding": 1},
    "register": SMALL,
    "vectorized": SMALL,
    "pipelined": SMALL,
}


def check_product(rng, m, k, n, ta=False, tb=False, batch=(), dtype="float32", **settings):
    a, b = (rng.standard_normal((*batch, *shape)).astype(dtype) for shape in ((m, k), (k, n)))
    left, right = gl.tensor(a.mT if ta else a), gl.tensor(b.mT if tb else b)
    got = gl.matmul(left, right, transpose_a=ta, transpose_b=tb, **settings)
    assert got.dtype == dtype
    assert_close(got, a.astype(float) @ b, 2e-5 if dtype == "float32" else 1e-3)


@pytest.mark.parametrize(("ta", "tb"), [(False, False), (True, False), (False, True), (True, True)])
@pytest.mark.parametrize("kernel", RUNGS)
def test_every_rung_at_any_size(kernel, ta, tb, rng):
    for m, k, n in [(1, 1, 1), (37, 53, 67), (1, 7, 35), (33, 1, 1), (36, 9, 40), (32, 16, 64)]:
        check_product(rng, m, k, n, ta, tb, kernel=kernel, **RUNGS[kernel])
    check_product(rng, 5, 6, 7, ta, tb, (3,), kernel=kernel, **RUNGS[kernel])


@pytest.mark.parametrize("kernel", [*RUNGS, None])
def test_defaults_fit_the_base_limits(kernel, baseline, rng):
    check_product(rng, 131, 37, 140, kernel=kernel)


@pytest.mark.parametrize(
    "config",
    [
        {"kernel": "naive", "workgroup_size": 48},
        {"kernel": "tiled", "tile": 1},
        {"kernel": "tiled", "tile": 13, "workgroup_size": (13, 13)},
        {"kernel": "register", "tile": (12, 15), "thread_tile": (2, 5), "depth": 7},
        {"kernel": "register", "tile": 32, "workgroup_size": 128},
        {"kernel": "vectorized", "tile": 32, "workgroup_size": (8, 4), "depth": 3},
        {"kernel": "pipelined", "tile": (12, 20), "thread_tile": 4, "depth": 5, "padding": 0},
        {"kernel": "pipelined", "tile": 16, "thread_tile": (8, 4), "depth": 2},
    ],
    ids=str,
)
def test_unusual_settings(config, rng):
    check_product(rng, 41, 29, 44, **config)


@pytest.mark.parametrize(
    ("config", "error", "words"),
    [
        ({"kernel": "fast"}, ValueError, "no kernel 'fast'.*naive"),
        ({"kernel": ["naive"]}, ValueError, "no kernel"),
        ({"kernel": "tiled", "workgroup_size": np.array([16, 16])}, gl.LimitError, "256 threads"),
        ({"kernel": "naive", "tile": 8}, TypeError, "no setting tile"),
        ({"kernel": "tiled", "tile": 64}, gl.LimitError, "4096 threads"),
        ({"kernel": "tiled", "tile": 0}, gl.LimitError, "at least 1"),
        ({"kernel": "tiled", "tile": 2.5}, TypeError, "whole number"),
        ({"kernel": "tiled", "tile": 8, "workgroup_size": 32}, gl.LimitError, "64 threads"),
        ({"kernel": "register", "tile": 30, "thread_tile": 4}, gl.LimitError, "does not divide"),
        ({"kernel": "register", "depth": 4096}, gl.LimitError, "workgroup memory"),
        ({"kernel": "vectorized", "thread_tile": 2}, gl.LimitError, "multiple of 4"),
        ({"kernel": "pipelined", "thread_tile": 64}, gl.LimitError, "registers"),
        ({"kernel": "pipelined", "depth": 1}, gl.LimitError, "at least 2"),
        ({"kernel": "pipelined", "tile": 2**20}, gl.LimitError, "threads"),
    ],
    ids=str,
)
def test_impossible_settings_are_refused_with_the_reason(config, error, words):
    with pytest.raises(error, match=words):
        gl.matmul(gl.ones((4, 4)), gl.ones((4, 4)), **config)


@pytest.mark.parametrize(
    "shapes",
    [
        [(7,), (7,)],
        [(5, 7), (7,)],
        [(7,), (7, 8)],
        [(7,), (2, 7, 3)],
        [(2, 5, 7), (7,)],
        [(2, 3, 5, 7), (7, 3)],
        [(5, 7), (2, 7, 3)],
        [(2, 1, 5, 7), (3, 7, 1)],
        [(0, 3), (3, 2)],
        [(2, 0), (0, 3)],
        [(0, 2, 3), (3, 2)],
        [(3, 2100), (2100, 5)],
    ],
    ids=str,
)
def test_vectors_batches_and_gradients(shapes, place, rng):
    check_op(gl.matmul, np.matmul, shapes, rng, place)


@pytest.mark.parametrize(("ta", "tb"), [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize("batches", [((), ()), ((2,), ()), ((), (2,))], ids=str)
def test_gradients_with_transposes(ta, tb, batches, place, rng):
    check_op(
        lambda a, b: gl.matmul(a, b, transpose_a=ta, transpose_b=tb),
        lambda a, b: (a.mT if ta else a) @ (b.mT if tb else b),
        [batches[0] + ((7, 5) if ta else (5, 7)), batches[1] + ((3, 7) if tb else (7, 3))],
        rng,
        place,
    )


@settings(max_examples=40)
@given(
    mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2, max_side=3),
    st.integers(0),
)
def test_any_shapes(shapes, seed):
    check_op(lambda a, b: a @ b, np.matmul, shapes.input_shapes, np.random.default_rng(seed))


@pytest.mark.parametrize("kernel", [*RUNGS, None])
def test_float16_sums_in_float32(kernel, rng, halves):
    config = {"kernel": kernel, **RUNGS.get(kernel, {})}
    check_product(rng, 5, 33, 8, dtype="float16", **config)
    ones = gl.ones((3, 5000), "float16")
    assert gl.matmul(ones, ones, transpose_b=True, **config).tolist() == [[5000] * 3] * 3


def test_nan_reaches_only_its_own_row_and_column(rng):
    a, b = rng.standard_normal((2, 9, 9))
    a[8, 8], b[8, 8] = np.nan, np.inf
    for kernel, config in RUNGS.items():
        assert_close(gl.matmul(gl.tensor(a), gl.tensor(b), kernel, **config), a @ b)


@pytest.mark.parametrize(("ta", "tb"), [(False, False), (True, True)])
@pytest.mark.parametrize("sizes", [(301, 9, 5), (5, 9, 301), (5, 301, 9), (70, 2, 70), (1, 9, 301)])
def test_operands_past_one_binding(sizes, ta, tb, lower_limit, rng):
    lower_limit("max-storage-buffer-binding-size", 4096)
    check_product(rng, *sizes, ta, tb)


@pytest.mark.parametrize("kernel", ["naive", "tiled", None])
def test_grids_past_the_limit(kernel, lower_limit, rng):
    lower_limit("max-compute-workgroups-per-dimension", 9)
    check_product(rng, 301, 3, 11, kernel=kernel)
    check_product(rng, 11, 3, 301, kernel=kernel)
    check_product(rng, 2, 3, 2, batch=(11,), kernel=kernel)


def test_a_real_embedding_table_past_128_mib(baseline):
    rows, width = 50257, 672
    table = gl.arange(rows).reshape(rows, 1) * gl.ones(width)
    assert table.nbytes > 128 << 20
    assert table[[rows - 1, 0, 49999]][:, -1].tolist() == [rows - 1, 0, 49999]
    logits = gl.matmul(gl.ones((1, width)), table, transpose_b=True)
    assert_close(logits, np.arange(rows)[None] * width)


@pytest.mark.parametrize("choice", tiles.GPU.tiles, ids=str)
def test_each_tile_that_a_real_gpu_gets(choice, rng):
    check_product(rng, 133, 19, 260, kernel="pipelined", **choice.settings)


@pytest.mark.parametrize(("ta", "tb", "batch"), [(False, False, ()), (True, True, (2,))])
def test_a_large_product_with_its_sizes_compiled_in(ta, tb, batch, rng):
    check_product(rng, 256, 1024, 512, ta, tb, batch)


def test_the_default_is_one_launch_of_the_top_rung():
    x = gl.ones((64, 64))
    assert launches(lambda: x @ x) == ["matmul/6_pipelined"]


def test_shapes_that_do_not_fit():
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(4, 5\).*3 columns.*4 rows"):
        gl.ones((2, 3)) @ gl.ones((4, 5))
    with pytest.raises(ValueError, match="scalar"):
        gl.ones(()) @ gl.ones(3)
