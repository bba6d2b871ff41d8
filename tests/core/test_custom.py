import gc

import numpy as np
import pytest
from custom_ops import Swish, elementwise
from op_checks import assert_close, check_op

import gpulab as gl


class Cube(gl.CustomOp):
    source = elementwise("v * v * v")
    num_inputs = 1

    def backward(self, saved, grad):
        (x,) = saved
        return 3 * x * x * grad

    def reference(self, x):
        return x**3


class RowStatistics(gl.CustomOp):
    """Two inputs, three outputs of two types, and its own uniforms, grid and saved tensors."""

    name, num_inputs, entry_point = "row_statistics", 2, "rows"
    source = """
    @group(0) @binding(0) var<storage, read> a: array<f32>;
    @group(0) @binding(1) var<storage, read> b: array<f32>;
    @group(0) @binding(2) var<storage, read_write> dots: array<f32>;
    @group(0) @binding(3) var<storage, read_write> exps: array<f32>;
    @group(0) @binding(4) var<storage, read_write> numbers: array<u32>;
    @group(0) @binding(5) var<uniform> width: u32;
    @compute @workgroup_size(1) fn other() {}
    @compute @workgroup_size(1) fn rows(@builtin(workgroup_id) row: vec3u) {
        var sum = 0.0;
        for (var i = row.y * width; i < (row.y + 1u) * width; i++) {
            sum += a[i] * b[i];
            exps[i] = exp(a[i]);
        }
        dots[row.y] = sum;
        numbers[row.y] = row.y;
    }
    """

    def output_shape(self, a, b):
        return [a[:1], a, a[:1]]

    def output_dtype(self, a, b):
        return [a, a, "uint32"]

    def workgroups(self, a, b):
        return 1, len(a)

    def uniforms(self, a, b):
        return {"width": a.shape[1]}

    def save_for_backward(self, inputs, outputs):
        return (*inputs, outputs[1])

    def backward(self, saved, grad_dots, grad_exps, grad_numbers):
        a, b, exps = saved
        return grad_dots[:, None] * b + grad_exps * exps, grad_dots[:, None] * a


@pytest.mark.parametrize("shape", [(), (0,), (7, 31)], ids=str)
def test_cube(shape, place, rng):
    check_op(Cube(), lambda x: x**3, [shape], rng, place)


def test_one_source_serves_float16(halves):
    y = Cube()(gl.tensor([1, -2, 3], "float16"))
    assert (y.dtype, y.tolist()) == (np.float16, [1, -8, 27])


def test_keywords_fill_the_template_and_the_uniform(rng):
    op = Swish(wg=7, beta=2.0)
    assert (op.wg, op.name) == (7, "Swish")
    check_op(op, lambda x: x / (1 + np.exp(-2 * x)), [(100,)], rng)
    op.beta = 0.0
    assert_close(op(gl.tensor([4.0])), [2.0])


@pytest.mark.parametrize("used", [slice(0, 2), slice(0, 1), slice(1, 2)], ids=str)
def test_several_outputs(used, rng):
    check_op(
        lambda a, b: RowStatistics()(a, b)[used],
        lambda a, b: ((a * b).sum(1), np.exp(a))[used],
        [(3, 5), (3, 5)],
        rng,
    )
    numbers = RowStatistics()(gl.ones((2, 1), requires_grad=True), gl.ones((2, 1)))[2]
    assert (numbers.tolist(), numbers.requires_grad) == ([0, 1], False)


def test_a_2d_workgroup_covers_the_output():
    class Rows(gl.CustomOp):
        source = """
        @group(0) @binding(0) var<storage, read> x: array<f32>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(4, 2) fn main(@builtin(global_invocation_id) id: vec3u) {
            if (id.x < 9u && id.y < 21u) { y[id.y * 9u + id.x] = f32(id.y); }
        }
        """

    np.testing.assert_array_equal(Rows()(gl.zeros((21, 9))), np.indices((21, 9))[0])


def test_ops_of_one_name_keep_their_own_source():
    ops = [type("Same", (gl.CustomOp,), {"source": elementwise(f"v + {i}.0")})() for i in (1, 2)]
    assert [op(gl.zeros(1)).item() for op in ops * 2] == [1, 2, 1, 2]


def test_a_backward_that_writes_to_its_gradient_harms_nobody(rng):
    class Careless(Cube):
        def backward(self, saved, grad):
            grad *= 3 * saved[0] * saved[0]
            return grad

    check_op(lambda x: Careless()(x) + x, lambda x: x**3 + x, [(5,)], rng)


def test_saved_outputs_make_no_cycle():
    a = gl.ones((64, 64), requires_grad=True)
    gc.collect()
    before = gl.memory_info().allocated
    RowStatistics()(a, a)
    assert gl.memory_info().allocated == before


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({}, "Mine has no backward"),
        ({"backward": lambda self, saved, grad: grad[1:]}, r"Mine.*shape \(2,\).*shape \(3,\)"),
        ({"backward": lambda self, saved, grad: (grad, grad)}, "Mine has 1 inputs.*2 gradients"),
        ({"backward": lambda self, saved, grad: grad.numpy()}, "Mine.*ndarray, not a tensor"),
        ({"backward": lambda self, saved, grad: grad.to("cpu")}, "Mine.*different devices"),
        ({"num_inputs": 2}, "Mine takes 2 inputs, but got 1"),
    ],
)
def test_errors_name_the_op(members, words):
    op = type("Mine", (gl.CustomOp,), {"source": elementwise("v"), **members})()
    with pytest.raises(gl.Error, match=words):
        op(gl.ones(3, requires_grad=True)).sum().backward()


