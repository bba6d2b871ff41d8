"""Advice where types do not fit: what to convert, or what to declare differently."""

from typing import Any

from gpulab.wgsl import builtins
from gpulab.wgsl import syntax as s
from gpulab.wgsl.context import Context, bare, respell
from gpulab.wgsl.layout import ArrayType, Numeric, StructType
from gpulab.wgsl.scalars import ABSTRACT_FLOAT, ABSTRACT_INT, DEFAULT_DTYPES, UINT32
from gpulab.wgsl.syntax import Fault, spell
from gpulab.wgsl.types import PointerType, concrete, converts

_NEVER = "WGSL never converts by itself"
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def described(type: Any) -> str:
    """A type with its article, such as "an f32"."""
    if isinstance(type, Numeric) and type.dtype in DEFAULT_DTYPES:
        if not type.shape:
            return "a whole number" if type.dtype == ABSTRACT_INT else "a decimal number"
        type = concrete(type)
    if isinstance(type, PointerType):
        return "a pointer"
    text = str(concrete(type))
    return f"{'an' if text[0] in 'aefi' else 'a'} {text}"


def thread_index(context: Context, node: s.Node) -> str:
    """What the code around `node` most likely calls this thread's element."""
    function, id = context.function(node), context.builtin(node, "global_invocation_id")
    nodes = s.walk(function) if function else ()
    earlier = [n for n in nodes if isinstance(n, s.Declaration) and n.line <= node.line]
    named = [n.name for n in earlier if n.name == "i" or (n.value and spell(n.value) == f"{id}.x")]
    return "i" if "i" in named or not id else next(iter(named), f"{id}.x")


def whole_array(context: Context, node: s.Node) -> str | None:
    """Advice if the statement around `node` uses a buffer or an array as if it were a number."""
    whole = node
    for whole in context.around(node):
        if not isinstance(context.parent.get(whole), s.Expression | s.Assign | s.Declaration):
            break
    arrays = [part for part in s.walk(whole) if is_whole_array(context, part)]
    if not arrays:
        return None
    if any(isinstance(part, s.Unary) and part.operator == "*" for part in s.walk(whole)):
        return f"A buffer is not a pointer. Take an element by its index: `{spell(arrays[-1])}[i]`."
    index, first = thread_index(context, node), context.declaration(arrays[-1])
    assert first
    mended = respell(whole, {array: f"{spell(array)}[{index}]" for array in arrays})
    return (
        f"`{first.name}` is a whole {'buffer' if first.space == 'storage' else 'array'}, and a "
        f"thread takes one element of it, such as `{first.name}[{index}]`. Write `{mended}`."
    )


def is_whole_array(context: Context, node: s.Node) -> bool:
    if not (context.declaration(node) and isinstance(context.held(node), ArrayType)):
        return False
    match context.parent.get(node):
        case s.Index(base=base) | s.Member(base=base) | s.Call(callee=base):
            return base is not node
        case s.Unary(operator="&"):
            return False
    return True


def mismatch(context: Context, fault: Fault) -> str:
    """A value of one type where another is needed."""
    node, (found, wanted) = fault.node, fault.types
    if isinstance(node, s.Assign):
        return _one_part(node.value, context.held(node.value)) or f"{fault}."
    parent = context.parent.get(node)
    if str(wanted) == "bool" and _is_scalar(found):
        return f"A condition is a bool, and `{bare(node)}` is a number. Write `{bare(node)} != 0`."
    problem = f"`{bare(node)}` is {described(found)}, where {described(wanted)} is needed."
    if _is_scalar(wanted) and (part := _one_part(node, found)):
        return f"{problem} {part}"
    if not (isinstance(found, Numeric) and isinstance(wanted, Numeric)):
        return problem
    if isinstance(parent, s.Assign) and (again := _redeclared(context, parent.target, found)):
        return f"{problem} {again}"
    if isinstance(parent, s.Declaration) and parent.type and found.dtype not in DEFAULT_DTYPES:
        return f"{problem} Declare `{parent.name}: {found}`, or write `{_as(wanted, node)}`."
    return f"{problem} {_NEVER}: write `{_as(wanted, node)}`."


def not_an_integer(context: Context, fault: Fault) -> str:
    node, (found,) = fault.node, fault.types
    advice = _one_part(node, found) or f"Write `u32({bare(node)})`."
    if isinstance(node, s.Literal):
        advice = f"Write `{int(node.value.item())}`."
    return f"`{bare(node)}` is {described(found)}, but an index or a size is an integer. {advice}"


