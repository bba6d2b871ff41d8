"""Making values: literals, constructors and conversions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpulab.ports.translator import library, places
from gpulab.ports.translator.code import ATOM, UNARY, Code, Line, called, filled, indented
from gpulab.ports.translator.types import is_matrix, is_vector, scalar_name
from gpulab.ports.translator.unit import Unit
from gpulab.wgsl.layout import ArrayType, Numeric, StructType
from gpulab.wgsl.scalars import BOOL, FLOAT16, FLOAT32, INT32, UINT32

F32, I32, U32, BOOLEAN = Numeric(FLOAT32), Numeric(INT32), Numeric(UINT32), Numeric(BOOL)


def limits(type: Numeric) -> tuple[int, int]:
    return (-(2**31), 2**31 - 1) if type.dtype == INT32 else (0, 2**32 - 1)


def literal(unit: Unit, value: Any, type: Any, spelling: str = "") -> Code:
    """A value, as the checker holds it, written out. `spelling` is how its author wrote it."""
    if isinstance(type, StructType):
        return construct(
            unit, type, [literal(unit, value[m], t) for m, t in type.member_types.items()]
        )
    if isinstance(type, ArrayType) or type.shape:
        return construct(unit, type, [literal(unit, part, type.element) for part in value])
    with np.errstate(all="ignore"):
        number = np.asarray(value).astype(type.dtype).reshape(-1)[0]
    if type.dtype == BOOL:
        return Code(str(number).lower(), type)
    if type.dtype == FLOAT16:
        return convert(unit, literal(unit, number, F32), type)
    if type.dtype == FLOAT32:
        digits = spelling.rstrip("f")
        is_kept = ("." in digits or "e" in digits) and "x" not in digits.lower() and number
        text = f"{digits if is_kept else str(number)}f"
        text = text.replace("inff", "INFINITY").replace("nanf", "NAN")
        return Code(text, type, UNARY if text[0] == "-" else ATOM)
    digits = spelling.rstrip("iu") if spelling.lower().startswith("0x") and number >= 0 else number
    # C reads -2147483648 as the negative of a number that is too large for an int.
    text = "(-2147483647 - 1)" if number == -(2**31) else f"{digits}{'u' * (type == U32)}"
    return Code(text, type, UNARY if text[0] == "-" else ATOM, bounds=(int(number), int(number)))


def zero(unit: Unit, type: Any) -> Code:
    if isinstance(type, Numeric) and not is_matrix(type):
        return construct(unit, type, [literal(unit, 0, Numeric(type.dtype))])
    return _compound(unit, type, "")


def construct(unit: Unit, type: Any, parts: Sequence[Code]) -> Code:
    """`type(parts)`."""
    if not parts:
        return zero(unit, type)
    if isinstance(type, StructType):
        if unit.types.gaps(type) or any(unit.types.is_packed(type, m) for m in type.members):
            return called(_maker(unit, type), type, parts)
        return _compound(unit, type, ", ".join(part.text for part in parts))
    if isinstance(type, Numeric) and len(parts) == 1 and parts[0].type.shape == type.shape:
        return convert(unit, parts[0], type)
    if is_vector(type):
        return _vector(unit, type, parts)
    if is_matrix(type) and not parts[0].type.shape:
        rows = type.shape[1]
        columns = (parts[first : first + rows] for first in range(0, len(parts), rows))
        parts = [_vector(unit, type.element, column) for column in columns]
    return _compound(unit, type, f"{{{', '.join(part.text for part in parts)}}}")


def convert(unit: Unit, x: Code, type: Numeric) -> Code:
    """`x` with another type of scalar."""
    source, dialect = x.type, unit.dialect
    if source.dtype == type.dtype:
        return x
    if type == U32 and x.unsigned:
        return x.unsigned
    if type.shape:
        parts = (f"{type.element}(a[{n}])" for n in range(type.count))
        name = f"to_{unit.types.name(type)}"
        return unit.call_formula(name, f"{type}({', '.join(parts)})", type, [x])
    if source.dtype == FLOAT16:
        return convert(unit, _half(unit, "to_float", x, F32), type)
    if type.dtype == FLOAT16:
        return _half(unit, "from_float", convert(unit, x, F32), type)
    if source.dtype == FLOAT32 and type.dtype != BOOL and not unit.is_guarded:
        return library.call(unit, f"to_{scalar_name(type)}", type, [x])
    low, high = (0, 1) if source.dtype == BOOL else x.bounds or (-(2**32), 2**32)
    fits = type.dtype.kind in "iu" and limits(type)[0] <= low and high <= limits(type)[1]
    cast = filled(dialect.cast, type, x, T=unit.types.name(type))
    unsigned = x if (source, type) == (U32, I32) else None
    return replace(cast, bounds=(low, high) if fits else None, unsigned=unsigned)


def bitcast(unit: Unit, x: Code, type: Numeric) -> Code:
    source = x.type
    if source == type:
        return x
    if FLOAT16 in (source.dtype, type.dtype):
        formula = _bitcast_of_halves(source, type)
    elif type.shape:
        parts = (f"bitcast<{type.element}>(a[{n}])" for n in range(type.count))
        formula = f"{type}({', '.join(parts)})"
    elif F32 in (source, type):
        return filled(unit.dialect.bitcast[f"{source}_{type}"], type, x)
    else:
        return convert(unit, x, type)
    return unit.call_formula(f"bits_as_{unit.types.name(type)}", formula, type, [x])


def half_bits(unit: Unit, x: Code, type: Numeric) -> Code:
    """An f16 as the low half of a u32, or the reverse."""
    unit.types.name(Numeric(FLOAT16))
    return filled(unit.dialect.half["to_bits" if type == U32 else "from_bits"], type, x)


def pack_halves(unit: Unit, name: str, x: Code) -> Code:
    """`pack2x16float` or `unpack2x16float`."""
    half, pair = Numeric(FLOAT16), Numeric(FLOAT32, (2,))
    if name == "pack2x16float":
        parts = (convert(unit, Code(f"a.{letter}", F32), half) for letter in "xy")
        low, high = (half_bits(unit, part, U32) for part in parts)
        result = Code(f"{low} | ({high} << 16)", U32)
    else:
        words = Code("a & 0xffffu", U32, 0), Code("a >> 16", U32, 0)
        result = _vector(unit, pair, [convert(unit, half_bits(unit, w, half), F32) for w in words])
    signature = f"{unit.types.name(result.type)} $name({unit.types.name(x.type)} a)"
    text = f"$function {signature} {{ return {result}; }}"
    return called(unit.c_helper(name, text, []), result.type, [x])


def _bitcast_of_halves(source: Numeric, type: Numeric) -> str:
    """Each pair of halves is one word, which the packing functions make and take apart."""
    if source.dtype == FLOAT16:
        words = [f"pack2x16float(vec2f(a.{pair}))" for pair in ["xy", "zw"][: source.count // 2]]
        bits = f"vec2u({', '.join(words)})" if words[1:] else words[0]
        return f"bitcast<{type}>({bits})"
    words = ["a.x", "a.y"] if source.shape else ["a"]
    return f"{type}({', '.join(f'vec2h(unpack2x16float(bitcast<u32>({w})))' for w in words)})"


def _half(unit: Unit, direction: str, x: Code, type: Numeric) -> Code:
    unit.types.name(Numeric(FLOAT16))
    name = unit.dialect.half[direction]
    if text := unit.dialect.helpers.get(name):
        name = unit.c_helper(name, text, [])
    return called(name, type, [x])


def _vector(unit: Unit, type: Numeric, parts: Sequence[Code]) -> Code:
    name, is_splat = unit.types.name(type), len(parts) == 1
    if not unit.dialect.has_vectors and len(parts) < type.count:
        if not all(part.is_simple for part in parts if is_splat or part.type.shape):
            formula = f"{type}({', '.join('abcd'[: len(parts)])})"
            return unit.call_formula(f"{name}_of", formula, type, parts)
        parts = [*parts] * type.count if is_splat else [*_components(unit, parts)]
    return filled(unit.dialect.vector, type, T=name, parts=", ".join(part.text for part in parts))


def _components(unit: Unit, parts: Sequence[Code]) -> list[Code]:
    return [each for part in parts for each in places.components(unit, part)]


def swizzle(unit: Unit, vector: Code, letters: str) -> Code:
    letters = letters.translate(str.maketrans("rgba", "xyzw"))
    if len(letters) == 1:
        return places.component(unit, vector, "xyzw".index(letters))
    type, vector = Numeric(vector.type.dtype, (len(letters),)), places.load(unit, vector)
    if unit.dialect.has_vectors:
        return Code(f"{vector:atom}.{letters}", type, bounds=vector.bounds)
    if vector.is_simple:
        return _vector(unit, type, [swizzle(unit, vector, letter) for letter in letters])
    return unit.call_formula(letters, f"a.{letters}", type, [vector])


def _compound(unit: Unit, type: Any, inside: str) -> Code:
    return Code(unit.dialect.compound.format(T=unit.types.name(type), parts=inside), type)


def _maker(unit: Unit, type: StructType) -> str:
    """A function that builds a struct whose padding or packed members rule out braces."""
    name = unit.types.name(type)

    def write(maker: str) -> list[Line]:
        result, parameters = Code(unit.naming.fresh("made"), type, space="function"), []
        body = [f"{name} {result} = {{}};"]
        for member, member_type in type.member_types.items():
            given = Code(unit.naming.member(member), member_type)
            parameters.append(unit.types.declare(member_type, given.text))
            body.append(f"{places.store(unit, places.member(unit, result, member), given)};")
        heading = f"{unit.dialect.function}{name} {maker}({', '.join(parameters)}) {{"
        return [Line(heading), *indented(map(Line, [*body, f"return {result};"])), Line("}")]

    return unit.type_helper(f"make_{name}", write)