def test_the_cpu_needs_a_reference():
    with pytest.raises(gl.Error, match=r"row_statistics has no NumPy reference"):
        RowStatistics()(*[gl.ones((1, 1), device="cpu")] * 2)


def test_a_function_with_arguments_that_are_not_tensors(place, rng):
    class Scaled(gl.Function):
        @staticmethod
        def forward(ctx, x, factor):
            ctx.factor = factor
            assert ctx.needs_input_grad == (True, False)
            return x * factor, x + 1

        @staticmethod
        def backward(ctx, first, second):
            return first * ctx.factor + second, None

    check_op(lambda x: Scaled.apply(x, 3), lambda x: (x * 3, x + 1), [(4,)], rng, place)


@pytest.mark.parametrize("reference", [lambda self, x: None, lambda self, x: x.sum()])
def test_a_reference_of_the_wrong_shape(reference):
    with pytest.raises(gl.Error, match=r"Mine: reference gave .* not \[\(3,\)\]"):
        type("Mine", (Cube,), {"reference": reference})()(gl.ones(3, device="cpu"))


def test_calling_the_class_itself():
    with pytest.raises(gl.Error, match=r"Cube\(\)\(x\)"):
        Cube(gl.ones(1))


def test_a_misspelt_keyword_is_pointed_out_at_the_call():
    class Gentle(Swish):
        beta = 1.0

    with pytest.warns(UserWarning, match="no bta. Did you mean beta=") as caught:
        Gentle(bta=2.0)(gl.ones(3))
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_a_keyword_may_be_for_the_op_alone():
    class Doubled(Swish):
        def uniforms(self, x):
            return {"beta": 2 * self.betas[0]}

    assert_close(Doubled(betas=[0.0], note="mine")(gl.ones(3)), np.full(3, 0.5))


def test_a_subclass_may_use_any_private_name():
    class Mine(Cube):
        _forward = _backward = _launch = _attributes = _keywords = "mine"

    assert gl.gradcheck(Mine(), gl.randn(3, seed=0))


def test_an_op_needs_an_output():
    class Nothing(Cube):
        def output_shape(self, shape):
            return []

    with pytest.raises(gl.Error, match="Nothing gives 0 shapes"):
        Nothing()(gl.ones(3))


def test_a_number_for_each_call_reaches_its_own_backward(place, rng):
    op = Swish(beta=9.0)
    check_op(
        lambda x: op(x, beta=0.5) + op(x, beta=2),
        lambda x: x / (1 + np.exp(-0.5 * x)) + x / (1 + np.exp(-2 * x)),
        [(7,)],
        rng,
        place,
    )
    compiled = gl.cache_info().misses
    op(gl.ones(7, device=place), beta=3.0)
    assert (op.beta, gl.cache_info().misses) == (9.0, compiled)
    with pytest.raises(TypeError, match="by the name of its uniform"):
        op(gl.ones(7), 3.0)


@pytest.mark.parametrize("size", ["4", "2, 3"])
@pytest.mark.parametrize(
    ("parameters", "start"),
    [
        ("@builtin(global_invocation_id) id: vec3<u32>, // {the thread}\n", ""),
        (
            "ids: Ids, @builtin(num_workgroups) grid: vec3u",
            "let id = (ids.group % grid) * SIZE + ids.local + (grid - vec3u(GRID));",
        ),
    ],
    ids=["builtin", "struct"],
)
def test_the_default_grid_may_be_past_the_limit(size, parameters, start, lower_limit):
    shape, grid = ((1, 45), "12, 1, 1") if size == "4" else ((20, 13), "7, 7, 1")

    class Count(gl.CustomOp):
        source = f"""
        struct Ids {{
            @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u
        }}
        const SIZE = vec3u({size}, 1{", 1" * (size == "4")});
        override step: f32;
        @group(0) @binding(0) var<storage, read> x: array<scalar>;
        @group(0) @binding(1) var<storage, read_write> y: array<scalar>;
        @compute @workgroup_size({size}) fn main({parameters}) {{
            {start.replace("GRID", grid)}
            let i = id.y * {shape[1]}u + id.x;
            if (id.x < {shape[1]}u && id.y < {shape[0]}u) {{ y[i] = x[i] + step * f32(i); }}
        }}"""

    lower_limit("max-compute-workgroups-per-dimension", 5)
    want = 1 + 2 * np.arange(shape[0] * shape[1]).reshape(shape)
    np.testing.assert_array_equal(Count(step=2.0)(gl.tensor(np.ones(shape))), want)


def test_the_default_grid_covers_millions():
    x = np.arange(4_300_000, dtype=np.float32) % 101
    np.testing.assert_array_equal(Cube()(gl.tensor(x)), x**3)
