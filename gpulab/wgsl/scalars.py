"""WGSL's scalar types, as NumPy and as WGSL name them."""

import numpy as np

FLOAT32 = np.dtype("float32")
FLOAT16 = np.dtype("float16")
INT32 = np.dtype("int32")
UINT32 = np.dtype("uint32")
BOOL = np.dtype(bool)
# A literal such as `1` or `0.5` is abstract: it takes the type of the value that it meets.
ABSTRACT_INT = np.dtype("int64")
ABSTRACT_FLOAT = np.dtype("float64")
# What an abstract value becomes when it meets no other type.
DEFAULT_DTYPES: dict[np.dtype, np.dtype] = {ABSTRACT_INT: INT32, ABSTRACT_FLOAT: FLOAT32}
# The letters that end a literal such as `1u` or a type such as `vec4f`.
SUFFIXES: dict[str, np.dtype] = {"f": FLOAT32, "h": FLOAT16, "i": INT32, "u": UINT32}

# The four types that a buffer can hold.
WGSL_NAMES: dict[np.dtype, str] = {FLOAT32: "f32", FLOAT16: "f16", INT32: "i32", UINT32: "u32"}
