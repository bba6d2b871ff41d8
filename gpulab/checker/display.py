"""A report as plain text and as HTML. Both are made from the same tables."""

import textwrap
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from gpulab.checker.findings import Finding, place
from gpulab.checker.record import (
    LaunchRecord,
    Printed,
    counts_by_line,
    in_source_order,
    work_by_line,
)
from gpulab.checker.traffic import Counts
from gpulab.checker.work import LineWork
from gpulab.display import html
from gpulab.display.colours import Colour
from gpulab.display.tables import text_table
from gpulab.wgsl.template import Origin, written_lines
from gpulab.words import counted

_SHOWN_FINDINGS = 12
_SHOWN_PRINTS = 32
# With more kernels than this, a notebook folds each one's source away.
_OPEN_KERNELS = 2


@dataclass
class _Table:
    """Rows of text. The last column is code or prose, and the others are aligned to the right."""

    title: str
    header: list[list[str]]
    rows: list[list[str]]
    note: str = ""
    shades: dict[int, str] = field(default_factory=dict)  # By row, for a notebook.


def as_text(findings: list[Finding], warnings: list[Finding], launches: list[LaunchRecord]) -> str:
    """The report for a terminal. Of the source, only the lines that do something are listed."""
    parts = [_verdict(findings, launches) + _mention(warnings)]
    for finding in findings[:_SHOWN_FINDINGS] + warnings[:_SHOWN_FINDINGS]:
        message = textwrap.fill(finding.message, 96, initial_indent="  ", subsequent_indent="  ")
        parts.append(f"{finding.title}\n{_quote(finding)}\n{message}")
    for table in [*_print_tables(launches), *_count_tables(findings, launches, whole=False)]:
        indented = [["", *row] for row in table.header + table.rows]
        parts.append(f"{text_table(table.title, indented)}\n{table.note}".rstrip())
    return "\n\n".join(parts)


def as_html(findings: list[Finding], warnings: list[Finding], launches: list[LaunchRecord]) -> str:
    """The report for a notebook, with the whole source of each kernel."""
    colour = Colour.RED if findings else Colour.GREEN
    parts = [html.notice(colour, html.bold(_verdict(findings, launches)), _mention(warnings))]
    for finding in findings[:_SHOWN_FINDINGS]:
        quote = html.preformatted(_quote(finding))
        heading = [html.bold(finding.title), button_place(finding)]
        parts.append(html.notice(Colour.RED, heading, quote, finding.message))
    for warning in warnings[:_SHOWN_FINDINGS]:
        quote = html.preformatted(_quote(warning))
        parts.append(
            html.notice(Colour.ORANGE, html.bold(warning.title), quote, html.prose(warning.message))
        )
    parts += [_html_table(table, is_open=True) for table in _print_tables(launches)]
    kernels = list(_count_tables(findings, launches, whole=True))
    few = len(kernels) <= _OPEN_KERNELS
    parts += [_html_table(table, few or Colour.RED in table.shades.values()) for table in kernels]
    return html.page(parts, style="")


def finding_key(finding: Finding) -> str:
    """What a page knows a finding by."""
    return f"{zlib.crc32(str(finding).encode()):08x}"


def button_place(finding: Finding) -> Markup:
    """An empty element, where a notebook puts the button that opens a finding in the viewer."""
    return html.tag("span", **{"data-finding": finding_key(finding)})


def _verdict(findings: list[Finding], launches: list[LaunchRecord]) -> str:
    if not launches:
        return "Nothing was checked: the function launched no kernel."
    checked = counted(len(launches), "launch", "launches")
    if not findings:
        return f"No problems found in {checked}, at these sizes and with these inputs."
    shown = f" The first {_SHOWN_FINDINGS} follow." if len(findings) > _SHOWN_FINDINGS else ""
    return f"{counted(len(findings), 'problem')} found in {checked}.{shown}"


def _mention(warnings: list[Finding]) -> str:
    return f" {counted(len(warnings), 'warning')} about other platforms." if warnings else ""


def _quote(finding: Finding) -> str:
    return "\n".join(f"{at.shown_line:>5} | {at.text.strip()}" for at in finding.origins)


