"""Advice on the rules of WGSL that the typed tree does not check."""

import re
from collections.abc import Iterator

import numpy as np

from gpulab.wgsl import builtins
from gpulab.wgsl import syntax as s
from gpulab.wgsl.advice import Advice, vocabulary
from gpulab.wgsl.advice.conversions import described, is_whole_array, whole_array
from gpulab.wgsl.advice.faults import kernel_returns
from gpulab.wgsl.behaviour import NEXT, ways_out
from gpulab.wgsl.context import Context, bare, builtin_of
from gpulab.wgsl.layout import ArrayType, Numeric, StructType
from gpulab.wgsl.scalars import DEFAULT_DTYPES
from gpulab.wgsl.syntax import spell

_ATTRIBUTES = [
    "align", "binding", "blend_src", "builtin", "compute", "diagnostic", "fragment", "group", "id",
    "interpolate", "invariant", "location", "must_use", "size", "vertex", "workgroup_size",
]  # fmt: skip
_SPACES = ["function", "private", "storage", "uniform", "workgroup"]
_TOP_LEVEL = re.compile(r"[{}]|\b(?:fn|struct|alias|const|override|var\b\s*(?:<[^>]*>)?)\s*\b(\w+)")


def broken_rules(context: Context, code: str) -> Iterator[Advice]:
    """Advice on each rule that a module breaks. `code` is its text, without comments."""
    yield from _declared_twice(code)
    yield from _unknown_words(code)
    yield from _shared_bindings(context)
    for node in context.nodes:
        match node:
            case s.Function():
                problem = _function(context, node)
            case s.Declaration():
                problem = _builtin(context, node) or _variable(context, node)
            case s.Jump():
                problem = _jump(context, node)
            case s.Call():
                problem = _call(context, node)
            case s.Index():
                problem = _index(context, node)
            case s.Assign():
                problem = _assignment(context, node)
            case _:
                problem = _whole_buffer(context, node) or _out_of_range(context, node)
        if problem:
            yield Advice(node.line, problem)


def _declared_twice(code: str) -> Iterator[Advice]:
    """The tree keeps one declaration of each name, so this reads the text."""
    seen, depth = set(), 0
    for match in _TOP_LEVEL.finditer(code):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if match[1] and depth == 0:
            if match[1] in seen:
                problem = f"`{match[1]}` is declared twice. Remove or rename one."
                yield Advice(_line_of(match), problem)
            seen.add(match[1])


def _shared_bindings(context: Context) -> Iterator[Advice]:
    functions = [item for item in context.names.module.values() if isinstance(item, s.Function)]
    for entry in (function for function in functions if "compute" in function.attributes):
        used = {context.declaration(node) for node in context.names.reachable(entry)}
        bound = [item for item in used if item and {"group", "binding"} <= item.attributes.keys()]
        slots: dict[str, str] = {}
        for variable in sorted(bound, key=lambda variable: (variable.line, variable.name)):
            given = variable.attributes["group"] + variable.attributes["binding"]
            first = slots.setdefault(str([spell(number) for number in given]), variable.name)
            if first != variable.name:
                problem = f"`{variable.name}` has the same @group and @binding as `{first}`."
                yield Advice(variable.line, f"{problem} Give each its own number in `@binding`.")


def _unknown_words(code: str) -> Iterator[Advice]:
    """The tree keeps neither an attribute's line nor an access mode as it was spelt."""
    for match in re.finditer(r"@\s*(\w+)|\bvar\s*<\s*storage\s*,\s*(\w+)", code):
        attribute, access = match.groups()
        if attribute and attribute not in _ATTRIBUTES:
            close = vocabulary.nearest(attribute, _ATTRIBUTES)
            advice = f"Write `@{close}`." if close else "Remove it."
            yield Advice(_line_of(match), f"WGSL has no `@{attribute}`. {advice}")
        elif attribute and re.match(r"\s*\(\s*\)", code[match.end() :]):
            example = {"builtin": "global_invocation_id", "workgroup_size": 64}.get(attribute, 0)
            yield Advice(_line_of(match), f"This needs a value, as in `@{attribute}({example})`.")
        elif access and access not in ("read", "read_write"):
            yield Advice(_line_of(match), f"A buffer is `read` or `read_write`, not `{access}`.")


def _line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def _function(context: Context, function: s.Function) -> str | None:
    name, has = function.name, function.attributes.keys()
    if "compute" in has and "workgroup_size" not in has:
        return (
            f"`{name}` needs a number of threads. Write `@compute @workgroup_size(64)` before it."
        )
    is_entry = "workgroup_size" in has or any(map(builtin_of, function.parameters))
    if is_entry and not has & {"compute", "vertex", "fragment"}:
        return f"`{name}` is the kernel, so write `@compute @workgroup_size(64)` before it."
    if "compute" in has and function.result:
        return f"{kernel_returns(context, function, None)} Remove `-> {spell(function.result)}`."
    if function.result and NEXT in ways_out(function.body):
        return f"`{name}` can reach its end without a result. End it with `return` and a value."
    return None


def _builtin(context: Context, node: s.Declaration) -> str | None:
    """The parameters of an entry point."""
    owner, builtin = context.parent.get(node), builtin_of(node)
    if not (isinstance(owner, s.Function) and "compute" in owner.attributes):
        return None
    type = context.tree.types.get(node)
    if not builtin and not isinstance(type, StructType):
        return (
            "A kernel's parameters are only built-in values, such as "
            f"`@builtin(global_invocation_id) {node.name}: vec3u`. Declare a buffer or a uniform "
            "above the function, with `@group(0) @binding(...)`."
        )
    if builtin and builtin not in vocabulary.BUILTIN_VALUES:
        close = vocabulary.nearest(builtin, list(vocabulary.BUILTIN_VALUES))
        close = vocabulary.THREAD_VALUES.get(builtin, [close or "global_invocation_id"])[0]
        return f"A kernel has no `@builtin({builtin})`. Write `@builtin({close})`."
    wanted = vocabulary.BUILTIN_VALUES.get(builtin)
    if wanted and str(type).replace("<u32>", "u") != wanted:
        return f"`@builtin({builtin})` is a {wanted}. Write `{node.name}: {wanted}`."
    return None


