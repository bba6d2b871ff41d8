"""NumPy's answers for the ported kernels, and checks that work on any backend."""

import numpy as np

from gpulab import ports

UNARY = {
    "exp": np.exp,
    "log": np.log,
    "sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
}
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "pow": np.power,
}
ELEMENTWISE = UNARY | BINARY
AWKWARD = [0, 1, -1, 2, -3, 0.5, 44, 50, 100, -100, np.nan]
TRANSPOSES = [(False, False), (False, True), (True, False), (True, True)]

# m, k, n: whole tiles only, whole and cut tiles together, and rows that are not 16-byte aligned.
TENSOR_CORE_SIZES = [(128, 64, 256), (136, 72, 264), (131, 67, 133), (1, 1, 1), (3, 0, 5)]


def assert_close(got, want, rtol=1e-5, atol=1e-4):
    assert isinstance(got, np.ndarray)
    assert (got.dtype, got.shape) == (np.float32, np.shape(want))
    np.testing.assert_allclose(got, want, rtol=rtol, atol=atol)


def matmul_case(m, k, n, transpose_a=False, transpose_b=False, dtype=np.float32):
    """Two operands as they are stored, and their product in float64."""
    rng = np.random.default_rng([m, k, n])
    a, b = rng.standard_normal((m, k)).astype(dtype), rng.standard_normal((k, n)).astype(dtype)
    want = a.astype(np.float64) @ b.astype(np.float64)
    return a.T if transpose_a else a, b.T if transpose_b else b, want


def check_matmul(backend, m, k, n, transpose_a=False, transpose_b=False, **options):
    a, b, want = matmul_case(m, k, n, transpose_a, transpose_b)
    options |= {"transpose_a": transpose_a, "transpose_b": transpose_b}
    assert_close(ports.run("matmul", a, b, backend=backend, **options), want)


def conv2d(images, weight, bias=None, stride=1, padding=0, dilation=1, groups=1):
    (sy, sx), (py, px), (dy, dx) = (np.broadcast_to(v, 2) for v in (stride, padding, dilation))
    padded = np.pad(images.astype(np.float64), [(0, 0), (0, 0), (py, py), (px, px)])
    reach = (dy * (weight.shape[2] - 1) + 1, dx * (weight.shape[3] - 1) + 1)
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, axis=(2, 3))
    windows = windows[:, :, ::sy, ::sx, ::dy, ::dx]
    pairs = zip(np.split(windows, groups, axis=1), np.split(weight, groups), strict=True)
    out = np.concatenate([np.einsum("ncyxij,fcij->nfyx", *pair) for pair in pairs], axis=1)
    return out if bias is None else out + bias[:, None, None]


def check_conv2d(backend, images_shape, weight_shape, bias=False, **options):
    rng = np.random.default_rng([*images_shape, *weight_shape])
    shapes = [images_shape, weight_shape, *([weight_shape[:1]] if bias else [])]
    inputs = [rng.standard_normal(shape, np.float32) for shape in shapes]
    assert_close(
        ports.run("conv2d", *inputs, backend=backend, **options), conv2d(*inputs, **options)
    )


def check_elementwise(backend, op, size, **options):
    """Runs `op` on every pair of awkward values, followed by `size` random ones."""
    rng = np.random.default_rng(size)
    inputs = [
        np.append(awkward, rng.uniform(-4, 4, size)).astype(np.float32)
        for awkward in np.meshgrid(AWKWARD, AWKWARD)[: 2 if op in BINARY else 1]
    ]
    with np.errstate(all="ignore"):
        want = ELEMENTWISE[op](*[each.astype(np.float64) for each in inputs]).astype(np.float32)
    assert_close(ports.run(op, *inputs, backend=backend, **options), want, rtol=1e-4, atol=1e-6)
