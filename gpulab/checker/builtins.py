"""The built-in functions that only compute: numeric, bit and packing."""

import functools
from collections.abc import Callable

import numpy as np

from gpulab.checker.values import Value, concrete, unify
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.scalars import ABSTRACT_FLOAT, FLOAT16, FLOAT32, INT32, UINT32

Builtin = Callable[..., Value]


def _numeric(function: Builtin) -> Builtin:
    return lambda *arguments: function(*unify(*arguments))


def _floating(function: Builtin) -> Builtin:
    """As `_numeric`, but `sqrt(4)` reads its integer literal as a float."""
    return lambda *arguments: function(*unify(*arguments, np.empty(0, ABSTRACT_FLOAT))[:-1])


def _integer(function: Builtin) -> Builtin:
    return lambda argument: function(concrete(argument))


def _clamp(x: np.ndarray, low: Value, high: Value) -> np.ndarray:
    return np.fmin(np.fmax(x, low), high)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=0, dtype=a.dtype)


def _length(x: np.ndarray) -> np.ndarray:
    return np.sqrt(_dot(x, x)) if x.ndim > 1 else np.abs(x)


def _smoothstep(low: np.ndarray, high: np.ndarray, x: np.ndarray) -> np.ndarray:
    t = _clamp((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def _refract(incident: np.ndarray, normal: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    cosine = _dot(normal, incident)
    k = 1 - ratio * ratio * (1 - cosine * cosine)
    return np.where(k < 0, 0, ratio * incident - (ratio * cosine + np.sqrt(k)) * normal)


def _ldexp(x: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    return _floating(lambda x: np.ldexp(x, exponent.astype(INT32)))(x)


def _select(if_false: np.ndarray, if_true: np.ndarray, condition: np.ndarray) -> np.ndarray:
    return np.where(condition, *unify(if_true, if_false))


def bitcast(value: np.ndarray, type: Numeric) -> np.ndarray:
    """`bitcast<type>(value)`."""
    by_lane = np.ascontiguousarray(np.atleast_2d(concrete(value)).T)
    return by_lane.view(type.dtype).T.reshape(*type.shape, -1)


def _bit_length(x: np.ndarray) -> np.ndarray:
    """How many bits are left of `x` without its leading zeros."""
    return np.frexp(x.astype(UINT32).astype(np.float64))[1].astype(x.dtype)


def _trailing_zeros(x: np.ndarray) -> np.ndarray:
    return np.bitwise_count((~x & (x - 1)).astype(UINT32)).astype(x.dtype)


def _reverse_bits(x: np.ndarray) -> np.ndarray:
    return functools.reduce(np.bitwise_or, (((x >> bit) & 1) << (31 - bit) for bit in range(32)))


def _bit_field(offset: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the width of a field, cut to 32 bits, in a type wide enough to shift."""
    start = np.minimum(offset.astype(np.int64), 32)
    return start, np.minimum(count, 32 - start)


def _extract_bits(x: np.ndarray, offset: np.ndarray, count: np.ndarray) -> np.ndarray:
    x, (start, width) = concrete(x), _bit_field(offset, count)
    field = (x >> start) & ((1 << width) - 1)
    sign = (1 << width) >> 1 if x.dtype == INT32 else 0
    return ((field ^ sign) - sign).astype(x.dtype)


def _insert_bits(x: np.ndarray, new: np.ndarray, offset: Value, count: Value) -> np.ndarray:
    (x, new), (start, width) = concrete(unify(x, new)), _bit_field(offset, count)
    mask = ((1 << width) - 1) << start
    return ((x & ~mask) | ((new << start) & mask)).astype(x.dtype)


def _pack(parts: np.ndarray, dtype: type) -> np.ndarray:
    return bitcast(parts.astype(dtype), Numeric(UINT32))


def _unpack(word: np.ndarray, dtype: type) -> np.ndarray:
    return word.astype(UINT32)[:, None].view(dtype).T


def _packing() -> dict[str, Builtin]:
    """`pack4x8snorm`, `unpack4xU8`, `dot4I8Packed` and their relatives."""

    def normalized(suffix: str, dtype: type) -> dict[str, Builtin]:
        low, scale = -1 if "snorm" in suffix else 0, np.iinfo(dtype).max
        return {
            f"pack{suffix}": lambda x: _pack(np.floor(0.5 + scale * _clamp(x, low, 1)), dtype),
            f"unpack{suffix}": lambda word: np.fmax(
                _unpack(word, dtype).astype(FLOAT32) / scale, -1
            ),
        }

    def bytewise(sign: str, dtype: type, wide: np.dtype) -> dict[str, Builtin]:
        def unpack(word: np.ndarray) -> np.ndarray:
            return _unpack(word, dtype).astype(wide)

        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return {
            f"pack4x{sign}8": lambda x: _pack(x, dtype),
            f"pack4x{sign}8Clamp": lambda x: _pack(_clamp(x, low, high), dtype),
            f"unpack4x{sign}8": unpack,
            f"dot4{sign}8Packed": lambda a, b: _dot(unpack(a), unpack(b)),
        }

    return {
        **normalized("4x8snorm", np.int8),
        **normalized("4x8unorm", np.uint8),
        **normalized("2x16snorm", np.int16),
        **normalized("2x16unorm", np.uint16),
        **bytewise("I", np.int8, INT32),
        **bytewise("U", np.uint8, UINT32),
        "pack2x16float": lambda x: _pack(x, np.float16),
        "unpack2x16float": lambda word: _unpack(word, np.float16).astype(FLOAT32),
    }


_NAMED_AS_IN_NUMPY = (
    "acos acosh asin asinh atan atan2 atanh ceil cos cosh degrees exp exp2 floor log log2 radians "
    "round sin sinh sqrt tan tanh trunc"
)
_FLOATING: dict[str, Builtin] = {
    **{name: getattr(np, name) for name in _NAMED_AS_IN_NUMPY.split()},
    "cross": lambda a, b: a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]],
    "determinant": lambda m: np.linalg.det(m.T.astype(np.float64)).astype(m.dtype),
    "distance": lambda a, b: _length(a - b),
    "faceForward": lambda a, b, c: np.where(_dot(b, c) < 0, a, -a),
    "fma": lambda a, b, c: (a.astype(np.float64) * b + c).astype(a.dtype),
    "fract": lambda x: x - np.floor(x),
    "frexp": lambda x: dict(zip(("fract", "exp"), np.frexp(x), strict=True)),
    "inverseSqrt": lambda x: 1 / np.sqrt(x),
    "length": _length,
    "mix": lambda a, b, t: a * (1 - t) + b * t,
    "modf": lambda x: dict(zip(("fract", "whole"), np.modf(x), strict=True)),
    "normalize": lambda x: x / _length(x),
    # A GPU computes exp2(y * log2(x)), which a negative base turns into NaN.
    "pow": lambda x, y: np.where(x < 0, np.nan, np.power(x, y)),
    "quantizeToF16": lambda x: x.astype(FLOAT16).astype(FLOAT32),
    "reflect": lambda incident, normal: incident - 2 * _dot(normal, incident) * normal,
    "refract": _refract,
    "saturate": lambda x: _clamp(x, 0, 1),
    "smoothstep": _smoothstep,
    "step": lambda edge, x: (edge <= x).astype(x.dtype),
    "transpose": lambda m: m.swapaxes(0, 1),
}
_NUMERIC: dict[str, Builtin] = {
    "abs": np.abs,
    "clamp": _clamp,
    "dot": _dot,
    "max": np.fmax,  # As on a GPU, a NaN loses to any number.
    "min": np.fmin,
    "sign": np.sign,
}
_INTEGER: dict[str, Builtin] = {
    "countLeadingZeros": lambda x: 32 - _bit_length(x),
    "countOneBits": lambda x: np.bitwise_count(x.astype(UINT32)).astype(x.dtype),
    "countTrailingZeros": _trailing_zeros,
    "firstLeadingBit": lambda x: _bit_length(np.where(x < 0, ~x, x)) - 1,
    "firstTrailingBit": lambda x: np.where(x == 0, ~x, _trailing_zeros(x)),
    "reverseBits": _reverse_bits,
}
BUILTINS: dict[str, Builtin] = {
    **{name: _floating(function) for name, function in _FLOATING.items()},
    **{name: _numeric(function) for name, function in _NUMERIC.items()},
    **{name: _integer(function) for name, function in _INTEGER.items()},
    **_packing(),
    "all": lambda x: np.atleast_2d(x).all(axis=0),
    "any": lambda x: np.atleast_2d(x).any(axis=0),
    "extractBits": _extract_bits,
    "insertBits": _insert_bits,
    "ldexp": _ldexp,
    "select": _select,
}
