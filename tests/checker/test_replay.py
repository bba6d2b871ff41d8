"""A faulty launch can be traced afterwards, exactly as it ran."""

import numpy as np
import pytest
from checker_kit import check, kernel

import gpulab as gl
from gpulab.checker.batch import Grid
from gpulab.checker.record import Access

TILE = "var<workgroup> tile: array<f32, 64>;"


def touches(record, group):
    return [
        (one.variable, one.is_store, one.origin.line, one.element[one.group == group].tolist())
        for one in record.accesses
        if group in one.group
    ]


def test_events_are_in_order_with_each_finding_before_its_access():
    body = "tile[t] = 1;\nif (t < 9) { workgroupBarrier(); }\ny[0] = tile[t];"
    (record,) = check(body, TILE, trace=True).launches
    names = [getattr(event, "kind", type(event).__name__) for event in record.events]
    assert names == ["Access", "barrier-divergence", "Barrier", "Access", "race", "Access"]
    assert np.flatnonzero(record.events[2].present).tolist() == list(range(9))


@pytest.mark.parametrize("order", ["forward", "reverse", 3])
def test_a_replay_agrees_with_a_trace_where_workgroups_steer_each_other(order):
    body = "let at = atomicAdd(&y[0], 1u);\nlet past = x[at + 1];"
    options = {"groups": 70, "dtype": "atomic<u32>", "atomic_order": order}
    (traced,), (plain,) = (check(body, trace=t, **options).launches for t in (True, False))
    replayed = plain.replay([1, 68])
    for group in (1, 68):
        assert touches(replayed, group) == touches(traced, group) != []
    assert not touches(replayed, 2)


def test_a_replay_starts_from_the_old_inputs_and_changes_no_tensor():
    chase = kernel("y[u32(y[t])] = 7;")
    x, y = gl.zeros(64), gl.full(64, 3.0)
    (record,) = gl.check(lambda: chase(x, y, workgroups=1)).launches
    kernel("y[t] = 9;")(x, y, workgroups=1)
    for _ in range(2):
        store = record.replay([0]).events[-1]
        assert isinstance(store, Access) and set(store.element) == {3}
    assert set(y.numpy()) == {9}


def test_a_clean_launch_keeps_no_inputs():
    assert check("y[i] = 1;").launches[0].replay is None


def test_indices_undo_invocation():
    grid = Grid((3, 1, 2), (4, 5, 1))
    for pair in np.ndindex(grid.groups, grid.group_size):
        assert grid.indices(grid.invocation(*pair)) == pair
