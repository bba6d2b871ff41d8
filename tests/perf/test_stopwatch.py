from types import SimpleNamespace

import pytest

from gpulab.perf import stopwatch


class Machine:
    """A clock that only calls and waits move."""

    def __init__(self, monkeypatch, call_seconds):
        self.now, self.calls, self.call_seconds = 0.0, 0, call_seconds
        monkeypatch.setattr(stopwatch, "time", SimpleNamespace(perf_counter=lambda: self.now))

    def call(self):
        self.now += self.call_seconds if self.calls else 30  # The first compiles.
        self.calls += 1

    def wait(self):
        self.now += 0.0005


@pytest.mark.parametrize("seconds", [1e-5, 1e-3, 0.07, 0.3, 4])
def test_neither_compiling_nor_waiting_counts(monkeypatch, seconds):
    machine = Machine(monkeypatch, seconds)
    assert stopwatch.seconds_per_call(machine.call, machine.wait) == pytest.approx(seconds, 0.02)
    assert machine.now - 30 < max(2.5, 1.1 * seconds)


def test_a_deadline_still_leaves_three_laps(monkeypatch):
    machine = Machine(monkeypatch, 1)
    laps = stopwatch.laps(machine.call, machine.wait, calls=2, count=9, deadline=0)
    assert laps == pytest.approx([31.0005, 2.0005, 2.0005])
