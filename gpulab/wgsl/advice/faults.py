"""Advice on each kind of fault that the typed tree finds, in the names that the source uses."""

from collections.abc import Callable
from typing import Any

from gpulab.wgsl import builtins
from gpulab.wgsl import syntax as s
from gpulab.wgsl.advice import Advice, conversions, vocabulary
from gpulab.wgsl.advice.conversions import described, thread_index, whole_array
from gpulab.wgsl.context import Context, bare, respell
from gpulab.wgsl.layout import ArrayType, Numeric, StructType
from gpulab.wgsl.syntax import Fault, spell

_ABOUT_NUMBERS = ("operands", "mismatch", "not-an-integer")


def fault_advice(context: Context, fault: Fault) -> Advice:
    line = fault.line or fault.node.line
    has_array = fault.kind in _ABOUT_NUMBERS and any(isinstance(t, ArrayType) for t in fault.types)
    if has_array and (advice := whole_array(context, fault.node)):
        return Advice(line, advice)
    adviser = _ADVISERS.get(fault.kind)
    return Advice(line, adviser(context, fault) if adviser else f"{fault}.")


def _unknown_name(context: Context, fault: Fault) -> str:
    node: Any = fault.node
    name, parent = node.name, context.parent.get(node)
    if isinstance(parent, s.Call) and parent.callee is node:
        own = tuple(
            key for key, item in context.names.module.items() if isinstance(item, s.Function)
        )
        given = ", ".join(map(spell, parent.arguments))
        return f"WGSL has no function `{name}`. {vocabulary.function_advice(name, given, own)}"
    if isinstance(parent, s.Name) or node in (
        getattr(parent, key, 0) for key in ("type", "result")
    ):
        return _unknown_type(context, fault)
    return f"`{name}` is not declared. {_meant_value(context, node)}"


def _meant_value(context: Context, node: s.Name) -> str:
    name, parent, function = node.name, context.parent.get(node), context.function(node)
    local = [n for n in s.walk(function) if isinstance(n, s.Declaration)] if function else []
    variables = [n for n in context.names.module.values() if isinstance(n, s.Declaration)]
    if namesake := next((declared for declared in local if declared.name == name), None):
        if namesake in context.around(node) or namesake.line > node.line:
            return f"Its `{namesake.keyword}` must come before its first use."
        return (
            f"The earlier `{name}` ended with the braces or the loop around it. To use it here, "
            "declare it with `var` before that block."
        )
    members = {
        member: f"{variable.name}.{member}"
        for variable in variables
        if isinstance(struct := context.tree.types.get(variable), StructType)
        for member in struct.members
    }
    if name in members:
        return f"It is a member of a struct: write `{members[name]}`."
    if name in vocabulary.THREAD_VALUES or name in vocabulary.BUILTIN_VALUES:
        return _thread_value(context, node)
    if name in vocabulary.FOREIGN_VALUES:
        return vocabulary.FOREIGN_VALUES[name]
    known = [declared.name for declared in local + variables] + list(members)
    close = vocabulary.nearest(name, known)
    guess = f"Did you mean `{members.get(close, close)}`? " if close else ""
    if isinstance(parent, s.Assign) and parent.target is node and not parent.operator:
        value, block = spell(parent.value), context.parent[parent]
        last = block.statements[-1] if isinstance(block, s.Block) else None
        if isinstance(last, s.Loop) and last.keyword == "for" and last.line == parent.line:
            return (
                f"Declare it in the loop: `for (var {name} = {value}{'u' * value.isdigit()}; ...`."
            )
        return f"{guess}Write `let {name} = {value};`, or `var` if it will change."
    id = context.builtin(node, "global_invocation_id")
    if id and name in ("i", "idx", "index", "tid") and not isinstance(parent, s.Member):
        return f"Write `let {name} = {id}.x;` first."
    if guess:
        return guess.strip()
    if isinstance(parent, s.Member) and parent.name in members:
        return f"Did you mean `{members[parent.name]}`?"
    if isinstance(parent, s.Member) and parent.name in ("x", "y", "z"):
        if id:
            return f"Did you mean `{id}.{parent.name}`?"
        return f"Give the entry point the parameter `@builtin(global_invocation_id) {name}: vec3u`."
    listed = ", ".join(f"`{members.get(word, word)}`" for word in dict.fromkeys(known[:12]))
    advice = (
        "Declare it with `let` or `var`, or pass it in: a kernel cannot see Python's variables."
    )
    return advice + (f" The names here are {listed}." if listed else "")


