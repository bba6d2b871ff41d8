"""What wgpu accepts here, but a browser would refuse or Windows would get wrong."""

import functools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpulab.wgsl import builtins, uniformity
from gpulab.wgsl import syntax as s
from gpulab.wgsl.advice.faults import fault_advice
from gpulab.wgsl.behaviour import ways_out
from gpulab.wgsl.context import Context, bare, builtin_of, respell
from gpulab.wgsl.declarations import enabled, strip_comments
from gpulab.wgsl.direct3d import direct3d_faults
from gpulab.wgsl.hazards import Hazard
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.template import Source
from gpulab.wgsl.typed import typed
from gpulab.wgsl.types import PointerType
from gpulab.wgsl.usage import SUBGROUP_VALUES

_PRODUCTS = {"*", "/", "%"}
_ARITHMETIC = {*_PRODUCTS, "+", "-"}
_SHIFTS = {"<<", ">>"}
_COMPARISONS = {"<", "<=", ">", ">=", "==", "!="}
# The operators that may stand without parentheses inside an operand of each operator.
_MAY_HOLD = {
    **dict.fromkeys(["+", "-"], _PRODUCTS),
    **dict.fromkeys(_COMPARISONS, _ARITHMETIC | _SHIFTS),
    **dict.fromkeys(["&&", "||"], _ARITHMETIC | _SHIFTS | _COMPARISONS),
}
_SUBGROUP_RULE_OFF = re.compile(r"diagnostic\s*\(\s*(off|info|warning)\s*,\s*subgroup_uniformity")
_MAKE_UNIFORM = {
    "id": "Guard only the loads and stores, and let all threads run on.",
    "struct": "A struct is judged as a whole, so take the built-in values as separate parameters.",
    "memory": "Read it from workgroup memory with `workgroupUniformLoad`, or from a `read` buffer.",
    "result": "Share it through workgroup memory, and read it with `workgroupUniformLoad`.",
}


class _Found(NamedTuple):
    """Its lines count in the rendered source. `{line}` in the text stands for `other_line`."""

    kind: str
    line: int
    text: str
    other_line: int = 1


def portability_warnings(source: Source) -> list[Hazard]:
    """The warnings on a source that compiles, in order, and one of each kind for a line.

    The kinds are "operator-mixing", "missing-enable", "uniformity", "constant", "invalid" and
    "windows".
    """
    warnings: dict[object, Hazard] = {}
    for kind, line, text, other_line in _analyse(source.text):
        origin = source.origin(line)
        problem = text.replace("{line}", f"line {source.origin(other_line).shown_line}")
        warnings.setdefault((kind, origin), Hazard(kind, origin, problem))
    return list(warnings.values())


@functools.lru_cache(maxsize=256)
def _analyse(text: str) -> list[_Found]:
    code = strip_comments(text)
    try:
        context = Context(typed(code))
        found = [*_mixing(context), *_constants(context), *_invalid(context)]
        found += [*_missing_enable(context, code), *_not_uniform(context, code)]
        found += [_Found("windows", *advice) for advice in direct3d_faults(context)]
    except (s.Refusal, RecursionError):
        return []
    return sorted(found, key=lambda item: item.line)


def _mixing(context: Context) -> Iterator[_Found]:
    for chain in (node for node in context.nodes if isinstance(node, s.Chain)):
        outer, second = chain.rest[0]
        loose = {
            part: f"({s.spell(part)})"
            for part in s.parts(chain)
            if isinstance(part, s.Chain)
            and not part.in_parentheses
            and part.rest[0][0] not in _MAY_HOLD.get(outer, ())
        }
        if loose:
            inner = next(iter(loose)).rest[0][0]
            mended = respell(chain, dict(loose.items()))
        elif len(chain.rest) > 1 and outer in _SHIFTS | _COMPARISONS:
            inner, start = chain.rest[1][0], f"({s.spell(chain.first)} {outer} {s.spell(second)})"
            mended = s.spell(s.Chain(chain.line, s.Name(chain.line, start, []), chain.rest[1:]))
        else:
            continue
        problem = f"A browser wants parentheses where `{inner}` meets `{outer}`. Write `{mended}`."
        yield _Found("operator-mixing", chain.line, problem)


def _missing_enable(context: Context, code: str) -> Iterator[_Found]:
    uses = [
        node.line
        for node in context.nodes
        if (isinstance(node, s.Declaration) and builtin_of(node) in SUBGROUP_VALUES)
        or _builtin_called(context, node) in builtins.SUBGROUP_FUNCTIONS
    ]
    if uses and "subgroups" not in enabled(code):
        problem = "A browser has subgroups only on request. Start with `enable subgroups;`."
        yield _Found("missing-enable", min(uses), problem)


def _builtin_called(context: Context, node: s.Node) -> str:
    is_builtin = isinstance(node, s.Call) and node.callee not in context.names.declarations
    return node.callee.name if is_builtin and isinstance(node, s.Call) else ""