def _variable(context: Context, node: s.Declaration) -> str | None:
    name, type = node.name, context.tree.types.get(node)
    is_global, is_bound = context.names.is_global(node), node.space in ("storage", "uniform")
    if node.space not in _SPACES:
        close = "workgroup" if node.space == "shared" else vocabulary.nearest(node.space, _SPACES)
        return f"WGSL has no `var<{node.space}>`. Write `var<{close or 'storage, read'}>`."
    if is_global and node.keyword == "let":
        return f"A `let` belongs inside a function. Out here, write `const {name}`."
    if is_global and node.keyword == "var" and node.space == "function":
        if isinstance(type, Numeric | ArrayType | StructType):
            return (
                f"A `var` outside a function says where it lives: `var<storage, read> {name}` for "
                "a buffer, `var<uniform>` for parameters, or `var<workgroup>`. A fixed number is a "
                "`const`."
            )
    elif not is_global and node.space != "function":
        return f"A `var<{node.space}>` is declared outside the function. Move it above."
    if is_bound and not {"group", "binding"} <= node.attributes.keys():
        return f"`{name}` needs `@group(0) @binding(n)` before it, with an n of its own."
    if node.keyword == "var" and node.space == "workgroup" and node.value:
        return f"`{name}` cannot be given a value here. Store to it inside the kernel."
    is_unsized = isinstance(type, ArrayType) and type.count == 0 and not node.value
    if is_unsized and node.space != "storage" and node.keyword:
        assert isinstance(type, ArrayType)
        return (
            f"Only a `var<storage>` can leave out its length. Write `array<{type.element}, 64>`, "
            "with the length that you need."
        )
    if is_bound and "bool" in str(type) + str(getattr(type, "members", "")):
        return f"`{name}` cannot hold a bool. Use a `u32`, with 0 for false."
    return None


def _jump(context: Context, node: s.Jump) -> str | None:
    inside = s.Loop | s.Switch if node.keyword == "break" else s.Loop
    if node.keyword != "return" and not any(isinstance(n, inside) for n in context.around(node)):
        return f"`{node.keyword}` belongs in a loop. To end this thread's work, write `return;`."
    return None


def _call(context: Context, node: s.Call) -> str | None:
    name, declared = node.callee.name, context.names.declarations.get(node.callee)
    if isinstance(declared, s.Function):
        if node in context.names.reachable(declared):
            return f"WGSL has no recursion, and this call leads back to `{name}`. Write a loop."
    elif isinstance(context.parent[node], s.Block) and name in builtins.CONSTANT_FUNCTIONS:
        return f"`{name}` changes nothing, and gives a result. Keep it: `let v = {spell(node)};`."
    return None


def _index(context: Context, node: s.Index) -> str | None:
    index, whole, base = context.constant(node.index), context.held(node.base), spell(node.base)
    if (
        index is None
        or node not in context.tree.types
        or not isinstance(whole, ArrayType | Numeric)
    ):
        return None
    length = whole.count if whole.count > 0 else f"arrayLength(&{base})"
    if index < 0:
        return f"An index does not count from the end. Write `{base}[{length} - {-index}]`."
    if 0 < whole.count <= index:
        return f"`{base}` has {length} elements, so its last is `{base}[{whole.count - 1}]`."
    return None


def _assignment(context: Context, node: s.Assign) -> str | None:
    type, target = context.held(node.target), spell(node.target)
    if node.spelling in ("++", "--") and isinstance(type, Numeric) and type.dtype.kind == "f":
        return f"`{node.spelling}` is for integers. Write `{target} {node.operator}= 1.0;`."
    return None


def _whole_buffer(context: Context, node: s.Node) -> str | None:
    type, parent = context.held(node), context.parent.get(node)
    is_buffer = isinstance(type, ArrayType) and type.count == 0 and is_whole_array(context, node)
    is_copied = isinstance(parent, s.Assign | s.Declaration)
    return whole_array(context, node) if is_buffer and is_copied else None


def _out_of_range(context: Context, node: s.Node) -> str | None:
    """A number with no type of its own, which does not fit the type that it meets."""
    own, used = context.tree.types.get(node), context.tree.used_as.get(node)
    if not (isinstance(own, Numeric) and isinstance(used, Numeric)):
        return None
    if isinstance(node, s.Literal) and re.match(r"0\d+[iu]?$", node.spelling):
        return (
            f"A number cannot start with 0. Write `{re.sub(r'^0+(?=[0-9])', '', node.spelling)}`."
        )
    value = context.constant(node)
    if value is None or own.dtype not in DEFAULT_DTYPES or used.dtype in DEFAULT_DTYPES:
        return None
    problem = f"`{bare(node)}` is used as {described(used)} here"
    if used.dtype.kind == "u" and value < 0:
        return f"{problem}, which is never negative. Subtract instead, or work in `i32(...)`."
    largest = np.finfo(used.dtype).max if used.dtype.kind == "f" else np.iinfo(used.dtype).max
    if abs(value) > float(largest) * (1 + 2**-24):
        return f"{problem}, and the largest is {largest:,.10g}. Write a smaller number."
    return None