def _thread_value(context: Context, node: s.Name) -> str:
    builtin, short = vocabulary.THREAD_VALUES.get(node.name, (node.name, node.name))
    parent, taken = context.parent.get(node), context.builtin(node, builtin)
    axis = f".{parent.name}" if isinstance(parent, s.Member) else ""
    advice = f"Write `{taken}{axis}`."
    if not taken:
        parameter = f"@builtin({builtin}) {short}: {vocabulary.BUILTIN_VALUES[builtin]}"
        advice = f"Give the entry point the parameter `{parameter}`, and write `{short}{axis}`."
    if node.name in ("threadIdx", "blockIdx"):
        id = context.builtin(node, "global_invocation_id") or "global_invocation_id"
        advice += f" CUDA's whole `blockIdx.x * blockDim.x + threadIdx.x` is `{id}.x`."
    return advice


def _unknown_type(context: Context, fault: Fault) -> str:
    node = fault.node
    name = node.name if isinstance(node, s.Name) else spell(node)
    if name == "void":
        return "WGSL has no `void`. A function that returns nothing has no `->`."
    if builtins.is_predeclared(name) and name not in builtins.FUNCTIONS:
        example = "atomic<u32>" if name == "atomic" else f"{name}<f32>"
        example = name if name in ("f32", "f16", "i32", "u32", "bool") else example
        return f"`{spell(node)}` is not a whole type. Write one such as `{example}`."
    own = [
        key for key, item in context.names.module.items() if isinstance(item, s.Struct | s.Alias)
    ]
    known = [*own, "f32", "i32", "u32", "bool", "array", "atomic", "vec3u", "vec4f"]
    if meant := vocabulary.FOREIGN_TYPES.get(name) or vocabulary.nearest(name, known):
        return f"`{name}` is not a type. Write `{meant}`."
    return f"`{name}` is not a type. Use `f32`, `i32`, `u32`, `bool`, or a struct that you declare."


def _no_such_part(context: Context, fault: Fault) -> str:
    node: Any = fault.node
    (whole,), base = fault.types, spell(node.base)
    if isinstance(node, s.Index):
        inner = node.base
        if isinstance(inner, s.Index) and isinstance(context.held(inner.base), ArrayType):
            row = (
                f"({bare(inner.index)})" if isinstance(inner.index, s.Chain) else bare(inner.index)
            )
            flat = f"{spell(inner.base)}[{row} * {_row_length(context)} + {spell(node.index)}]"
            return f"`{spell(inner.base)}` is flat, with one row after another. Write `{flat}`."
        if not isinstance(whole, StructType):
            return f"`{base}` is {described(whole)}, not an array. Write `{base}` with no index."
    if isinstance(whole, StructType):
        members = " or ".join(f"`{base}.{member}`" for member in whole.members)
        return f"There is no `{spell(node)}`. Write {members}."
    if isinstance(whole, ArrayType):
        length = whole.count if whole.count > 0 else f"arrayLength(&{base})"
        return (
            f"`{base}` is a flat array, with no `.{node.name}`. Its length is `{length}`, and an "
            f"element is `{base}[{thread_index(context, node)}]`. Pass any other size as a uniform."
        )
    if isinstance(whole, Numeric) and len(whole.shape) == 1:
        parts = " or ".join(f"`{base}.{axis}`" for axis in "xyzw"[: whole.count])
        return f"`{base}` is {described(whole)}, with no `.{node.name}`. Write {parts}."
    return f"`{base}` is {described(whole)}, with no `.{node.name}`. Write `{base}` alone."


def _row_length(context: Context) -> str:
    """The source's own name for the number of columns, if it has one."""
    for declared in context.names.module.values():
        struct = context.tree.types.get(declared)
        for member in struct.members if isinstance(struct, StructType) else ():
            if member in ("cols", "columns", "width", "w"):
                return f"{declared.name}.{member}"
    return "cols"


