"""What each statement costs one thread, read from the typed tree.

A GPU's lanes work on scalars, so an operation on a vector counts once for each component. Constant
expressions are free. Loads, stores and barriers are counted as they happen, by monitor.py.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gpulab.checker.folding import folded
from gpulab.checker.subgroups import SUBGROUP_BUILTINS
from gpulab.wgsl import syntax
from gpulab.wgsl.builtins import CONSTANT_FUNCTIONS, FUNCTIONS
from gpulab.wgsl.expressions import Stage, TypedTree
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.syntax import Node
from gpulab.wgsl.types import PointerType


class Cost(NamedTuple):
    """One operation: its `instructions` and `flops`, and how many `details` of which kind.

    The details are for the estimate of time, which prices them in estimator/paths.py.
    """

    line: int
    instructions: int
    flops: int = 0
    detail: str = ""
    details: int = 0
    unless_known: Node | None = None  # The detail does not apply if a compiler knows this value.


class Price(NamedTuple):
    """The `costs` of code that one set of lanes runs from end to end, and their instructions.

    `position` tells it from the other code on its line. It is None for a loop's conditions, which
    are tested once more than the loop runs.
    """

    costs: list[Cost]
    instructions: int
    position: int | None


_SHORT_CIRCUITS = ("&&", "||")
_SPECIAL = (
    "acos acosh asin asinh atan atan2 atanh cos cosh exp exp2 inverseSqrt log log2 pow sin sinh "
    "sqrt tan tanh"
)
_SPECIAL_FUNCTIONS = frozenset(_SPECIAL.split())
_WITH_ONE_ROOT = {"distance", "length", "normalize", "refract"}
# These take floats but only move their bits.
_MOVES = ("abs", "pack", "quantizeToF16", "select", "sign")
# The operations in the usual formula of a built-in, given the scalars in its widest argument.
_FORMULAS: dict[str, Callable[[int], int]] = {
    "all": lambda n: n - 1,
    "any": lambda n: n - 1,
    "bitcast": lambda n: 0,
    "clamp": lambda n: 2 * n,
    "cross": lambda n: 9,
    "determinant": lambda n: {4: 3, 9: 14, 16: 47}[n],
    "distance": lambda n: 3 * n,
    "dot": lambda n: 2 * n - 1,
    "faceForward": lambda n: 3 * n,
    "length": lambda n: 2 * n,
    "mix": lambda n: 3 * n,
    "normalize": lambda n: 3 * n,
    "reflect": lambda n: 4 * n,
    "refract": lambda n: 5 * n + 7,
    "saturate": lambda n: 2 * n,
    "smoothstep": lambda n: 9 * n,
    "transpose": lambda n: 0,
}
_COMBINING = ("Add", "Max", "Min", "Mul")
_SHUFFLES_TO_COMBINE = 5  # Each halves the 32 values of a warp.


def prices(tree: TypedTree, nodes: list[Node]) -> dict[Node, Price]:
    """The price of each simple statement, condition and loop iteration among `nodes`.

    The right side of `&&` or `||` has a price of its own, since only some lanes evaluate it.
    """
    found: dict[Node, list[Cost]] = {}
    for node in nodes:
        if isinstance(node, syntax.Block):
            simple = (syntax.Assign, syntax.Call, syntax.Declaration, syntax.Jump)
            found |= {s: _costs(s, tree) for s in node.statements if isinstance(s, simple)}
        elif isinstance(node, syntax.Chain):
            found |= {part: _costs(part, tree) for op, part in node.rest if op in _SHORT_CIRCUITS}
        elif isinstance(node, syntax.Loop):
            found[node] = [Cost(node.line, 0, 0, "loop_iterations", 1)]
        for condition in conditions(node):
            branch = [] if _is_constant(condition, tree) else [Cost(condition.line, 1)]
            found[condition] = _costs(condition, tree) + branch
    loop_tests = {
        test for node in found if isinstance(node, syntax.Loop) for test in conditions(node)
    }
    is_known = folded(tree, nodes)

    def compiled(cost: Cost) -> Cost:
        is_spared = cost.unless_known and is_known(cost.unless_known)
        return cost._replace(detail="", details=0) if is_spared else cost

    on_line: dict[int, Iterator[int]] = defaultdict(itertools.count)
    return {
        node: Price(
            list(map(compiled, costs)),
            sum(cost.instructions for cost in costs),
            None if node in loop_tests else next(on_line[node.line]),
        )
        for node, costs in found.items()
    }


def conditions(node: Node) -> list[Node]:
    """The expressions on which the statement `node` branches."""
    if isinstance(node, syntax.If):
        return [condition for condition, _ in node.branches]
    if isinstance(node, syntax.Loop):
        return [condition for condition in (node.condition, node.break_if) if condition]
    return [node.value] if isinstance(node, syntax.Switch) else []


def _costs(root: Node, tree: TypedTree) -> list[Cost]:
    costs: list[Cost] = []
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, syntax.Name) or _is_constant(node, tree):
            continue
        costs += _own_costs(node, tree)
        is_lazy = isinstance(node, syntax.Chain) and node.rest[0][0] in _SHORT_CIRCUITS
        pending += syntax.parts(node)[: 1 if is_lazy else None]
    return costs


def _own_costs(node: Node, tree: TypedTree) -> Iterator[Cost]:
    """What `node` itself costs, without its parts."""
    match node:
        case syntax.Chain():
            yield from _operators(node, node.first, node.rest, tree)
        case syntax.Assign() if node.operator:
            yield from _operators(node, node.target, [(node.operator, node.value)], tree)
        case syntax.Unary(operator="-" | "!" | "~"):
            yield Cost(node.line, _scalars(tree.types.get(node)))
        case syntax.Index() if not _is_constant(node.index, tree):
            base = tree.types.get(node.base)
            in_memory = isinstance(base, PointerType) and base.space not in ("function", "private")
            detail = "indexed_accesses" if in_memory else "indexed_locals"
            yield Cost(node.line, 0, 0, detail, 1, node.index)
        case syntax.Call():
            yield from _call(node, tree)


def _operators(
    node: Node, first: Node, rest: list[tuple[str, Node]], tree: TypedTree
) -> Iterator[Cost]:
    is_folded, follows_product = _is_constant(first, tree), _is_product(first, tree)
    for (operator, right), overload in zip(rest, tree.operations.get(node, []), strict=False):
        by_constant = _is_constant(right, tree)
        if is_folded := is_folded and by_constant:  # The 2 * 3 of 2 * 3 * x is free.
            continue
        count, is_float = _scalars(overload.result), _is_float(overload.result)
        shapes: list[tuple[int, ...]] = [getattr(type, "shape", ()) for type in overload.parameters]
        if operator == "*" and len(shapes[0]) + len(shapes[1]) > 2:
            count *= 2 * shapes[0][0] - 1  # Each scalar of a matrix product is a dot product.
        detail, divisor = "", None
        if operator in ("/", "%") and not by_constant:
            detail = "special_functions" if is_float else "integer_divisions"
            divisor = right
        elif operator in ("+", "-") and is_float and (follows_product or _is_product(right, tree)):
            detail = "multiply_adds"
        follows_product = False
        yield Cost(right.line, count, count if is_float else 0, detail, count, divisor)


def _call(node: syntax.Call, tree: TypedTree) -> Iterator[Cost]:
    name, line = node.callee.name, node.line
    given = [tree.used_as.get(argument) for argument in node.arguments]
    width, is_float = max(map(_scalars, given), default=1), any(map(_is_float, given))
    declared = tree.names.declarations.get(node.callee)
    if isinstance(declared, syntax.Function):
        return  # A compiler puts the body in place of the call.
    if declared or name not in FUNCTIONS:
        # Converting takes an instruction, but gathering scalars into a vector does not.
        result = tree.types.get(node)
        source = tree.types.get(node.arguments[0]) if len(given) == 1 else None
        source = source.target if isinstance(source, PointerType) else source
        if isinstance(result, Numeric) and isinstance(source, Numeric):
            yield Cost(line, _scalars(source) if source.dtype != result.dtype else 0)
    elif name in SUBGROUP_BUILTINS:
        flops = width if is_float and name.endswith(_COMBINING) else 0
        steps = _SHUFFLES_TO_COMBINE if name.endswith(_COMBINING) else 1
        yield Cost(line, width, flops, "shuffles", width * steps)
    elif name == "fma":
        yield Cost(line, width, 2 * width)
    elif name in CONSTANT_FUNCTIONS:  # The others work on memory.
        count = _FORMULAS[name](width) if name in _FORMULAS else width
        flops = count if is_float and not name.startswith(_MOVES) else 0
        special = count if name in _SPECIAL_FUNCTIONS else int(name in _WITH_ONE_ROOT)
        special *= 2 if name == "pow" else 1  # A logarithm and an exponential.
        yield Cost(line, count, flops, "special_functions", special)


def _is_constant(node: Node, tree: TypedTree) -> bool:
    return tree.stages.get(node, Stage.RUNTIME) < Stage.RUNTIME


def _is_product(node: Node, tree: TypedTree) -> bool:
    """Whether the last thing that a GPU does for `node` is to multiply."""
    is_product = isinstance(node, syntax.Chain) and node.rest[-1][0] == "*"
    return is_product and not _is_constant(node, tree)


def _scalars(type: object) -> int:
    return math.prod(type.shape) if isinstance(type, Numeric) else 0


def _is_float(type: object) -> bool:
    return isinstance(type, Numeric) and type.dtype.kind == "f"
