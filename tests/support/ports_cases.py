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


# Three outputs of three types, a struct whose vec3 shares 16 bytes, and a padded uniform.
PARTICLES = """enable f16;
// Moves each particle, and counts those that end above the ground.

struct Particle { position: vec3f, mass: f32 }
struct Params { time: f32, wind: vec3f }
@group(0) @binding(0) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(1) var<storage, read_write> heights: array<f16>;
@group(0) @binding(2) var<storage, read_write> above: atomic<i32>;
@group(0) @binding(3) var<uniform> p: Params;

@compute @workgroup_size(16)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    if (id.x >= arrayLength(&particles)) { return; }  // The guard.
    /* Light ones
       drift further. */
    particles[id.x].position += p.wind * p.time / particles[id.x].mass;
    let height = particles[id.x].position.z;
    heights[id.x] = f16(height);
    if (height > 0.0) { atomicAdd(&above, 1); }
}
"""


def particles():
    """The arrays and the uniform's fields for PARTICLES."""
    state = np.random.default_rng(0).uniform(1, 2, (37, 4)).astype(np.float32)
    arrays = state, np.zeros(37, np.float16), np.zeros(1, np.int32)
    return arrays, {"time": 0.5, "wind": (1.0, 2.0, -4.0)}


def moved_particles(state, heights, above, time, wind):
    moved = state.copy()
    moved[:, :3] += np.array(wind) * time / state[:, 3:]
    return moved, moved[:, 2].astype(np.float16), above + (moved[:, 2] > 0).sum(dtype=np.int32)
