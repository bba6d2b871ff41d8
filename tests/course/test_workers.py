"""The limits on workers. Each task here is a Python expression."""

import psutil

from gpulab.course.grading.workers import Limits, Workers

PID = "__import__('os').getpid()"
ENDLESS = "any(False for _ in iter(int, 1))"
GREEDY = "[b'x' * 200_000_000, __import__('time').sleep(60)]"
CRASH = "__import__('os')._exit(1)"


def test_a_worker_is_reused_until_it_passes_a_limit():
    tasks = [PID, f"{PID} + 0", ENDLESS, GREEDY, CRASH, f"{PID} * 1"]
    with Workers(1, Limits(seconds=1, megabytes=50), prepare=int) as workers:
        first, second, endless, greedy, crash, last = dict(workers.map(eval, tasks)).values()
    assert first == second != last
    assert "limit of 1 seconds" in endless.reason
    assert "limit of 50 MB" in greedy.reason
    assert "crashed" in crash.reason
    assert not psutil.pid_exists(first) and not psutil.pid_exists(last)