def operands(context: Context, fault: Fault) -> str:
    """An operator that cannot take what it was given."""
    node = fault.node
    if isinstance(node, s.Unary):
        return _unary(context, node, fault.types[0])
    if isinstance(node, s.Assign):
        left, symbol, right = node.target, node.operator, node.value
    else:
        assert isinstance(node, s.Chain)
        done = len(context.tree.operations.get(node, []))
        left = s.Chain(node.line, node.first, node.rest[:done]) if done else node.first
        symbol, right = node.rest[done]
    types: Any = fault.types
    problem = (
        f"`{symbol}` cannot combine `{bare(right)}`, {described(types[1])}, with `{bare(left)}`, "
        f"{described(types[0])}."
    )
    if advice := _other_operator(left, symbol, right, types):
        return f"{problem} {advice}"
    for side, type, other in [(left, *types), (right, *types[::-1])]:
        if _is_scalar(other) and (part := _one_part(side, type)):
            return f"{problem} {part}"
    if not all(isinstance(type, Numeric) for type in types) or types[0].shape != types[1].shape:
        return f"{problem} Give both sides the same type."
    wanted = _widest(types)
    if symbol in ("<<", ">>", "&", "|", "^"):
        wanted = Numeric(UINT32, types[0].shape)
    elif isinstance(node, s.Assign):
        if again := _redeclared(context, left, types[1]):
            return f"{problem} {again}"
        return f"{problem} {_NEVER}: write `{respell(node, {right: _as(types[0], right)})}`."
    texts = []
    for side, type in zip((left, right), types, strict=True):
        if converts(type, wanted):
            texts.append(spell(side))
        elif wanted.dtype.kind == "u" and (again := _redeclared(context, side, wanted)):
            return f"{problem} {again}"
        else:
            texts.append(_as(wanted, side))
    return f"{problem} {_NEVER}: write `{texts[0]} {symbol} {texts[1]}`."


def _other_operator(left: s.Node, symbol: str, right: s.Node, types: Any) -> str | None:
    """Advice where the operator is the mistake, and not the types."""
    kinds = [type.dtype.kind if _is_scalar(type) else "" for type in types]
    if symbol == "^" and "f" in kinds:
        return f"`^` is exclusive or. For a power, write {_power(left, right)}."
    if symbol == "^" and kinds == ["b", "b"]:
        return f"Write `({bare(left)}) != ({bare(right)})`."
    if symbol in _COMPARISONS and kinds[0] == "b" != kinds[1] and isinstance(left, s.Chain):
        second = f"{spell(left.rest[-1][1])} {symbol} {spell(right)}"
        return f"Comparisons do not chain. Write `{bare(left)} && {second}`."
    if symbol in ("&&", "||") and all(kinds):
        sides = zip((left, right), kinds, strict=True)
        tests = [spell(side) + " != 0" * (kind != "b") for side, kind in sides]
        return f"It joins conditions. Write `{tests[0]} {symbol} {tests[1]}`."
    if symbol in ("&", "|", "^") and kinds[1] == "b" and isinstance(right, s.Chain):
        rest = "".join(f" {operator} {spell(part)}" for operator, part in right.rest)
        return f"Add parentheses: `({spell(left)} {symbol} {spell(right.first)}){rest}`."
    return None


def _unary(context: Context, node: s.Unary, type: Any) -> str:
    operand, chain = bare(node.operand), context.parent.get(node)
    if node.operator == "*" and isinstance(chain, s.Chain) and node is not chain.first:
        parts = [chain.first, *(part for _, part in chain.rest)]
        base = parts[parts.index(node) - 1]
        if isinstance(base, s.Unary) and not base.in_parentheses:
            base = base.operand  # In Python, `-x ** 2` is the negative of a square.
        return f"WGSL has no `**`. For the power, write {_power(base, node.operand)}."
    advice = {
        "-": f"Write `-i32({operand})` or `-f32({operand})`.",
        "!": f"It takes a bool: write `{spell(node.operand)} == 0`.",
        "~": "It takes an integer. For a bool, write `!`.",
        "*": "Only a pointer can follow it. An element of a buffer is written like `x[i]`.",
        "&": "Only a `var` has an address.",
    }[node.operator]
    return f"`{node.operator}` cannot be applied to `{operand}`, {described(type)}. {advice}"


def _power(base: s.Node, exponent: s.Node) -> str:
    if spell(exponent) in ("2", "2.0", "2u", "2."):
        return (
            f"`{spell(base)} * {spell(base)}`, or `pow({bare(base)}, 2.0)` if it is a positive f32"
        )
    return f"`pow({bare(base)}, {bare(exponent)})`, which takes f32s and a positive base"