def _not_assignable(context: Context, fault: Fault) -> str:
    node: Any = fault.node
    declared, problem = context.names.variable(node.target), f"{fault}."
    if not isinstance(declared, s.Declaration):
        return f"{problem} The left of `=` must be a `var`, or an element such as `y[i]`."
    name = declared.name
    if declared.keyword in ("let", "const", "override"):
        is_global = context.names.is_global(declared)
        advice = "Copy it into a `var`" if is_global else f"Declare it with `var {name}`"
        return f"{problem} `{name}` is a `{declared.keyword}`, which never changes. {advice}."
    if declared.space == "storage":
        output = _output(context)
        return (
            f"{problem} `{name}` is declared `read`. "
            + (f"Store results in `{output}`, or declare" if output else "Declare")
            + f" it `var<storage, read_write> {name}`."
        )
    what = "a uniform" if declared.keyword else "a parameter"
    return f"{problem} `{name}` is {what}. Change a copy: `var copy = {spell(node.target)};`."


def _output(context: Context) -> str | None:
    variables = (n for n in context.names.module.values() if isinstance(n, s.Declaration))
    return next((n.name for n in variables if n.space == "storage" and n.writable), None)


def kernel_returns(context: Context, node: s.Node, value: s.Node | None) -> str:
    """Advice for an entry point that hands back a result."""
    store = f"{_output(context) or 'y'}[{thread_index(context, node)}]"
    problem = "A kernel returns nothing: its results are what it stores."
    if isinstance(value, s.Literal):
        return f"{problem} Write `return;` to stop, after any `{store} = {spell(value)};`."
    if value and isinstance(context.held(value), ArrayType):
        return f"{problem} The caller gets `{spell(value)}` anyway, so remove this `return`."
    return f"{problem} Write `{store} = {bare(value) if value else '...'};`."


def _return(context: Context, fault: Fault) -> str:
    node: Any = fault.node
    function = context.function(node)
    assert function
    if "compute" in function.attributes:
        return kernel_returns(context, node, node.value)
    if function.result:
        return f"{fault}, so this `return` needs a value."
    return f"{fault}. Put the result's type after its parameters, as in `-> f32`."


def _not_a_function(context: Context, fault: Fault) -> str:
    call: Any = fault.node
    name, given = call.callee.name, ", ".join(map(spell, call.arguments))
    if isinstance(context.held(call.callee), ArrayType):
        return f"{fault}. An index goes in square brackets: `{name}[{given}]`."
    if name in builtins.FUNCTIONS:
        return f"Your own `{name}` hides WGSL's function of that name here. Rename yours."
    return f"{fault}. To multiply, write `{name} * ({given})`."


def _not_a_value(context: Context, fault: Fault) -> str:
    node: Any = fault.node
    declared = context.names.declarations.get(node)
    for variable in context.names.module.values():
        type = variable.type if isinstance(variable, s.Declaration) else None
        if declared and type and type.name == node.name:
            return f"`{node.name}` is a type. The variable of that type is `{variable.name}`."
    return f"{fault}. A function or a type is called with parentheses: `{node.name}(...)`."


def _redeclared(context: Context, fault: Fault) -> str:
    node: Any = fault.node
    assignment = f"{node.name} = {spell(node.value) if node.value else '...'};"
    return f"{fault}. Choose another name, or make the first a `var` and write `{assignment}`."


def _no_value(context: Context, fault: Fault) -> str:
    node: Any = fault.node
    type = spell(node.type) if node.type else "f32"
    return f"{fault}. Give it one with `=`, or write `var {node.name}: {type};`, which starts at 0."


def _not_constant(context: Context, fault: Fault) -> str:
    parent = context.parent.get(fault.node)
    if isinstance(parent, s.Declaration) and parent.value is fault.node:
        mended = respell(parent, {}).replace("const", "let", 1)
        return (
            f"A `const` must be known before the kernel runs. Inside a function, write `{mended}`."
        )
    return f"{fault}, known before the kernel runs. Write a number, or the name of a `const`."


_ADVISERS: dict[str, Callable[[Context, Fault], str]] = {
    "arguments": conversions.arguments,
    "mismatch": conversions.mismatch,
    "no-such-part": _no_such_part,
    "no-value": _no_value,
    "not-a-function": _not_a_function,
    "not-a-type": _unknown_type,
    "not-a-value": _not_a_value,
    "not-an-integer": conversions.not_an_integer,
    "not-assignable": _not_assignable,
    "not-constant": _not_constant,
    "operands": conversions.operands,
    "redeclared": _redeclared,
    "return": _return,
    "unknown-name": _unknown_name,
}
