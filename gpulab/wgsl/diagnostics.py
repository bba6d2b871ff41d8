"""Restating the compiler's complaints for the person who wrote the source."""

import re
import unicodedata

from gpulab.errors import ShaderError
from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.template import Source, error_at

_NO_CONVERSION = "WGSL never converts by itself: write f32(x), u32(x) or i32(x)."
_SCALAR = r"Scalar \{ kind: (\w)\w+, width: (\d) \}"
_SIZES = {"Bi": 2, "Tri": 3, "Quad": 4}

# naga, wgpu's compiler, speaks of its own data structures. Each pattern is replaced in turn.
_PLAIN_WORDS: list[tuple] = [
    (r"Scalar \{ kind: Bool, width: 1 \}", "bool"),
    (_SCALAR, lambda m: {"S": "i"}.get(m[1], m[1].lower()) + str(8 * int(m[2]))),
    (r"Scalar\((\w+)\)", r"\1"),
    (r"Vector \{ size: (\w+), scalar: (\w+) \}", lambda m: f"vec{_SIZES[m[1]]}<{m[2]}>"),
    (r"\[\d+\] \(of type ([^()]*)\)", r"\1"),
    (r"(Operation \w+ can't work with .*)", rf"\1. {_NO_CONVERSION}"),
    (r"(automatic conversions cannot convert .*)", rf"\1. {_NO_CONVERSION}"),
    (r"Abstract types may only .*", f"A whole number meets a decimal here. {_NO_CONVERSION}"),
    (r"The pointer .* valid destination for a store", "Only a `var`, or a buffer declared "
     "`read_write`, can be assigned to."),
    (r"Bindings for .* conflict .*", "Another variable has the same @group and @binding."),
    (r"^(Entry point .*|Function .*|Expression .*) is invalid$|^allowed type: vec.*", ""),
    (r" \[\d+\]", ""),
]  # fmt: skip


def check_characters(code: str, source: Source) -> None:
    """Name what pasting from slides brings along, which the compiler would show as a blank."""
    if stray := re.search(r"[^\w\t\n -~]", code):
        name = unicodedata.name(stray[0], "control character").lower()
        problem = f"WGSL cannot read the {name} (U+{ord(stray[0]):04X}) here. Retype it."
        raise error_at(source.origin(code.count("\n", 0, stray.start()) + 1), problem)


def explain(report: str, source: Source) -> ShaderError:
    """wgpu's report on the rendered text, as an error at the line that the author wrote."""
    titles = re.findall(r"error: (.*)", report)[:1]
    labels = re.findall(r"^\s*│[ │^]*(?!naga::)([a-zA-Z`].*)", report, re.MULTILINE)
    notes = re.findall(r"^\s*= (?:note: )?(.*)", report, re.MULTILINE)
    sentences: list[str] = []
    for sentence in titles + labels + notes:
        for pattern, replacement in _PLAIN_WORDS:
            sentence = re.sub(pattern, replacement, sentence)
        if not any(sentence in earlier for earlier in sentences):
            sentences.append(sentence)
    problem = "\n".join(filter(None, sentences)) or report.strip()

    # The culprit is underlined with ^. A bracket beside the text marks only its function.
    lines = re.findall(r"─ wgsl:(\d+):", report)
    lines = lines or re.findall(r"^\s*(\d+) │.*\n\s*│[ │]*\^", report, re.MULTILINE)
    lines = lines or re.findall(r"─ :(\d+):", report)
    if not lines:
        return ShaderError(problem)
    line = int(lines[-1])
    if problem.startswith("expected `;`") and re.search(
        r"^\s*\d+ │( *)\S.*\n\s*│\1\^", report, re.M
    ):
        # The compiler noticed at the start of a line, so the statement before it is unfinished.
        before = strip_comments(source.text).split("\n")[: line - 1]
        line = len("\n".join(before).rstrip().split("\n"))
        problem = "expected `;` at the end of this line."
    return error_at(source.origin(line), problem)
