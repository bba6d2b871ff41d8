"""A whole file: the opening comment, helpers, constants, types, functions and the kernel."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from gpulab.ports.translator.code import Code, Line, lines_of, wrapped
from gpulab.ports.translator.comments import Comments
from gpulab.ports.translator.constants import Constants
from gpulab.ports.translator.dialect import dialect_named
from gpulab.ports.translator.entry import Entry, Parameter
from gpulab.ports.translator.naming import Naming
from gpulab.ports.translator.statements import Writer
from gpulab.ports.translator.types import is_table
from gpulab.ports.translator.unit import Unit
from gpulab.ports.translator.usage import Usage
from gpulab.ports.translator.values import literal
from gpulab.wgsl import syntax as s
from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.interface import reflect
from gpulab.wgsl.layout import ArrayType, Numeric
from gpulab.wgsl.template import Source, error_at
from gpulab.wgsl.typed import typed
from gpulab.wgsl.types import concrete


@dataclass(frozen=True)
class Translation:
    """A kernel in another dialect.

    Attributes:
        source: its text, in which each line knows where its WGSL was written.
        origins: for each line, the line of the rendered WGSL behind it, or 0 if there is none.
        name: the kernel function's.
        parameters: that function's, in order.
        workgroup_size: the block that it must be launched with.
        unit: how it spells names and types.
    """

    source: Source
    origins: tuple[int, ...]
    name: str
    parameters: tuple[Parameter, ...]
    workgroup_size: tuple[int, int, int]
    unit: Unit = field(repr=False, compare=False)


@functools.lru_cache(maxsize=128)
def translate(
    source: Source,
    dialect: str,
    name: str = "main",
    entry_point: str | None = None,
    overrides: tuple[tuple[str, float], ...] = (),
) -> Translation:
    """One entry point of valid WGSL, in `dialect`. If it is called `main`, it takes `name`."""
    try:
        return _translate(source, dialect, name, entry_point, dict(overrides))
    except RecursionError:
        refusal = s.Refusal("it is nested too deeply")
    except s.Refusal as raised:
        refusal = raised
    problem = f"{name} cannot be written in {dialect_named(dialect).title}: {refusal}."
    raise error_at(source.origin(refusal.line or 1), problem)


def _translate(
    source: Source, dialect: str, name: str, entry_point: str | None, overrides: dict[str, float]
) -> Translation:
    interface, tree = (
        reflect(source.text, entry_point, overrides),
        typed(strip_comments(source.text)),
    )
    if tree.faults:
        raise tree.faults[0]
    module: dict[str, Any] = tree.names.module
    # A call gives every buffer, unless some belong to another entry point.
    buffers = [b for b in interface.buffers if b.used or not interface.has_other_entry_points]
    bindings = [module[b.name] for b in [*buffers, *(u for u in interface.uniforms if u.used)]]
    usage, comments = Usage(tree, module[interface.entry_point], bindings), Comments(source.text)
    unit = Unit(dialect_named(dialect), usage, comments, _write_helper)
    writer = Writer(unit, usage, unit.naming, Constants(tree, overrides), comments)
    name = unit.naming.of_kernel(usage.entry, name)

    opening = comments.opening()
    entry = Entry(writer, interface.workgroup_size)
    constants = [line for node in usage.declared for line in _constant(writer, node)]
    functions = [writer.write_function(f, unit.naming.of(f)) for f in usage.functions[:-1]]
    kernel = entry.write(name)
    header = lines_of(unit.dialect.header)
    lines = _joined(
        [opening, header, unit.helpers, constants, unit.types.definitions, *functions, kernel]
    )

    places = tuple(
        source.places[min(line.origin or usage.entry.line, len(source.places)) - 1]
        for line in lines
    )
    text = "".join(f"{line.text}\n" for line in lines)
    translated = Source(text, source.template, places, source.is_hidden)
    origins = tuple(line.origin for line in lines)
    return Translation(
        translated, origins, name, tuple(entry.parameters), interface.workgroup_size, unit
    )


def _constant(writer: Writer, node: s.Declared) -> list[Line]:
    """A `const` or an `override`, as a macro, which can size an array in every dialect."""
    if not isinstance(node, s.Declaration) or node.keyword == "var":
        return []
    type: Any = concrete(writer.tree.types[node])
    if is_table(type):
        numbers = _table(writer, writer.constants.value(node), type)
        text = f"{writer.unit.dialect.table} {writer.declarator(node)} = {numbers};"
        return writer.comments.around([Line(text, node.line)], node)
    is_integer = isinstance(type, Numeric) and not type.shape and type.dtype.kind != "f"
    note = ""
    if node.value is None or node.name in writer.constants.overrides:
        value = writer.folded(node, type)
    elif is_integer and not writer.constants.is_integer_arithmetic(node.value):
        value, note = writer.folded(node, type), f"  // {s.spell(node.value)}"
    else:
        value = writer.value(node.value)
        if writer.taken(node.line):
            value = writer.folded(node, type)
    if (
        is_integer
        and value.bounds
        and value.bounds[0] != (exact := writer.constants.value(node)[0])
    ):
        value = Code(f"({exact}L)", type)  # It needs 64 bits, so each use of it is worked out here.
    text = f"#define {writer.naming.of(node)} {value:atom}{note}"
    return writer.comments.around([Line(text, node.line)], node)


def _table(writer: Writer, value: Any, type: Any) -> str:
    if not isinstance(type, ArrayType):
        return literal(writer.unit, value, type).text
    inside = f"{{{', '.join(_table(writer, part, type.element) for part in value)}}}"
    return inside if writer.unit.types.is_bare_array(type) else f"{{{inside}}}"


def _write_helper(unit: Unit, wgsl: str, name: str, is_guarded: bool) -> list[Line]:
    tree = typed(wgsl)
    (function,) = tree.names.module.values()
    assert isinstance(function, s.Function) and not tree.faults, (wgsl, tree.faults)
    usage = Usage(tree, function, [])
    writer = Writer(unit, usage, Naming(usage, unit.dialect), Constants(tree, {}), Comments(wgsl))
    outer, unit.is_guarded = unit.is_guarded, is_guarded
    lines = writer.write_function(function, name)
    unit.is_guarded = outer
    return [Line(line.text) for line in lines]


def _joined(sections: Iterable[list[Line]]) -> list[Line]:
    """The sections, with long lines broken, and one blank line wherever there would be several."""
    lines: list[Line] = []
    for line in (line for section in sections for line in [Line(""), *section]):
        if line.text or (lines and lines[-1].text):
            lines += wrapped(line)
    return lines
