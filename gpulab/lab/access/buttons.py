"""A button beside each finding of a report or a verdict, which opens the viewer at that finding."""

from typing import Any

from IPython.display import HTML, display

from gpulab.checker.display import button_place, finding_key
from gpulab.checker.findings import Finding
from gpulab.checker.record import LaunchRecord
from gpulab.checker.report import Report
from gpulab.display.html import tag
from gpulab.lab.access.trace import MAX_FINDINGS, trace_of
from gpulab.lab.access.widget import TraceViewer


def register(shell: Any) -> None:
    """Make an IPython shell display reports with these buttons."""
    shell.display_formatter.ipython_display_formatter.for_type(Report, _show_report)


def _show_report(report: Report) -> None:
    if report.ok:
        raise NotImplementedError  # IPython then displays it in the usual way.
    page, viewer = with_buttons(report._repr_html_(), report)
    display({"text/plain": repr(report), "text/html": page}, raw=True)
    display(viewer)


def with_buttons(page: str, report: Report) -> tuple[str, TraceViewer]:
    """`page` with a button at each of the report's findings, and the folded viewer that they open.

    Display them as two outputs, so that the page is whole even where no widget can be shown.
    """
    shown = report.findings[:MAX_FINDINGS]
    viewer = _Folded([_trace(one, shown) for one in report.launches if _among(one, shown)], True)
    for finding in shown:
        page = str(page).replace(button_place(finding), _button(finding, viewer.token))
    return page, viewer


class _Folded(TraceViewer):
    _how_to_revive = "To step to these findings, run the cells down to this one."

    def static(self) -> HTML:
        return HTML("<span></span>")  # The findings are in the output above.

    def __repr__(self) -> str:
        return ""  # Where there are no widgets there are no buttons, and nothing to say.


def _among(record: LaunchRecord, findings: list[Finding]) -> list[Finding]:
    return [finding for finding in record.findings if finding in findings]


def _trace(record: LaunchRecord, shown: list[Finding]) -> dict[str, Any]:
    findings = _among(record, shown)
    groups = {record.grid.indices(who)[0] for finding in findings for who in finding.invocations}
    return trace_of(record.replay(groups) if record.replay else record, findings, {})


def _button(finding: Finding, token: str) -> str:
    keys = {"data-viewer": token, "data-finding": finding_key(finding)}
    style = "display:none;margin-left:12px"  # The viewer reveals it.
    return tag("button", "Step to it", class_="gpulab-step-to", style=style, **keys)
