"""The four types that a buffer can hold, as NumPy and as WGSL name them."""

import numpy as np

FLOAT32 = np.dtype("float32")
FLOAT16 = np.dtype("float16")
INT32 = np.dtype("int32")
UINT32 = np.dtype("uint32")

WGSL_NAMES: dict[np.dtype, str] = {FLOAT32: "f32", FLOAT16: "f16", INT32: "i32", UINT32: "u32"}