def _not_uniform(context: Context, code: str) -> Iterator[_Found]:
    if context.tree.faults:
        return
    for call, source, condition_line in uniformity.violations(context.tree):
        name = call.callee.name
        is_barrier = name in builtins.WAITING_FUNCTIONS
        if not is_barrier and _SUBGROUP_RULE_OFF.search(code):
            continue
        who = "A browser, and often Windows," if is_barrier and condition_line else "A browser"
        needs = "all threads reach it, and the condition on {line}"
        advice = _MAKE_UNIFORM[source.kind]
        if not condition_line:
            needs = "all threads give it the same argument, and here that"
            advice = "Pass a constant or a uniform." + " Or use `subgroupShuffle`." * (
                not is_barrier
            )
        problem = (
            f"{who} refuses `{name}` unless it can prove that {needs} depends on `{source.name}`, "
            f"which can differ between threads. {advice}"
        )
        yield _Found("uniformity", call.line, problem, condition_line or 1)


def _constants(context: Context) -> Iterator[_Found]:
    """A browser works out constants as it compiles, and refuses any that have no right value."""
    for node in context.nodes:
        if problem := _too_large(context, node) or _bad_operand(context, node):
            yield _Found("constant", node.line, f"A browser refuses {problem}")


def _too_large(context: Context, node: s.Node) -> str | None:
    used = context.tree.used_as.get(node)
    if not (isinstance(used, Numeric) and used.dtype.kind == "f"):
        return None
    value, largest = context.constant(node), float(np.finfo(used.dtype).max)
    if value is None or abs(value) <= largest:
        return None
    if not math.isfinite(value):
        return (
            f"`{bare(node)}`, a constant that is infinite or NaN. Write a large finite number, or "
            "put the bits in a `let` before the `bitcast`."
        )
    fitting = "3.4028234e38" if used.narrowest == 4 else "65504.0"
    return (
        f"`{bare(node)}`, which is past the largest {used}. Write `{'-' * (value < 0)}{fitting}`."
    )


def _bad_operand(context: Context, node: s.Node) -> str | None:
    steps = node.rest if isinstance(node, s.Chain) else []
    for operator, operand in [(node.operator, node.value)] if isinstance(node, s.Assign) else steps:
        used = context.tree.used_as.get(operand)
        is_integer = isinstance(used, Numeric) and used.dtype.kind in "iu"
        if operator in ("/", "%") and is_integer and context.constant(operand) == 0:
            return f"an integer divided by `{bare(operand)}`, which is zero. Divide by another."
    if not isinstance(node, s.Call):
        return None
    name = _builtin_called(context, node)
    match name, *map(context.constant, node.arguments):
        case "clamp", _, int(low) | float(low), int(high) | float(high) if low > high:
            return "a `clamp` whose low end is above its high end. Write `clamp(value, low, high)`."
        case "smoothstep", int(low) | float(low), high, _ if low == high:
            return "a `smoothstep` between equal ends. Use `step`."
        case "extractBits" | "insertBits", *_, int(offset), int(count) if offset + count > 32:
            return f"`{name}` past bit 32. Lower its offset or its count."
        case _, _, int(lane) if name.startswith(("subgroupS", "subgroupB")) and lane not in range(
            128
        ):
            return f"`{name}` with the lane {lane}. Pass a number from 0 to 127."
    return None


def _invalid(context: Context) -> Iterator[_Found]:
    """Other rules of the specification that wgpu does not enforce."""
    for fault in context.tree.faults:
        line, advice = fault_advice(context, fault)
        yield _Found("invalid", line, f"A browser refuses this. {advice}")
    for node in context.nodes:
        if isinstance(node, s.Loop) and not ways_out(node):
            problem = "A browser refuses a loop with no way out. Add a `break`."
            yield _Found("invalid", node.line, problem)
        elif isinstance(node, s.Call) and (variable := _aliased(context, node)):
            problem = f"A browser refuses two pointers to `{variable}` in one call. Pass a copy."
            yield _Found("invalid", node.line, problem)


def _aliased(context: Context, call: s.Call) -> str | None:
    """The variable behind two pointer arguments, if the function stores through either."""
    function = context.names.declarations.get(call.callee)
    if not isinstance(function, s.Function):
        return None
    stores = (node.target for node in s.walk(function) if isinstance(node, s.Assign))
    written = set(map(context.names.variable, stores))
    pointers = [
        (context.names.variable(argument), parameter)
        for argument, parameter in zip(call.arguments, function.parameters, strict=False)
        if isinstance(context.tree.types.get(parameter), PointerType)
    ]
    variables = [variable for variable, _ in pointers]
    twice = (v for v, parameter in pointers if parameter in written and variables.count(v) > 1)
    return next((variable.name for variable in twice if variable), None)
