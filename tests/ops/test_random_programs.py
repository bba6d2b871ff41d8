"""Seeded programs of ops, views, writes, frees and readbacks, run on the GPU and on the CPU."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from random_programs import check_program

import gpulab as gl


@pytest.mark.parametrize("seed", range(6))
def test_the_gpu_matches_the_cpu(seed):
    check_program(seed)


def test_from_several_threads():
    if gl.device().backend == "OpenGL":
        pytest.skip("an OpenGL adapter works from one thread only")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(check_program, range(100, 108)))