def _count_tables(
    findings: list[Finding], launches: list[LaunchRecord], whole: bool
) -> Iterator[_Table]:
    """For each kernel, its counts and its work beside its source: all of the source if `whole`."""
    kernels: dict[tuple[str, str], list[LaunchRecord]] = {}
    for launch in launches:
        kernels.setdefault((launch.name, launch.source.template), []).append(launch)
    for (name, template), runs in kernels.items():
        counts, work = counts_by_line(runs), work_by_line(runs)
        total = _figures(sum(counts.values(), Counts()), sum(work.values(), LineWork()))
        if total["shared_loads"] or total["shared_stores"]:
            total["bank_conflicts"] = total["bank_conflicts"] or "0"  # That there are none is news.
        columns = [heading for heading in total if total[heading]]
        faulty = {at for finding in findings if finding.kernel == name for at in finding.origins}
        origins = sorted({*counts, *work}, key=in_source_order)
        if whole:
            written = [origin for origin in written_lines(template) if origin.text.strip()]
            origins = written + [origin for origin in origins if origin.file]
        words = [heading.rpartition("_") for heading in [*columns, "line", ""]]
        header = [[first for first, _, _ in words], [last for _, _, last in words]]
        table, file = _Table(f"{name}: {_extent(runs)}", header, [], _span(runs)), None
        for origin in origins:
            if origin.file != file:
                file = origin.file
                table.rows.append([""] * (len(columns) + 1) + [f"// From {file}:"])
            if origin in faulty or origin in counts:
                table.shades[len(table.rows)] = Colour.RED if origin in faulty else Colour.GREY
            figures = _figures(counts.get(origin, Counts()), work.get(origin, LineWork()))
            code = origin.text if whole else origin.text.strip()
            table.rows.append(
                [*(figures[column] for column in columns), str(origin.shown_line), code]
            )
        table.rows.append([*(total[column] for column in columns), "all", ""])
        yield table


def _figures(counts: Counts, work: LineWork) -> dict[str, str]:
    """The cells of one row, by heading. A zero is left blank."""
    numbers = {**vars(counts), "flops": work.flops, "warp_instructions": work.instructions}
    figures = {heading: f"{number:,}" if number else "" for heading, number in numbers.items()}
    return figures | {"active_lanes": f"{work.lane_efficiency:.0%}" if work.instructions else ""}


def _span(runs: list[LaunchRecord]) -> str:
    span = counted(sum(launch.span for launch in runs), "instruction")
    return f"Span: {span} on the longest path."


def _extent(runs: list[LaunchRecord]) -> str:
    if len(runs) > 1:
        return f"{len(runs):,} launches"
    grid = runs[0].grid
    groups = counted(grid.groups, "workgroup")
    return f"{groups} of {counted(grid.group_size, 'thread')}"


def _print_tables(launches: list[LaunchRecord]) -> Iterator[_Table]:
    """For each `// @print`, its first rows. One thread's rows stay together, in its order."""
    prints: dict[tuple[str, Origin, tuple[str, ...]], list[Printed]] = {}
    for launch in launches:
        for row in sorted(launch.printed, key=_thread_order):
            prints.setdefault((launch.name, row.origin, tuple(row.values)), []).append(row)
    cut = any(launch.print_count > len(launch.printed) for launch in launches)
    for (name, origin, labels), printed in prints.items():
        rows = [
            [_ids(row.invocation.workgroup), _ids(row.invocation.local)]
            + [_value(value) for value in row.values.values()]
            + [""]
            for row in printed[:_SHOWN_PRINTS]
        ]
        note = ""
        if cut or len(printed) > _SHOWN_PRINTS:
            note = "More rows are in report.printed. To see fewer, put the @print inside an `if`."
        header = [["workgroup", "thread", *labels, ""]]
        yield _Table(f"@print in {name}, {place(origin)}", header, rows, note)


def _thread_order(row: Printed) -> tuple[tuple[int, ...], ...]:
    return row.invocation.workgroup[::-1], row.invocation.local[::-1]


def _ids(ids: tuple[int, ...]) -> str:
    return ", ".join(map(str, ids))


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_value, value))})"
    if isinstance(value, dict):
        return f"({', '.join(f'{name}: {_value(part)}' for name, part in value.items())})"
    return f"{value:.7g}" if isinstance(value, float) else str(value).lower()


def _html_table(table: _Table, is_open: bool) -> Markup:
    count = f"{html.RIGHT};font-size:11px;padding:2px 4px 0"  # Small, to leave room for the code.
    code = f"{html.LEFT};{html.MONO};{html.WRAPPED}"
    columns = [count] * (len(table.header[0]) - 1) + [code]
    headings = len(table.header)
    shades = {headings + index: colour for index, colour in table.shades.items()}
    grid = html.table(table.header + table.rows, columns, headings=headings, shades=shades)
    return html.fold(html.bold(table.title), grid, table.note, is_open=is_open)
