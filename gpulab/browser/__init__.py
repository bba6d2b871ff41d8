"""Running on the GPU behind the page, for a server that has none.

To read it, follow a job. recording.py calls a function as if on the page's GPU (gpus.py), refuses
what could hang (hangs.py), and writes its commands down as plain data (job.py). link.py sends that
to page/link.js, page/player.js runs it, and verdict.py judges what comes back.
"""

from gpulab.browser.benching import bench
from gpulab.browser.exporting import export
from gpulab.browser.problems import Problem, noise

__all__ = ["Problem", "bench", "export", "noise"]
