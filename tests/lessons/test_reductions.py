import numpy as np
import pytest
from checker_kit import needs
from lesson_kit import assert_clean_and_right

import gpulab as gl
from gpulab.runtime.kernel import builtin


@pytest.mark.parametrize("subgroup_size", [None, 4, 32, 128])
def test_block_sums_on_a_folded_grid_with_a_workgroup_to_spare(rng, subgroup_size):
    if subgroup_size:
        needs("subgroup")
    values = rng.standard_normal(901, np.float32)
    x, shader = gl.tensor(values), "lessons/block_sum" + "_subgroups" * bool(subgroup_size)
    kernel = builtin(shader, workgroup_size=64, items=3)
    want = np.add.reduceat(values, range(0, 901, 192))
    assert_clean_and_right(
        lambda: kernel(x, gl.empty(5), n=901, workgroups=(3, 2)), want, subgroup_size or 32
    )
