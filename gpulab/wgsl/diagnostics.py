"""Restating the compiler's complaints for the person who wrote the source."""

import re
import unicodedata
from collections.abc import Callable

from gpulab.errors import ShaderError
from gpulab.wgsl.advice import Advice
from gpulab.wgsl.advice.compiler import compiler_advice
from gpulab.wgsl.advice.faults import fault_advice
from gpulab.wgsl.advice.grammar import syntax_advice
from gpulab.wgsl.advice.rules import broken_rules
from gpulab.wgsl.context import Context
from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.syntax import Refusal, Unexpected
from gpulab.wgsl.template import Source, error_at
from gpulab.wgsl.typed import typed

_TYPED_AS = {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": "!="}


def check_characters(code: str, source: Source) -> None:
    """Name what pasting from slides brings along, which the compiler would show as a blank."""
    if stray := re.search(r"[^\w\t\n -~]", code):
        name = unicodedata.name(stray[0], "control character").lower()
        problem = f"WGSL cannot read the {name} (U+{ord(stray[0]):04X}) here. "
        problem += f"Write `{_TYPED_AS[stray[0]]}`." if stray[0] in _TYPED_AS else "Retype it."
        raise error_at(source.origin(code.count("\n", 0, stray.start()) + 1), problem)


def explain(report: str, source: Source, code: str, report_on: Callable[[str], str]) -> ShaderError:
    """The error for a source that wgpu refused, at the line that its author wrote.

    `report` is what wgpu said of `code`, the source as it was given it. `report_on` asks again.
    """
    advice = first_mistake(source.text) or compiler_advice(report, code, report_on)
    return error_at(source.origin(advice.line), advice.text)


def first_mistake(text: str) -> Advice | None:
    """The earliest mistake that the text itself shows, with no compiler."""
    code = strip_comments(text)
    try:
        context = Context(typed(code))
        faults = [fault_advice(context, fault) for fault in context.tree.faults[:1]]
        return min([*broken_rules(context, code), *faults], key=lambda a: a.line, default=None)
    except Unexpected as error:
        return syntax_advice(code, text, error)
    except (Refusal, RecursionError):
        return None
