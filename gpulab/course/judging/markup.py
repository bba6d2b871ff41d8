"""One shader file holds an exercise's statement, its hints, its starter and its solution.

/// The title
///
/// The task, in paragraphs, with `code` in backticks.
///
/// Hint: each hint starts like this.
...
#if solution
    y[i] = 2.0 * x[i];
#else
    // Your code here.
#endif

`#include "exercises/given/workgroup_sum.wgsl"` pastes in a file from gpulab's shaders/.
"""

import itertools
import re
import textwrap
from typing import NamedTuple

from gpulab.errors import ArgumentError
from gpulab.wgsl.template import shipped

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_MARK = re.compile(r"\s*#\s*(if\s+solution|else|endif)\s*", re.IGNORECASE)
# Which side of the exercise the lines after a mark belong to, given the side before it.
_NEXT_SIDE = {
    ("both", "if"): "solution",
    ("solution", "else"): "starter",
    ("solution", "endif"): "both",
    ("starter", "endif"): "both",
}


class Parts(NamedTuple):
    """What a marked shader holds. `solution` is None if none is marked."""

    title: str
    task: str
    hints: tuple[str, ...]
    starter: str
    solution: str | None


def split(shader: str) -> Parts:
    """Take a marked shader apart."""
    lines = shader.strip("\ufeff\r\n ").splitlines()
    opening = list(itertools.takewhile(lambda line: line.lstrip().startswith("///"), lines))
    prose = "\n".join(line.strip()[3:].removeprefix(" ") for line in opening)
    statement, *hints = re.split(r"(?m)^Hint:", prose)
    title, _, task = statement.strip().partition("\n")
    code = textwrap.dedent("\n".join(lines[len(opening) :]))
    code = _INCLUDE.sub(lambda line: shipped(line[1]).rstrip(), code)
    starter, solution = (_keep(side, code).strip() + "\n" for side in ("starter", "solution"))
    return Parts(
        title,
        task.strip("\n"),
        tuple(" ".join(hint.split()) for hint in hints),
        starter,
        solution if solution != starter else None,
    )


def strip_solutions(text: str) -> str:
    """A shader, or a Python file with shaders in it, with only the starter's side of each mark."""
    return _keep("starter", text)


def _keep(wanted: str, text: str) -> str:
    side, kept = "both", []
    for line in text.splitlines(keepends=True):
        mark = _MARK.fullmatch(line)
        word = mark[1].split()[0].lower() if mark else None
        if word is None or (side == "both" and word != "if"):
            # Outside a solution, `# else` is someone's comment.
            kept += [line] if side in ("both", wanted) else []
        elif (side, word) in _NEXT_SIDE:
            side = _NEXT_SIDE[side, word]
        else:
            raise ArgumentError(f"`{line.strip()}` comes before the last solution's `#endif`.")
    if side != "both":
        raise ArgumentError("An `#if solution` has no `#endif`.")
    return "".join(kept)
