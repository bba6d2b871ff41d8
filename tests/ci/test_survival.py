"""Ways that wgpu gives a wrong answer or a dead process, and what a user of gpulab gets instead.

Each scenario runs in a process of its own, on every software adapter here. None runs on a real GPU.
"""

import os
import signal
import subprocess
import sys
import time

import interrupted
import pytest
import scenarios

import gpulab as gl

ADAPTERS = [f"{d.name} on {d.backend}" for d in gl.devices() if d.is_software]
pytestmark = pytest.mark.parametrize("adapter", ADAPTERS)


def start(adapter, argument, script=scenarios):
    return subprocess.Popen(
        [sys.executable, "-u", script.__file__, argument],
        env=os.environ | {"GPULAB_DEVICE": adapter},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.parametrize("scenario", scenarios.SCENARIOS)
def test_the_process_lives_and_gets_the_right_thing(adapter, scenario):
    with start(adapter, scenario) as process:
        try:
            output, _ = process.communicate(timeout=300)
        finally:
            process.kill()
    assert (process.returncode, output.splitlines()[-1:]) == (0, ["survived"]), output


def test_2_000_interrupts_change_no_result(adapter):
    with start(adapter, "2000", interrupted) as process:
        try:
            output, _ = process.communicate(timeout=600)
        finally:
            process.kill()
    assert (process.returncode, output.splitlines()[-1:]) == (0, ["survived"]), output
    assert "wgpu" not in output and "Traceback" not in output


def test_ctrl_c_leaves_an_endless_kernel(adapter):
    with start(adapter, "endless_loop") as process:
        try:
            lines = iter(process.stdout.readline, "")
            assert "waiting\n" in lines
            for _ in range(2):  # The second time it is the next piece of GPU work that waits.
                time.sleep(2)
                process.send_signal(signal.SIGINT)
                line = next(lines)
                assert "gl.check" in line or "cut short" in line
                if "cut short" in line:
                    break
        finally:
            process.kill()
