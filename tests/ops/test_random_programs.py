"""Seeded programs of ops, views, writes, frees and readbacks, run on the GPU and on the CPU."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from random_programs import check_program


@pytest.mark.parametrize("seed", range(6))
def test_the_gpu_matches_the_cpu(seed):
    check_program(seed)


def test_from_several_threads():
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(check_program, range(100, 108)))
