"""A GPU kernel lab: write WGSL, and learn why it is wrong or slow.

import gpulab as gl

x = gl.randn((512, 512))
gl.bench(lambda: x @ x)
"""

import sys as _sys
from importlib import import_module as _import_module
from typing import TYPE_CHECKING, Any

from gpulab import nn
from gpulab.core import habits as _habits
from gpulab.core import spellings as _spellings
from gpulab.core.attention import attention
from gpulab.core.autograd import no_grad
from gpulab.core.creation import arange, empty, full, ones, randn, tensor, to_numpy, zeros
from gpulab.core.custom_function import Function
from gpulab.core.custom_op import CustomOp
from gpulab.core.functions import (
    abs,
    add,
    argmax,
    avg_pool2d,
    clip,
    concatenate,
    conv2d,
    cos,
    cross_entropy,
    div,
    equal,
    exp,
    gelu,
    log,
    log_softmax,
    matmul,
    max,
    max_pool2d,
    maximum,
    mean,
    min,
    minimum,
    mul,
    neg,
    pow,
    relu,
    rsqrt,
    sigmoid,
    silu,
    sin,
    softmax,
    sqrt,
    sub,
    sum,
    tanh,
    where,
)
from gpulab.core.gradcheck import gradcheck
from gpulab.core.norms import add_layer_norm, add_rms_norm, layer_norm, rms_norm
from gpulab.core.randomness import seed
from gpulab.core.saving import load, save
from gpulab.core.shaping import empty_like, split, stack, zeros_like
from gpulab.core.tensor import Tensor, backward
from gpulab.errors import Error, LimitError, ShaderError
from gpulab.ops.planned import clear_cache
from gpulab.released import OldPaths as _OldPaths
from gpulab.runtime.device import device, devices, memory_info, release_memory, sync, use_device
from gpulab.runtime.kernel import Kernel
from gpulab.runtime.pipeline import cache_info

if TYPE_CHECKING:
    from gpulab.checker import check
    from gpulab.estimator import estimate
    from gpulab.lab.access import explore_access, plot_access
    from gpulab.lab.explore.explorer import explore
    from gpulab.perf.autotune import autotune
    from gpulab.perf.profile import profile
    from gpulab.perf.sweep import load_sweep, sweep
    from gpulab.perf.timing import bench
    from gpulab.replay.captured import capture

_sys.meta_path.append(_OldPaths())

# These bring in a parser, plots or widgets, so each loads when it is first used.
_TOOLS = {
    "capture": "replay.captured",
    "check": "checker",
    "estimate": "estimator",
    "explore": "lab.explore",
    "explore_access": "lab.access",
    "plot_access": "lab.access",
    "autotune": "perf.autotune",
    "profile": "perf.profile",
    "load_sweep": "perf.sweep",
    "sweep": "perf.sweep",
    "bench": "perf.timing",
}

__all__ = [
    "CustomOp",
    "Error",
    "Function",
    "Kernel",
    "LimitError",
    "ShaderError",
    "Tensor",
    "abs",
    "add",
    "add_layer_norm",
    "add_rms_norm",
    "arange",
    "argmax",
    "attention",
    "autotune",
    "avg_pool2d",
    "backward",
    "bench",
    "cache_info",
    "capture",
    "check",
    "clear_cache",
    "clip",
    "concatenate",
    "conv2d",
    "cos",
    "cross_entropy",
    "device",
    "devices",
    "div",
    "empty",
    "empty_like",
    "equal",
    "estimate",
    "exp",
    "explore",
    "explore_access",
    "full",
    "gelu",
    "gradcheck",
    "layer_norm",
    "load",
    "load_sweep",
    "log",
    "log_softmax",
    "matmul",
    "max",
    "max_pool2d",
    "maximum",
    "mean",
    "memory_info",
    "min",
    "minimum",
    "mul",
    "neg",
    "nn",
    "no_grad",
    "ones",
    "plot_access",
    "pow",
    "profile",
    "randn",
    "release_memory",
    "relu",
    "rms_norm",
    "rsqrt",
    "save",
    "seed",
    "sigmoid",
    "silu",
    "sin",
    "softmax",
    "split",
    "sqrt",
    "stack",
    "sub",
    "sum",
    "sweep",
    "sync",
    "tanh",
    "tensor",
    "to_numpy",
    "use_device",
    "where",
    "zeros",
    "zeros_like",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in ("browser", "course", "ports"):
        return _import_module(f"gpulab.{name}")
    if name not in _TOOLS:
        _habits.refuse_name("gpulab", name, _spellings.PACKAGE)
    return getattr(_import_module(f"gpulab.{_TOOLS[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext gpulab` adds the `%%wgsl` and `%%exercise` cells, and findings' buttons."""
    for module in ("lab.magics", "lab.access.buttons", "course.magics"):
        _import_module(f"gpulab.{module}").register(shell)
