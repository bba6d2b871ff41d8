"""Restating the compiler's complaints for the person who wrote the source."""

import re
import unicodedata
from collections.abc import Callable

from gpulab.errors import ShaderError
from gpulab.wgsl.template import Source, error_at

_TYPED_AS = {"×": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "≤": "<=", "≥": ">=", "≠": "!="}


def check_characters(code: str, source: Source) -> None:
    """Name what pasting from slides brings along, which the compiler would show as a blank."""
    if stray := re.search(r"[^\w\t\n -~]", code):
        name = unicodedata.name(stray[0], "control character").lower()
        problem = f"WGSL cannot read the {name} (U+{ord(stray[0]):04X}) here. "
        problem += f"Write `{_TYPED_AS[stray[0]]}`." if stray[0] in _TYPED_AS else "Retype it."
        raise error_at(source.origin(code.count("\n", 0, stray.start()) + 1), problem)


def check_without_compiler(source: Source) -> None:
    """Raise at the first mistake that gpulab can find alone, in a source that wgpu cannot read."""
    from gpulab.wgsl.advice import mistakes  # Here, to keep `import gpulab` quick.

    if advice := mistakes.first_mistake(source.text):
        raise error_at(source.origin(advice.line), advice.text)


def explain(report: str, source: Source, code: str, report_on: Callable[[str], str]) -> ShaderError:
    """The error for a source that wgpu refused, at the line that its author wrote.

    `report` is what wgpu said of `code`, the source as it was given it. `report_on` asks again.
    """
    from gpulab.wgsl.advice import compiler, mistakes  # Here, to keep `import gpulab` quick.

    advice = mistakes.first_mistake(source.text) or compiler.compiler_advice(
        report, code, report_on
    )
    return error_at(source.origin(advice.line), advice.text)
