"""Ctrl-C never changes a result. ci/test_survival.py sends 2,000 to each adapter."""

import subprocess
import sys

import interrupted


def test_real_interrupts_leave_nothing_wrong():
    command = [sys.executable, interrupted.__file__, "300"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (run.returncode, run.stdout) == (0, "survived\n"), run.stderr
    assert "wgpu" not in run.stderr and "Traceback" not in run.stderr
