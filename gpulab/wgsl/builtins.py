"""The names that WGSL declares itself, and the arguments that each built-in function takes."""

import functools
from typing import NamedTuple

import numpy as np

from gpulab.wgsl.layout import SCALARS, VECTOR_OR_MATRIX, Numeric, Type, lay_out, vector_or_matrix
from gpulab.wgsl.scalars import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, INT32, UINT32
from gpulab.wgsl.types import ExpressionType, PointerType, common_dtype, concrete, converts

BARRIERS = {"workgroupBarrier": "workgroup", "storageBarrier": "storage"}
COMPARE_EXCHANGE = "atomicCompareExchangeWeak"

# The kinds of scalar that T may hold, in NumPy's letters, and how many axes it may have.
_FLOAT, _INTEGER, _SIGNED, _NUMBER, _BOOL, _ANY = "f", "iu", "fi", "fiu", "b", "fiub"
_SCALAR, _VECTOR, _MATRIX, _EITHER = (0,), (1,), (2,), (0, 1)


class Signature(NamedTuple):
    """One overload, such as `T T -> T`, where every T is the same type.

    S is T's scalar. B and I have T's shape and hold bool and i32. A points to an atomic T.
    """

    form: str
    kinds: str = _ANY
    ranks: tuple[int, ...] = _EITHER
    keeps_abstract: bool = True


# Each signature, with the functions that have it.
_COMPUTING = {
    Signature("T -> T", _FLOAT): "acos acosh asin asinh atan atanh ceil cos cosh degrees exp exp2 "
    "floor fract inverseSqrt log log2 radians round saturate sin sinh sqrt tan tanh trunc",
    Signature("T T -> T", _FLOAT): "atan2 pow step",
    Signature("T T T -> T", _FLOAT): "fma mix smoothstep",
    Signature("T -> S", _FLOAT): "length",
    Signature("T T -> S", _FLOAT): "distance",
    Signature("T I -> T", _FLOAT): "ldexp",
    Signature("T -> T", _FLOAT, keeps_abstract=False): "quantizeToF16",
    Signature("T -> frexp", _FLOAT, keeps_abstract=False): "frexp",
    Signature("T -> modf", _FLOAT, keeps_abstract=False): "modf",
    Signature("T -> T", _FLOAT, _VECTOR): "normalize",
    Signature("T T -> T", _FLOAT, _VECTOR): "cross reflect",
    Signature("T T S -> T", _FLOAT, _VECTOR): "mix refract",
    Signature("T T T -> T", _FLOAT, _VECTOR): "faceForward",
    Signature("T -> S", _FLOAT, _MATRIX): "determinant",
    Signature("T -> transposed", _FLOAT, _MATRIX): "transpose",
    Signature("T -> T", _SIGNED): "sign",
    Signature("T -> T", _NUMBER): "abs",
    Signature("T T -> T", _NUMBER): "max min",
    Signature("T T T -> T", _NUMBER): "clamp",
    Signature("T T -> S", _NUMBER, _VECTOR): "dot",
    Signature("T -> T", _INTEGER, keeps_abstract=False): "countLeadingZeros countOneBits "
    "countTrailingZeros firstLeadingBit firstTrailingBit reverseBits",
    Signature("T u32 u32 -> T", _INTEGER, keeps_abstract=False): "extractBits",
    Signature("T T u32 u32 -> T", _INTEGER, keeps_abstract=False): "insertBits",
    Signature("T -> bool", _BOOL): "all any",
    Signature("T T bool -> T"): "select",
    Signature("T T B -> T"): "select",
    Signature("vec4f -> u32"): "pack4x8snorm pack4x8unorm",
    Signature("vec2f -> u32"): "pack2x16snorm pack2x16unorm pack2x16float",
    Signature("vec4i -> u32"): "pack4xI8 pack4xI8Clamp",
    Signature("vec4u -> u32"): "pack4xU8 pack4xU8Clamp",
    Signature("u32 -> vec4f"): "unpack4x8snorm unpack4x8unorm",
    Signature("u32 -> vec2f"): "unpack2x16snorm unpack2x16unorm unpack2x16float",
    Signature("u32 -> vec4i"): "unpack4xI8",
    Signature("u32 -> vec4u"): "unpack4xU8",
    Signature("u32 u32 -> i32"): "dot4I8Packed",
    Signature("u32 u32 -> u32"): "dot4U8Packed",
}
_ATOMIC = {
    Signature("A -> T"): "atomicLoad",
    Signature("A T ->"): "atomicStore",
    Signature("A T -> T"): "atomicAdd atomicAnd atomicExchange atomicMax atomicMin atomicOr "
    "atomicSub atomicXor",
    Signature("A T T -> exchange"): COMPARE_EXCHANGE,
}
_SUBGROUP = {
    Signature("T -> T", _NUMBER): "subgroupAdd subgroupMul subgroupMax subgroupMin "
    "subgroupExclusiveAdd subgroupExclusiveMul subgroupInclusiveAdd subgroupInclusiveMul "
    "subgroupBroadcastFirst quadSwapDiagonal quadSwapX quadSwapY",
    Signature("T -> T", _INTEGER): "subgroupAnd subgroupOr subgroupXor",
    Signature("T u32 -> T", _NUMBER): "subgroupBroadcast subgroupShuffle quadBroadcast "
    "subgroupShuffleDown subgroupShuffleUp subgroupShuffleXor",
    Signature("T i32 -> T", _NUMBER): "subgroupBroadcast subgroupShuffle quadBroadcast",
    Signature("bool -> bool"): "subgroupAll subgroupAny",
    Signature("bool -> vec4u"): "subgroupBallot",
    Signature("-> vec4u"): "subgroupBallot",
    Signature("-> bool"): "subgroupElect",
}


