"""Time every kernel of the accuracy set on this GPU: `python measure.py FILE`."""

import datetime
import json
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "support"))

import estimate_cases as cases

import gpulab as gl
from gpulab.benchmarks.suite import hold_clocks
from gpulab.files import write_whole
from gpulab.perf.clock import time_launches


def seconds(launch):
    """The median of nine launches, by the GPU's timestamps, after one to warm up."""
    launches = time_launches(lambda: [launch() for _ in range(10)]).launches
    return float(f"{statistics.median(taken for _, taken in launches[1:]):.4g}")


if __name__ == "__main__":
    hold_clocks()
    times = {
        idea: {version: seconds(launch) for version, launch in cases.launches(idea).items()}
        for idea in cases.IDEAS
    }
    device, date = gl.device(), datetime.date.today().isoformat()
    measured = {"version": 1, "device": device.name, "driver": device.driver, "date": date}
    write_whole(sys.argv[1], json.dumps(measured | {"seconds": times}, indent=1) + "\n")
