"""The kernel checker: races, bounds, barriers, memory traffic and work, found by simulation.

To read it, follow a launch. session.py catches it, and launches.py cuts it into batches of
invocations. simulator.py and expressions.py run the syntax tree for a whole batch.py at once.
Every access goes through monitor.py, which asks races.py and traffic.py about it and has
findings.py explain what is wrong. Every operation is priced by costs.py and counted by tally.py.
"""

from gpulab.checker.budget import Budget
from gpulab.checker.findings import Finding
from gpulab.checker.report import Report
from gpulab.checker.session import check
from gpulab.checker.traffic import Counts
from gpulab.checker.work import Work

__all__ = ["Budget", "Counts", "Finding", "Report", "Work", "check"]
