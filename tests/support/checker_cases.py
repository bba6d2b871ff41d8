"""Calls of public ops, at odd sizes, that between them launch every shader of the library."""

from contextlib import contextmanager
from unittest import mock

import numpy as np

import gpulab as gl
from gpulab.ops import winograd
from gpulab.ops.planned import forget_plans
from gpulab.paths import SHADERS

FAMILIES = [
    "attention",
    "common",
    "conv",
    "cross_entropy",
    "elementwise",
    "index",
    "matmul",
    "norm",
    "pool",
    "reduce",
    "softmax",
]


def with_gradients(op, *shapes, **options):
    """A function that runs `op` forward and backward, and returns the result and the gradients."""

    def run():
        inputs = [gl.randn(shape, seed=n, requires_grad=True) for n, shape in enumerate(shapes)]
        outputs = op(*inputs, **options)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        total = outputs[0] if len(outputs) == 1 else outputs[0] + outputs[1]
        total.backward(gl.randn(total.shape, seed=9))
        return [*outputs, *(x.grad for x in inputs)]

    return run


def forward(op, *shapes, **options):
    """A function that runs `op` and returns its result."""
    return lambda: [op(*(gl.randn(s, seed=n) for n, s in enumerate(shapes)), **options)]


@contextmanager
def other_plans():
    """For a while in which ops must choose otherwise than they have, and than they will."""
    forget_plans()
    yield
    forget_plans()


def with_limit(name, value, case):
    """`case`, on a device that claims a lower limit."""

    def run():
        with mock.patch.dict(gl.device().limits, {name: value}), other_plans():
            return case()

    return run


def by_winograd(case):
    """`case`, with a method that only large convolutions would get."""

    def run():
        with mock.patch.multiple(winograd, _FEWEST_CHANNELS=1, _FEWEST_PRODUCTS=1), other_plans():
            return case()

    return run


def plain_add(x, y):
    """Only a benchmark launches this one."""
    launch = gl.Kernel.from_file(SHADERS / "elementwise" / "plain_add.wgsl")
    return launch(x, y, gl.empty(x.shape), n=x.size, threads=x.size)


def copy_halves():
    """The runtime launches this one by itself, where `check` does not see it."""
    launch = gl.Kernel.from_file(SHADERS / "index" / "copy_halves.wgsl")
    x, y = gl.randn(37, seed=0, dtype="float16"), gl.zeros(37, dtype="float16")
    return [launch(x, y, source_start=0, target_start=0, n=37, threads=37)]


def fill():
    """The runtime launches this one by itself too."""
    launch = gl.Kernel.from_file(SHADERS / "index" / "fill.wgsl")
    return [launch(gl.empty((37, 4), "uint32"), pattern=(1, 2, 3, 4), threads=37)]


