"""Reaching into variables: members, elements, pointers, loads and stores."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gpulab.ports.translator.code import ATOM, INDENT, UNARY, Code, Line, filled, indented
from gpulab.ports.translator.types import has_padding, is_matrix, is_vec3, is_vector, scalar_name
from gpulab.ports.translator.unit import Unit
from gpulab.wgsl.layout import ArrayType, Numeric, StructType
from gpulab.wgsl.scalars import UINT32
from gpulab.wgsl.syntax import Refusal
from gpulab.wgsl.types import PointerType


def address(unit: Unit, place: Code, writable: bool = True) -> Code:
    """`&place`. A pointer to a bare array is C's usual one, to its first element."""
    type = PointerType(place.space, place.type, writable)
    if place.form == "packed":
        raise Refusal(
            "it has no pointer to a vec3 that shares its 16 bytes with the next member; copy the "
            "vector to a `var`, or point to the whole struct"
        )
    if unit.types.is_bare_array(place.type):
        return Code(place.text, type, place.precedence)
    if _is_dereference(place):
        return Code(place.text[1:], type)
    return Code(f"&{place:unary}", type, UNARY)


def dereference(unit: Unit, pointer: Code) -> Code:
    """`*pointer`."""
    target, space = pointer.type.target, pointer.type.space
    if unit.types.is_bare_array(target):
        return Code(pointer.text, target, pointer.precedence, space=space)
    if pointer.text.startswith("&"):
        return Code(pointer.text[1:], target, space=space, form=_form(unit, target, space, True))
    return Code(f"*{pointer:atom}", target, UNARY, space=space, form=_form(unit, target, space))


def member(unit: Unit, struct: Code, name: str) -> Code:
    type = struct.type.member_types[name]
    is_packed = unit.types.is_packed(struct.type, name)
    form = "packed" if is_packed else _form(unit, type, struct.space)
    return Code(_dotted(struct, unit.naming.member(name)), type, space=struct.space, form=form)


def element(unit: Unit, whole: Code, index: Code) -> Code:
    """`whole[index]`, of an array, a matrix or a vector."""
    type = whole.type.element
    if is_vector(whole.type):
        return _indexed_component(unit, whole, index)
    if unit.types.is_bare_array(whole.type):
        elements = whole.at(ATOM)
    else:
        elements = _dotted(whole, "columns" if is_matrix(whole.type) else "at")
    form = _form(unit, type, whole.space, is_element=True)
    return Code(f"{elements}[{index}]", type, space=whole.space, form=form)


def component(unit: Unit, vector: Code, number: int) -> Code:
    is_packed = vector.form == "packed"
    text = f"{vector:atom}[{number}]" if is_packed else _dotted(vector, "xyzw"[number])
    return Code(text, vector.type.element, bounds=vector.bounds, space=vector.space)


def components(unit: Unit, x: Code) -> list[Code]:
    return [component(unit, x, n) for n in range(x.type.count)] if x.type.shape else [x]


def load(unit: Unit, place: Code) -> Code:
    """The value that a place holds."""
    if place.form != "packed":
        return place
    return filled(
        unit.dialect.vec3["load_packed"], place.type, place, T=unit.types.name(place.type)
    )


def store(unit: Unit, place: Code, value: Code) -> str:
    """`place = value`, which like WGSL leaves the padding in a buffer as it was."""
    type = place.type
    if place.form:
        words = _pointer_words(unit, place) | {"T": unit.types.name(type)}
        return unit.dialect.vec3[f"store_{place.form}"].format(place, value, **words)
    if place.space == "storage" and not is_vector(type) and has_padding(type):
        return f"{_storer(unit, type)}({address(unit, place)}, {value})"
    return f"{place} = {value}"


def _form(unit: Unit, type: Any, space: str, is_element: bool = False) -> str:
    is_padded = is_element if "padded" in unit.dialect.vec3 else space == "storage"
    return "padded" if is_vec3(type) and is_padded else ""


def _is_dereference(place: Code) -> bool:
    return place.precedence == UNARY and place.text.startswith("*")


def _dotted(whole: Code, name: str) -> str:
    # OpenCL has no `->` for the components of a vector.
    if _is_dereference(whole) and not is_vector(whole.type):
        return f"{whole.text[1:]}->{name}"
    return f"{whole:atom}.{name}"


def _pointer_words(unit: Unit, vector: Code) -> dict[str, str]:
    """The words for a cast to a pointer to the components."""
    scalar = scalar_name(vector.type)
    held = unit.dialect.scalars.get(f"{scalar}_component") or unit.types.name(vector.type.element)
    return {"S": held, "space": unit.types.qualifier(vector.space or "function")}


def _indexed_component(unit: Unit, vector: Code, index: Code) -> Code:
    type, pattern = vector.type.element, unit.dialect.component
    if index.bounds and index.bounds[0] == index.bounds[1] and index.is_simple:
        return component(unit, vector, min(max(index.bounds[0], 0), vector.type.count - 1))
    if vector.form == "packed" or not pattern:
        return Code(f"{vector:atom}[{index}]", type, space=vector.space)
    if not vector.space:  # It has no address, but a helper's parameter has one.
        return unit.call_formula("component", "a[b]", type, [vector, index])
    text = pattern.format(vector, index, **_pointer_words(unit, vector))
    return Code(text, type, space=vector.space)


def _storer(unit: Unit, type: Any) -> str:
    name = unit.types.name(type)

    def write(storer: str) -> list[Line]:
        pointer = Code(unit.naming.fresh("place"), PointerType("storage", type, True))
        value = Code(unit.naming.fresh("stored"), type)
        body = [*_store_parts(unit, dereference(unit, pointer), value)]
        parameters = f"{unit.types.declare(pointer.type, pointer.text)}, {name} {value}"
        return [
            Line("// Stores part by part, since WGSL never writes to padding."),
            Line(f"{unit.dialect.function}void {storer}({parameters}) {{"),
            *indented(map(Line, body)),
            Line("}"),
        ]

    return unit.type_helper(f"store_{name}", write)


def _store_parts(unit: Unit, place: Code, value: Code) -> Iterator[str]:
    type = place.type
    if isinstance(type, StructType):
        for name in type.members:
            yield from _store_parts(unit, member(unit, place, name), member(unit, value, name))
    elif isinstance(type, ArrayType) or is_matrix(type):
        i = Code(unit.naming.fresh("part"), Numeric(UINT32))
        yield f"for (int {i} = 0; {i} < {type.count}; {i}++) {{"
        inside = _store_parts(unit, element(unit, place, i), element(unit, value, i))
        yield from (INDENT + line for line in inside)
        yield "}"
    else:
        yield f"{store(unit, place, load(unit, replace(value, space='function')))};"
