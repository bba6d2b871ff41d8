"""The compiler's own report in plain words, for a mistake that nothing else explains."""

import bisect
import re
from collections.abc import Callable
from functools import partial

from gpulab.wgsl.advice import Advice

_SCALAR = r"Scalar \{ kind: (\w)\w+, width: (\d) \}"
_SIZES = {"Bi": 2, "Tri": 3, "Quad": 4}

# naga, wgpu's compiler, speaks of its own data structures. Each pattern is replaced in turn.
_PLAIN_WORDS: list[tuple] = [
    (r"Scalar \{ kind: Bool, width: 1 \}", "bool"),
    (_SCALAR, lambda m: {"S": "i"}.get(m[1], m[1].lower()) + str(8 * int(m[2]))),
    (r"Scalar\((\w+)\)", r"\1"),
    (r"Vector \{ size: (\w+), scalar: (\w+) \}", lambda m: f"vec{_SIZES[m[1]]}<{m[2]}>"),
    (r"\[\d+\] \(of type ([^()]*)\)", r"\1"),
    (r"\{AbstractInt\}", "whole number"),
    (r"\{AbstractFloat\}", "decimal number"),
    (r"^name (`\w+`) is a reserved keyword", r"WGSL keeps \1 for itself. Choose another name"),
    (r"^Identifier starts with a reserved prefix.*", "A name cannot start with `__`. Rename it"),
    (r"^the `f16` enable ext.*", "To use f16, write `enable f16;` on the first line"),
    (r"^Abstract types may only.*", "A number here has the wrong type. Write `1.0`, `1u` or `1i`"),
    (r"^You can enable this extension.*", ""),
    (r"^Must be a const-expression.*|^Unexpected runtime-expression", "This needs a number or a "
     "`const`, known before the kernel runs"),
    (r"^(Divide operation overflowed|Division by zero)", "This divides by zero"),
    (r"^Float literal is (infinite|NaN)", "This arithmetic on constants has no finite result"),
    (r"^Alignment requirements for address space Uniform.*", "In a uniform, an array's elements "
     "must be 16 bytes apart. Use `array<vec4f, n>`, or a `var<storage, read>`"),
    (r"^(Entry point|Function|Expression|Global variable|Local variable|Type|Constant)\b.* is "
     r"invalid$|^see msg$", ""),
    (r" \[\d+\]", ""),
]  # fmt: skip
# What is left of those data structures: paths, numbered handles and names in CamelCase or capitals.
_INTERNAL = re.compile(r"::|\[\d+\]|\b[A-Z][a-z]+([A-Z]|\(| \{)|\b(None|[A-Z]{3,}_\w+)\b|\bnaga\b")
_LAST_RESORT = "WGSL does not allow this. Split it into shorter statements to see which part"


def compiler_advice(report: str, code: str, report_on: Callable[[str], str]) -> Advice:
    """`report` is about `code`. `report_on` compiles other text, and gives "" if that is right."""
    titles = re.findall(r"error: (.*)", report)[:1]
    notes = re.findall(r"^\s*= (?:note: )?(.*)", report, re.MULTILINE)
    sentences = [plain for sentence in titles + notes if (plain := _plain(sentence, code))]
    text = " ".join(f"{sentence}." for sentence in dict.fromkeys(sentences or [_LAST_RESORT]))

    # The culprit is underlined with ^. A bracket beside the text marks only its function.
    lines = re.findall(r"─ wgsl:(\d+):", report)
    lines = lines or re.findall(r"^\s*(\d+) │.*\n\s*│[ │]*\^", report, re.MULTILINE)
    if lines and not re.match("Entry point|Function", "".join(titles)):
        return Advice(int(lines[-1]), text)
    line = _first_line_to_fail(code, lambda part: _gist(report_on(part)) == _gist(report))
    return Advice(line, text)


def _plain(sentence: str, code: str) -> str:
    """One sentence of the report, or "" if only the compiler's authors could read it."""
    for pattern, replacement in _PLAIN_WORDS:
        sentence = re.sub(pattern, replacement, sentence, flags=re.IGNORECASE)
    unquoted = re.sub(r"`([^`]*)`", lambda quote: "" if quote[1] in code else quote[0], sentence)
    return "" if _INTERNAL.search(unquoted) else sentence[:1].upper() + sentence[1:].rstrip(".")


def _gist(report: str) -> list[str]:
    """What a report says, apart from where."""
    return [re.sub(r"\d", "", said) for said in re.findall(r"(?:error:|^\s*=) (.*)", report, re.M)]


def _first_line_to_fail(code: str, fails: Callable[[str], bool]) -> int:
    """Cut functions short after each statement, to find the one that brings the error."""
    cuts: list[tuple[int, int]] = []  # Where a statement ends, and how many braces are open there.
    ends: list[int] = []  # Where each top-level declaration ends.
    braces = parentheses = 0
    for token in re.finditer(r"[(){};]", code):
        braces += {"{": 1, "}": -1}.get(token[0], 0)
        parentheses += {"(": 1, ")": -1}.get(token[0], 0)
        if token[0] in "{};" and not parentheses:
            cuts.append((token.end(), braces))
            ends += [token.end()] * (braces == 0)

    def fails_at(cut: tuple[int, int], end: int, last_statement: str) -> bool:
        position, depth = cut
        return fails(f"{code[:position]}{'}' * (depth - 1)}{last_statement}}}{code[end:]}")

    for start, end in zip([0, *ends], ends, strict=False):
        inside = [cut for cut in cuts if start < cut[0] < end]
        header = inside and re.search(r"\bfn\b.*?(?:->(.*))?\{", code[start : inside[0][0]], re.S)
        if header:
            returning = f"return {header[1]}();" if header[1] else ""
            test = partial(fails_at, end=end, last_statement=returning)
            if not test(inside[0]):  # The error goes away with this function's body.
                position, _ = inside[min(bisect.bisect(inside, False, key=test), len(inside) - 1)]
                return code.count("\n", 0, position) + 1
    # No statement is to blame, so it is the first declaration that fails with those before it.
    end = next((end for end in ends if fails(code[:end])), len(code.rstrip()))
    start = max((earlier for earlier in ends if earlier < end), default=0)
    return code.count("\n", 0, next((at for at, _ in cuts if at > start), end)) + 1
