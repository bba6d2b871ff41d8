"""The comments and blank lines of the source, handed out in step with the code around them."""

import bisect
import re
from collections import defaultdict

from gpulab.ports.translator.code import Line
from gpulab.wgsl import syntax as s
from gpulab.wgsl.declarations import comment_spans, strip_comments

# A line with no more than attributes or directives on it.
_NO_CODE = re.compile(r"(\s|@\w+(\([^()]*\))?|enable [^;]*;)*")


class Comments:
    """Each is given out once, as `//` lines, since C's block comments do not nest."""

    def __init__(self, text: str) -> None:
        self._written = text.split("\n")
        self._code = strip_comments(text).split("\n")
        self._left: dict[int, list[str]] = defaultdict(list)
        starts = [0, *(found.end() for found in re.finditer("\n", text))]
        for start, end in comment_spans(text):
            comment = text[start:end]
            if comment.startswith("/*"):
                inside = (line.strip().lstrip("*").strip() for line in comment[2:-2].split("\n"))
                comment = "\n".join(line and f"// {line}" for line in inside)
            for line, piece in enumerate(comment.split("\n"), bisect.bisect(starts, start)):
                # In C, a backslash at the end would make the next line part of the comment.
                if piece := re.sub(r"(\\|\?\?/)$", r"\1.", " ".join(piece.splitlines()).rstrip()):
                    self._left[line].append(piece)

    def opening(self) -> list[Line]:
        """Whatever stands above the first line of code."""
        numbered = enumerate(self._code, 1)
        return self.above(next(n for n, code in numbered if not _NO_CODE.fullmatch(code)))

    def above(self, line: int) -> list[Line]:
        """The comments and blank lines between `line` and the code before it."""
        first = line
        while first > 1 and _NO_CODE.fullmatch(self._code[first - 2]):
            first -= 1
        found = []
        for number in range(first, line):
            found += [Line(text, number) for text in self._left.pop(number, [])]
            if not self._written[number - 1].strip():
                found.append(Line(""))
                self._written[number - 1] = "given out"
        return found

    def within(self, first: int, last: int) -> list[Line]:
        """The comments that are left on these lines."""
        numbers = range(first, last + 1)
        return [Line(text, number) for number in numbers for text in self._left.pop(number, [])]

    def beside(self, lines: list[Line], first: int, last: int = 0) -> list[Line]:
        """`lines`, with the comments of the WGSL lines that they came from."""
        found = self.within(first, last or first)
        if len(found) != 1 or not lines:
            return [*found, *lines]
        return [*lines[:-1], Line(f"{lines[-1].text}  {found[0].text}", lines[-1].origin)]

    def around(self, lines: list[Line], node: s.Node) -> list[Line]:
        """`lines`, with the comments above and beside the declaration that they came from."""
        above = self.above(node.line)
        return [*above, *self.beside(lines, node.line, last_line(node))]


def last_line(node: s.Node) -> int:
    return max(getattr(part, "end", part.line) for part in s.walk(node))
