"""Every exercise's solution, and every starter that is a whole kernel, at a real size."""

from functools import cache

import numpy as np

import gpulab as gl
from gpulab.course.judging.arithmetic import whole_numbers

_USUAL = {"n": 2**21, "rows": 4096, "cols": 2048}
_IMAGE = {"rows": 512, "cols": 512}
_SIZES = {
    "to_planes": {"rows": 1024, "cols": 1024},
    "grid_stride": {"n": 2**20},
    "copy_view": {"rows": 2048, "cols": 2048, "row_step": 6144},
    "gather_rows": {"n": 4096, "entries": 4096, "cols": 2048},
    "pad_the_tile": {"n": 2048},
    "rank_in_row": {"rows": 32768, "cols": 64},
    "diffuse": {"rows": 32768, "cols": 64, "steps": 100},
    "dilated_conv": {"n": 3 * 2**20 + 8, "out_n": 2**20},
    "max_pool": {"rows": 3072, "cols": 3072, "out_rows": 1024, "out_cols": 1024},
    "conv_layer": _IMAGE | {"channels": 16, "filters": 16},
    "unfold_patches": _IMAGE | {"out_rows": 510, "out_cols": 510},
    "avg_pool_backward": {"rows": 2049, "cols": 2049, "out_rows": 1024, "out_cols": 1024},
    "causal_attention": {"n": 8192},
    "flash_attention": {"queries": 8192, "keys": 8192},
    "bias_gelu": {"rows": 1024, "cols": 2048},
    "split_heads": {"tokens": 2048, "heads": 12, "width": 64},
}


@cache
def _noise():
    return np.resize(np.random.default_rng(0).standard_normal(1_000_003, np.float32), 2**24)


def launches(exercise):
    """A function that launches each version. Buffers repeat a small case's values, or are noise."""
    small = exercise.cases()[-1]
    wanted = dict.fromkeys("mnk", 1024) if "k" in small.sizes else _SIZES.get(exercise.name, _USUAL)
    sizes = {name: wanted.get(name, value) for name, value in small.sizes.items()}
    tensors = {}
    for name, dtype in exercise.buffers.items():
        recipe = exercise.inputs.get(name)
        size = np.prod(whole_numbers(recipe, sizes)) if isinstance(recipe, str) else 2**24
        if name not in small.inputs:
            tensors[name] = gl.empty(2**24, dtype=dtype)
        else:
            is_noise = dtype.kind == "f" and size > 1
            values = _noise()[:size] if is_noise else np.resize(small.inputs[name], 2**21)
            tensors[name] = gl.tensor(values)
    kernels = {"solution": exercise.kernel()}
    if exercise.repair:
        kernels["starter"] = exercise.kernel(exercise.starter)
    numbers = small.uniforms | sizes
    return {name: lambda k=kernel: k(**tensors, **numbers) for name, kernel in kernels.items()}
