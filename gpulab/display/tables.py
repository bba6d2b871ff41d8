"""Small tables, as text and as HTML. The first row is the heading."""

from html import escape

Table = list[list[str]]


def text_table(caption: str, table: Table) -> str:
    """Columns are aligned to the right, except the last, which is for words."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in table]
    return "\n".join([caption, *lines])


def html_table(caption: str, table: Table) -> str:
    """The same table for a notebook."""
    rows = []
    for number, row in enumerate(table):
        tag = "td" if number else "th"
        cells = "".join(f'<{tag} style="white-space: nowrap">{escape(c)}</{tag}>' for c in row[:-1])
        rows.append(f'<tr>{cells}<{tag} style="text-align: left">{escape(row[-1])}</{tag}></tr>')
    return f'<p>{escape(caption)}</p><table style="margin-left: 0">{"".join(rows)}</table>'
