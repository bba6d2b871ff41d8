"""Finding the first mistake in a source."""

from gpulab.wgsl.advice import Advice
from gpulab.wgsl.advice.faults import fault_advice
from gpulab.wgsl.advice.grammar import syntax_advice
from gpulab.wgsl.advice.rules import broken_rules
from gpulab.wgsl.context import Context
from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.syntax import Refusal, Unexpected
from gpulab.wgsl.typed import typed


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