def _by_name(*tables: dict[Signature, str]) -> dict[str, list[Signature]]:
    overloads: dict[str, list[Signature]] = {}
    for table in tables:
        for signature, names in table.items():
            for name in names.split():
                overloads.setdefault(name, []).append(signature)
    return overloads


SIGNATURES = _by_name(_COMPUTING, _ATOMIC, _SUBGROUP, {Signature("->"): " ".join(BARRIERS)})
ATOMICS, SUBGROUP_FUNCTIONS = set(_by_name(_ATOMIC)), set(_by_name(_SUBGROUP))
CONSTANT_FUNCTIONS = {*_by_name(_COMPUTING), "bitcast"}
WAITING_FUNCTIONS = {*BARRIERS, "workgroupUniformLoad"}
FUNCTIONS = {*SIGNATURES, *WAITING_FUNCTIONS, "arrayLength", "bitcast"}
_TYPE_WORDS = {
    *SCALARS,
    *("array", "atomic", "ptr"),
    *("function", "private", "read", "read_write", "storage", "uniform", "workgroup"),
}


def is_predeclared(name: str) -> bool:
    """Whether WGSL for compute shaders without textures has this name."""
    return name in FUNCTIONS or name in _TYPE_WORDS or bool(VECTOR_OR_MATRIX.fullmatch(name))


class Overload(NamedTuple):
    """A signature with its T filled in."""

    parameters: list[ExpressionType]
    result: ExpressionType | None


def choose_overload(name: str, given: list[ExpressionType], is_constant: bool) -> Overload | None:
    """The first overload of a built-in function that takes arguments of the `given` types."""
    for signature in SIGNATURES[name]:
        words, result = (side.split() for side in signature.form.split("->"))
        if len(words) != len(given) or not (generic := _generic(signature, words, given)):
            continue
        if not (is_constant and signature.keeps_abstract):
            generic = concrete(generic)
        if not _suits(name, generic):
            continue
        parameters = [given[0] if word == "A" else _filled(word, generic) for word in words]
        if all(map(converts, given, parameters)):
            return Overload(parameters, _filled(result[0], generic) if result else None)
    return None


