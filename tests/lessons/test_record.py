import pytest
from checker_kit import needs

from gpulab.lessons.record import SWEEPS


# The sweeps of lessons 5 to 9, which are quick. ci/test_benchmark_suite.py records the others too.
@pytest.mark.parametrize(
    "name", [n for n in SWEEPS if n.startswith(("stencil", "sum", "matmul", "conv"))]
)
def test_sweep_agrees_with_its_reference(name):
    if name == "sum_subgroups":
        needs("subgroup")
    assert {row.status for row in SWEEPS[name](True).rows} == {"ok"}