def plain_norm(x, residual, weight):
    """Only a lesson launches the first rungs. This grid is folded, and has a workgroup too many."""
    launch = gl.Kernel.from_file(SHADERS / "norm" / "1_plain.wgsl")
    (rows, cols), outputs = x.shape, (gl.empty(x.shape), gl.empty(x.shape))
    grid = (2, rows // 2 + 1)
    return launch(x, residual, weight, *outputs, rows=rows, cols=cols, eps=1e-6, workgroups=grid)


def plain_softmax(x):
    launch = gl.Kernel.from_file(SHADERS / "softmax" / "1_plain.wgsl")
    rows, cols = x.shape
    return launch(x, gl.empty(x.shape), rows=rows, cols=cols, workgroups=(2, rows // 2 + 1))


def adamw():
    weight = gl.randn(67, seed=0, requires_grad=True)
    weight.grad = gl.randn(67, seed=1)
    gl.nn.AdamW([weight]).step()
    return [weight]


SMALL = {"tile": 16, "thread_tile": 4, "depth": 4}
RUNGS = {
    "naive": {"kernel": "naive"},
    "coalesced": {"kernel": "coalesced"},
    "tiled": {"kernel": "tiled", "tile": 8},
    "register": {"kernel": "register", **SMALL},
    "vectorized": {"kernel": "vectorized", **SMALL},
    "pipelined": {"kernel": "pipelined", **SMALL},
    "pipelined, spare threads": {"kernel": "pipelined", **SMALL, "tile": 32, "depth": 3},
}
TRANSPOSED = {"transpose_a": True, "transpose_b": True}
CONV = {"stride": (2, 1), "padding": (1, 2), "dilation": (1, 2), "groups": 2}
POOL = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}

CASES = {
    **{name: forward(gl.matmul, (19, 21), (21, 17), **rung) for name, rung in RUNGS.items()},
    **{
        f"{name}, transposed": forward(gl.matmul, (2, 13, 20), (2, 18, 13), **rung, **TRANSPOSED)
        for name, rung in RUNGS.items()
    },
    "matmul, aligned": forward(
        gl.matmul, (13, 20), (13, 28), **RUNGS["pipelined"], transpose_a=True
    ),
    "matmul, exact": forward(gl.matmul, (16, 8), (8, 32), **RUNGS["vectorized"]),
    "matmul": with_gradients(gl.matmul, (35, 9), (9, 33)),
    "matrix times vector": forward(gl.matmul, (5, 37), (37,)),
    "vector times matrix": forward(gl.matmul, (37,), (37, 5)),
    "elementwise": with_gradients(lambda x: gl.gelu(gl.sin(x)) * gl.tanh(x), (3, 67)),
    "elementwise, wide": with_gradients(lambda x: gl.sigmoid(x) ** gl.cos(x), (3, 68)),
    "plain add": forward(plain_add, (67,), (67,)),
    "broadcast": with_gradients(lambda x, y, z: x * y + z, (3, 5, 7), (5, 1), (7,)),
    "sum of rows": with_gradients(gl.sum, (5, 301), axis=1),
    "max of rows, by a tree": forward(gl.max, (3, 404), axis=1, workgroup_size=24),
    "mean of everything": forward(gl.mean, (9001,)),
    "max of columns": with_gradients(gl.max, (2, 71, 5), axis=1),
    "sum of columns, wide": forward(gl.sum, (37, 12), axis=0),
    "argmax": forward(gl.argmax, (7, 33), axis=1),
    "argmax, in slices": forward(lambda x: (x > 0).argmax(0), (131, 3)),
    "softmax": with_gradients(gl.softmax, (5, 67)),
    "log_softmax, wide": with_gradients(gl.log_softmax, (3, 1100)),
    "softmax, long rows": with_gradients(gl.softmax, (2, 67), workgroup_size=6),
    "softmax, long rows, on a folded grid": with_limit(
        "max-compute-workgroups-per-dimension",
        4,
        with_gradients(gl.softmax, (5, 19), workgroup_size=2),
    ),
    "softmax, plain": forward(plain_softmax, (3, 67)),
    "cross_entropy": with_gradients(lambda x: gl.cross_entropy(x, gl.tensor([0, 6, 3])), (3, 7)),
    "add_rms_norm, plain": forward(lambda *inputs: plain_norm(*inputs)[0], (3, 67), (3, 67), (67,)),
    "rms_norm": with_gradients(gl.rms_norm, (7, 33), (33,)),
    "layer_norm, many rows": with_gradients(gl.layer_norm, (37, 268), (268,), (268,)),
    "add_layer_norm": with_gradients(gl.add_layer_norm, (5, 67), (5, 67), (67,), (67,)),
    "add_layer_norm, long rows": with_gradients(
        gl.add_layer_norm, (37, 67), (37, 67), (67,), (67,), workgroup_size=6
    ),
    "rms_norm, long rows, on a folded grid": with_limit(
        "max-compute-workgroups-per-dimension",
        10,
        with_gradients(gl.rms_norm, (83, 19), (19,), workgroup_size=2),
    ),
    "slice": with_gradients(lambda x: x[:, ::2], (5, 7)),
    "transpose": with_gradients(lambda x: x.transpose(0, 2, 1), (2, 37, 45)),
    "transpose, wide": forward(lambda x: x.transpose(0, 2, 1), (2, 36, 44)),
    "transpose, wide, on a folded grid": with_limit(
        "max-compute-workgroups-per-dimension", 4, forward(lambda x: x.T, (12, 140))
    ),
    "adamw": adamw,
    "fill": fill,
    "concatenate": with_gradients(lambda x, y: gl.concatenate([x, y], axis=1), (3, 4), (3, 8)),
    "gather": with_gradients(lambda x: x[gl.tensor(np.array([4, 0, 4, 2]))], (5, 7)),
    "gather, from a table in parts": with_limit(
        "max-storage-buffer-binding-size",
        1024,
        with_gradients(lambda x: x[gl.tensor([99, 0, 40])], (100, 7)),
    ),
    "gather, sorted in two passes": with_gradients(lambda x: x[np.arange(37) * 5 % 9 - 4], (5, 2)),
    "gather, of one row": with_gradients(lambda x: x[np.full(64, 4)], (5, 2)),
    "conv2d, tiled": with_gradients(gl.conv2d, (2, 3, 5, 3), (5, 3, 3, 2), (5,), padding=(0, 1)),
    "conv2d, folded": with_gradients(gl.conv2d, (1, 2, 5, 5), (5, 2, 3, 3), stride=2),
    "conv2d, 1×1": forward(gl.conv2d, (3, 5, 2, 2), (6, 5, 1, 1)),
    "conv2d, depthwise": with_gradients(
        gl.conv2d, (1, 2, 15, 3), (2, 1, 3, 3), padding=1, groups=2
    ),
    "conv2d, by Winograd": by_winograd(with_gradients(gl.conv2d, (2, 2, 5, 7), (4, 2, 3, 3))),
    "transpose, on a folded grid": with_limit(
        "max-compute-workgroups-per-dimension", 4, forward(lambda x: x.T, (33, 140))
    ),
    "conv2d": with_gradients(gl.conv2d, (2, 4, 7, 6), (6, 2, 3, 2), (6,), **CONV),
    "max_pool2d": with_gradients(gl.max_pool2d, (2, 3, 7, 9), **POOL),
    "avg_pool2d": with_gradients(gl.avg_pool2d, (2, 3, 7, 9), **POOL),
    "attention": with_gradients(gl.attention, (2, 5, 8), (1, 35, 8), (1, 35, 8), causal=True),
    "attention, split keys": with_limit(
        "max-compute-workgroups-per-dimension",
        7,
        forward(gl.attention, (5, 1, 5), (1, 1030, 5), (1, 1030, 9), length=70),
    ),
    "float16 matmul": forward(lambda a: (half := a.astype("float16")) @ half.T, (9, 7)),
    "float16 copy": copy_halves,
}


def runnable():
    """The names of the cases that this adapter can run."""
    return [name for name in CASES if "float16" not in name or "shader-f16" in gl.device().features]