def arguments(context: Context, fault: Fault) -> str:
    """A call whose arguments fit none of the function's overloads."""
    call, types = fault.node, list[Any](fault.types)
    assert isinstance(call, s.Call)
    name, given = spell(call.callee), call.arguments
    declared = context.names.declarations.get(call.callee)
    signatures = [] if declared else builtins.SIGNATURES.get(name, [])
    counts = {len(signature.form.partition("->")[0].split()) for signature in signatures}
    if isinstance(declared, s.Function):
        counts = {len(declared.parameters)}
    if counts and len(given) not in counts:
        problem = f"`{name}` takes {min(counts)} argument{'s' * (min(counts) != 1)}"
        if name in ("min", "max") and len(given) == 3:
            a, b, c = map(spell, given)
            return f"{problem}. Write `{name}({a}, {name}({b}, {c}))`."
        return f"{problem}, and here it is given {len(given)}."
    problem = f"`{name}` cannot take {' and '.join(map(described, types)) or 'no arguments'}."
    if name in {"arrayLength", "workgroupUniformLoad", *builtins.ATOMICS} and given:
        if not isinstance(types[0], PointerType):
            problem += f" Write `{respell(call, {given[0]: '&' + spell(given[0])})}`."
        if name not in builtins.ATOMICS:
            return problem
        return f"{problem} It works on memory declared `atomic<u32>` or `atomic<i32>`."
    if name == "select" and str(types[2]) != "bool":
        return f"{problem} Its condition comes last: `select(if_false, if_true, condition)`."
    if name == "length" and isinstance(types[0], ArrayType):
        return f"{problem} A buffer's length is `arrayLength(&{spell(given[0])})`."
    if any(isinstance(type, ArrayType) for type in types):
        return whole_array(context, call) or problem
    if not signatures and len(given) == 1 and (part := _one_part(given[0], types[0])):
        return f"{problem} {part}"
    pairs = list(zip(given, types, strict=True))[: 2 if name == "select" else None]
    if signatures and all(isinstance(type, Numeric) for type in types):
        floats = [Numeric(ABSTRACT_FLOAT)] * (signatures[0].kinds == "f")
        dtype = _widest([type for _, type in pairs] + floats).dtype
        targets = [(part, type, Numeric(dtype, type.shape)) for part, type in pairs]
        changes = {part: _as(to, part) for part, type, to in targets if not converts(type, to)}
        if changes:
            return f"{problem} {_NEVER}: write `{respell(call, changes)}`."
    return f"{problem} Check the number of its arguments, and the type of each."


def _is_scalar(type: Any) -> bool:
    return isinstance(type, Numeric) and not type.shape


def _widest(types: list[Numeric]) -> Numeric:
    """The type that all of `types` are best converted to: a float, else u32, else i32."""

    def rank(type: Numeric) -> tuple[int, bool, int]:
        return "biuf".index(type.dtype.kind), type.dtype not in DEFAULT_DTYPES, type.narrowest

    widest = concrete(max(types, key=rank))
    return Numeric(UINT32, widest.shape) if widest.dtype.kind == "b" else widest


def _as(type: Numeric, node: s.Node) -> str:
    return f"{type}({bare(node)})"


def _one_part(node: s.Node, type: Any) -> str | None:
    """Advice if `node` is a vector or a struct, where one number was meant."""
    if isinstance(type, Numeric) and len(type.shape) == 1:
        whole = f"({bare(node)})" if isinstance(node, s.Chain) else spell(node)
        return f"Take one of its {type.count} components, such as `{whole}.x`."
    if isinstance(type, StructType):
        members = " or ".join(f"`{spell(node)}.{member}`" for member in type.members)
        return f"Take one of its members: {members}."
    return None


def _redeclared(context: Context, node: s.Node, wanted: Numeric) -> str | None:
    """Advice if `node` names a variable that is an i32 only because it started from a bare `0`."""
    declared = context.declaration(node)
    if not declared or declared.type or not isinstance(declared.value, s.Literal):
        return None
    start, suffix = declared.value.spelling, {"f": ".0", "u": "u"}.get(wanted.dtype.kind)
    if not (start.isdigit() and suffix) or declared.keyword == "const":
        return None
    mended = f"{declared.keyword} {declared.name} = {start}{suffix}"
    return f"Starting from `{start}` made `{declared.name}` an i32. Declare it as `{mended}`."
