"""The result of `check`."""

from dataclasses import dataclass
from typing import Any

from gpulab.checker import display
from gpulab.checker.findings import Finding
from gpulab.checker.record import LaunchRecord, Printed, counts_by_line, work_by_line
from gpulab.checker.traffic import Counts
from gpulab.checker.work import LineWork, Work
from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.wgsl.portability import portability_warnings
from gpulab.wgsl.template import Origin
from gpulab.words import counted


@dataclass(eq=False)
class Report:
    """What the checked function returned, what was wrong with its launches, and what they cost."""

    result: Any
    findings: list[Finding]
    launches: list[LaunchRecord]
    unchecked: int = 0  # Launches that other threads sent to the GPU meanwhile.

    @property
    def ok(self) -> bool:
        """Whether nothing was found, and no launch went unchecked."""
        return not self.findings and not self.unchecked

    @property
    def warnings(self) -> list[Finding]:
        """What a browser would refuse, or Windows get wrong, in the kernels. `ok` ignores these."""
        kernels = dict.fromkeys((launch.name, launch.source) for launch in self.launches)
        found = {
            (name, warning): Finding(warning.kind, warning.problem, warning.origin, (), kernel=name)
            for name, source in kernels
            for warning in portability_warnings(source)
        }
        return list(found.values())

    @property
    def counts(self) -> Counts:
        """The counts of all the launches together."""
        return sum((launch.counts for launch in self.launches), Counts())

    @property
    def counts_by_line(self) -> dict[Origin, Counts]:
        """The counts of each line that has any. A key has `.line`, `.text` and `.file`."""
        return counts_by_line(self.launches)

    @property
    def work(self) -> Work:
        """The work of all the launches together: flops, instructions, lane efficiency and span."""
        return sum((launch.work for launch in self.launches), Work())

    @property
    def work_by_line(self) -> dict[Origin, LineWork]:
        """The work of each line that has any. A line has no span, which does not add up."""
        return work_by_line(self.launches)

    @property
    def printed(self) -> list[Printed]:
        """The rows of every `// @print`, in the order they were made."""
        return [row for launch in self.launches for row in launch.printed]

    def __repr__(self) -> str:
        text = display.as_text(self.findings, self.warnings, self.launches)
        return f"{self._caveat()}\n{text}".lstrip("\n")

    def _repr_html_(self) -> str:
        caveat = html.notice(Colour.ORANGE, self._caveat()) if self.unchecked else ""
        return f"{caveat}{display.as_html(self.findings, self.warnings, self.launches)}"

    def _caveat(self) -> str:
        launches = counted(self.unchecked, "launch", "launches")
        way_out = "Only the thread that calls gl.check is checked, so launch from that one."
        return f"Not checked: {launches} on other threads. {way_out}" if self.unchecked else ""
