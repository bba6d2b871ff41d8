"""Small tables, as text and as HTML. The first row is the heading."""

from gpulab.display import html

Table = list[list[str]]


def text_table(caption: str, table: Table) -> str:
    """Columns are aligned to the right, except the last, which is for words."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in table]
    return "\n".join([caption, *lines])


def html_table(caption: str, table: Table) -> str:
    """The same table for a notebook."""
    columns = [html.RIGHT] * (len(table[0]) - 1) + [html.LEFT]
    return html.page(html.tag("p", caption), html.table(table, columns, headings=1), style="")