def _generic(signature: Signature, words: list[str], given: list[ExpressionType]) -> Numeric | None:
    """The type that T stands for in a call, or None if the arguments allow none."""
    if "A" in words:
        target = given[0].target if isinstance(given[0], PointerType) else None
        return Numeric(target.dtype) if isinstance(target, Numeric) and target.is_atomic else None
    if "T" not in words:
        return Numeric(BOOL)  # Any type will do, since nothing uses it.
    pairs = zip(words, given, strict=True)
    found = [type for word, type in pairs if word in ("T", "S") and isinstance(type, Numeric)]
    if (dtype := common_dtype(*(type.dtype for type in found))) is None:
        return None
    if dtype == ABSTRACT_INT and signature.kinds == _FLOAT:
        dtype = ABSTRACT_FLOAT
    is_allowed = dtype.kind in signature.kinds and len(found[0].shape) in signature.ranks
    return Numeric(dtype, found[0].shape) if is_allowed else None


def _suits(name: str, generic: Numeric) -> bool:
    """Two functions ask more of a shape than its number of axes."""
    if name == "determinant":
        return generic.shape[0] == generic.shape[1]
    return name != "cross" or generic.shape == (3,)


@functools.cache
def _filled(word: str, generic: Numeric) -> Type:
    """The type that a word of a signature stands for. The cache keeps each struct one type."""
    shaped: dict[str, np.dtype] = {"T": generic.dtype, "B": BOOL, "I": INT32}
    structs = {
        "frexp": {"fract": "T", "exp": "I"},
        "modf": {"fract": "T", "whole": "T"},
        "exchange": {"old_value": "T", "exchanged": "B"},
    }
    if word in shaped:
        return Numeric(shaped[word], generic.shape)
    if word in structs:
        members = [(name, _filled(w, generic), None, None) for name, w in structs[word].items()]
        return lay_out(f"{word} result", [*members])
    if word == "transposed":
        return Numeric(generic.dtype, generic.shape[::-1])
    if spelled := VECTOR_OR_MATRIX.fullmatch(word):
        return vector_or_matrix(spelled, None)
    return Numeric(generic.dtype if word == "S" else SCALARS[word])


def binary_overload(operator: str, left: ExpressionType, right: ExpressionType) -> Overload | None:
    """What `left operator right` converts its operands to, and gives; None if WGSL forbids it."""
    if not (isinstance(left, Numeric) and isinstance(right, Numeric)):
        return None
    if operator in ("<<", ">>"):
        distance = Numeric(UINT32, left.shape)
        is_allowed = left.dtype.kind in _INTEGER and converts(right, distance)
        return Overload([left, distance], left) if is_allowed else None
    dtype = common_dtype(left.dtype, right.dtype)
    shape = _result_shape(operator, left.shape, right.shape)
    if dtype is None or shape is None or dtype.kind not in _OPERAND_KINDS.get(operator, _NUMBER):
        return None
    result = Numeric(BOOL if operator in _COMPARISONS else dtype, shape)
    return Overload([Numeric(dtype, left.shape), Numeric(dtype, right.shape)], result)


UNARY_KINDS = {"-": _SIGNED, "!": _BOOL, "~": _INTEGER}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_OPERAND_KINDS = {
    **dict.fromkeys(["&&", "||"], _BOOL),
    **dict.fromkeys(["&", "|"], _INTEGER + _BOOL),
    **dict.fromkeys(["==", "!="], _ANY),
    "^": _INTEGER,
}
Shape = tuple[int, ...]


def _result_shape(operator: str, left: Shape, right: Shape) -> Shape | None:
    has_matrix = 2 in (len(left), len(right))
    if has_matrix and operator == "*":
        if not left or not right:
            return left or right
        if len(left) == 1:  # A row vector times a matrix. A matrix's shape is (columns, rows).
            return right[:1] if left[0] == right[1] else None
        return (*right[:-1], left[1]) if left[0] == right[-1] else None
    if has_matrix:
        return left if left == right and operator in ("+", "-") else None
    if operator in ("&&", "||"):
        return None if left or right else ()
    if operator in ("+", "-", "*", "/", "%") and not (left and right):
        return left or right
    return left if left == right else None
