"""A captured function against the same function run plainly."""

import gc
import warnings

import numpy as np
import pytest
from op_checks import launches

import gpulab as gl
from gpulab import nn
from gpulab.paths import SHADERS


def counted(fn):
    """`fn` captured, and a list that grows whenever its Python runs."""
    runs = []
    return gl.capture(lambda *a, **k: (runs.append(1), fn(*a, **k))[1]), runs


class Model(nn.Module):
    def __init__(self):
        gl.seed(0)
        self.table, self.norm = nn.Embedding(11, 12), nn.LayerNorm(12)
        self.up, self.head = nn.Linear(12, 19), nn.Linear(19, 11)

    def forward(self, tokens):
        return self.head(gl.gelu(self.up(self.norm(self.table(tokens)))))


def batches(count, rows=9):
    rng = np.random.default_rng(0)
    return [[gl.tensor(rng.integers(11, size=rows)) for _ in range(2)] for _ in range(count)]


OPTIMISERS = {"AdamW": nn.AdamW, "SGD": lambda p: nn.SGD(p, momentum=0.9, weight_decay=0.1)}


@pytest.mark.parametrize("optimiser", OPTIMISERS)
@pytest.mark.parametrize("inside", ["everything", "zero_grad last", "accumulating", "by hand"])
def test_training_gives_the_same_bits(optimiser, inside):
    def train(wrap):
        model = Model()
        adam = OPTIMISERS[optimiser](model.parameters())

        def step(tokens, targets):
            if inside in ("everything", "by hand"):
                model.zero_grad()
            loss = gl.cross_entropy(model(tokens), targets)
            loss.backward()
            if inside == "by hand":
                with gl.no_grad():
                    for weight in model.parameters():
                        weight -= 0.1 * weight.grad
            elif inside != "accumulating":
                adam.step()
            if inside == "zero_grad last":
                adam.zero_grad()
            return loss

        (run, runs), losses, grads = wrap(step), [], []
        for number, batch in enumerate(batches(9)):
            adam.lr = 0.05 / (1 + number)
            losses.append(run(*batch))
            grads += [model.up.weight.grad] * (inside != "zero_grad last")
            if inside == "accumulating" and number % 3 == 2:
                adam.step(), adam.zero_grad()
        return gl.to_numpy(*losses, *grads, *model.parameters()), runs

    (got, runs), (want, _) = train(counted), train(lambda step: (step, None))
    assert len(runs) == 2
    for a, b in zip(got, want, strict=True):
        np.testing.assert_array_equal(a, b)


APPEND = gl.Kernel("""
@group(0) @binding(0) var<storage, read> row: array<f32>;
@group(0) @binding(1) var<storage, read> position: i32;
@group(0) @binding(2) var<storage, read_write> cache: array<f32>;
@compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) {
    cache[u32(position) * 5u + i] = row[i];
}""")


@pytest.mark.parametrize("is_passed", [True, False])
def test_decoding_with_a_cache(is_passed, rng):
    values = rng.standard_normal((7, 5), np.float32)
    table, kept, position = gl.tensor(values), gl.zeros((8, 5)), gl.zeros((), "int32")

    def decode(token, state=None):
        cache, at = (state["cache"], state["at"]) if state else (kept, position)
        APPEND(table[token], at, cache, threads=5)
        at += 1
        return (table @ gl.sin(cache.sum(0))).argmax()

    (fast, runs), tokens, wanted = counted(decode), [gl.tensor(3)], [3]
    for _ in range(8):
        tokens.append(fast(tokens[-1], {"cache": kept, "at": position} if is_passed else None))
        wanted.append((values @ np.sin(values[wanted].sum(0))).argmax())
    assert [token.item() for token in tokens] == wanted and len(runs) == 2
    np.testing.assert_array_equal(kept, values[wanted[:-1]])


@pytest.mark.parametrize("seed", range(6))
def test_seeded_programs_on_views(seed):
    ops = [
        lambda a, b: a + b[0],
        lambda a, b: gl.tanh(a @ b.T) @ b,
        lambda a, b: gl.concatenate([a[1:], b[:1]]),
        lambda a, b: gl.softmax(a) * b.max(),
        lambda a, b: gl.where(a > b, a, gl.full(a.shape, 0.5)),
        lambda a, b: a[b[:, 0].argmax()] - b,
        lambda a, b: a.clone().copy_(b[2]),
        lambda a, b: gl.rms_norm(a, b[1]) + gl.arange(7),
    ]

    def program(x, y):
        rng, pool = np.random.default_rng(seed), [x, y, weight]
        for _ in range(40):
            op, (a, b) = ops[rng.integers(len(ops))], rng.integers(len(pool), size=2)
            pool = [*pool[-4:], op(pool[a], pool[b])]
        return {"last": pool[-1], "parts": (pool[-2][1:], pool[-3] > 0, 3)}

    weight, data = gl.randn((5, 7), seed=seed), gl.randn((20, 7), seed=99)
    fast, runs = counted(program)
    calls = [(data[start : start + 5], data[start + 1 : start + 6]) for start in range(6)]
    for got, call in zip([fast(*call) for call in calls], calls, strict=True):
        want = program(*call)
        np.testing.assert_array_equal(got["last"], want["last"])
        np.testing.assert_array_equal(got["parts"][0], want["parts"][0])
        np.testing.assert_array_equal(~got["parts"][1], ~want["parts"][1])
        assert got["parts"][2] == 3
    assert len(runs) == 2


def test_each_shape_number_and_grad_mode_has_its_own_recording():
    fast, runs = counted(lambda x, scale=1: x * scale)
    for _ in range(4):
        assert fast(gl.arange(2), scale=2).dtype == "int32"
        assert fast(gl.arange(2), scale=2.0).dtype == "float32"
        assert fast(gl.arange(3), 5).tolist() == [0, 5, 10]
        with gl.no_grad():
            assert fast(gl.arange(3), 5).tolist() == [0, 5, 10]
    assert len(runs) == 8
    with pytest.warns(UserWarning, match="never replayed"):
        for scale in range(100, 140):
            assert fast(gl.arange(2), scale).tolist() == [0, scale]


def test_a_tensor_that_is_both_passed_and_known_by_name():
    x = gl.ones(3)
    fast = gl.capture(lambda y: y + x)
    assert [fast(x).tolist() for _ in range(3)] == [[2] * 3] * 3
    assert fast(gl.zeros(3)).tolist() == [1] * 3


def test_a_replay_takes_arguments_that_lie_otherwise_than_when_it_was_recorded():
    add = gl.Kernel.from_file(SHADERS / "elementwise" / "plain_add.wgsl")

    @gl.capture
    def double_into(x, y):
        add(x, x, y, n=4, threads=4)

    for _ in range(3):
        double_into(gl.ones(4), y := gl.zeros(4))
        assert y.tolist() == [2] * 4
    both = gl.arange(128, dtype="float32")
    double_into(both[1:5], y)  # Not aligned.
    double_into(both[:4], both[64:68])  # In one buffer.
    assert (y.tolist(), both[64:68].tolist()) == ([2, 4, 6, 8], [0, 2, 4, 6])


def test_small_temporaries_use_the_memory_of_a_large_one_that_comes_later():
    ones, x = gl.ones((8, 1)), gl.ones(4096)
    fast = gl.capture(lambda: (ones * ((x + 1) * 2).max() * x).sum())
    before = gl.memory_info().allocated
    assert [fast().item() for _ in range(3)] == [8 * 4096 * 4] * 3
    assert gl.memory_info().allocated - before < 9.5 * x.nbytes


def test_a_weight_may_change_or_be_replaced():
    layer, x = nn.Linear(2, 1, bias=False), gl.ones(2)
    fast = gl.capture(layer)
    for value in range(4):
        layer.weight.detach().copy_(value)
        assert fast(x).item() == 2 * value
    layer.weight = gl.full((1, 2), 7, requires_grad=True)
    assert [fast(x).item() for _ in range(4)] == [14] * 4
    with pytest.raises(gl.Error, match="Capture the whole step"):
        (fast(x) + layer.weight.sum()).backward()


def test_a_gradient_made_inside_starts_afresh():
    def slope(x):
        x = x.detach()
        x.requires_grad = True
        (x * x).sum().backward()
        return x.grad

    fast, runs = counted(slope)
    assert [fast(gl.full(1, n)).item() for n in range(5)] == [0, 2, 4, 6, 8] and len(runs) == 2


def test_it_decorates_a_method_and_runs_cpu_tensors_plainly(place):
    class Scale:
        def __init__(self, factor):
            self.factor = factor

        @gl.capture
        def apply(self, x):
            """Scales."""
            return x * self.factor

    scales = [Scale(2), Scale(3)] * 3
    assert [s.apply(gl.ones(1, device=place)).item() for s in scales] == [2, 3] * 3
    assert Scale.apply.__doc__ == "Scales."


def unrepeatable():
    state = {"count": 0, "total": gl.zeros(3)}

    def reads_back(x):
        return x * x.sum().item()  # Here.

    def branches(x):
        return x if x.sum() > 0 else -x  # Here.

    def draws(x):
        return x + gl.randn(3)  # Here.

    def draws_with_numpy(x):
        return x + gl.tensor(np.random.rand(3))  # Here.

    def counts(x):
        state["count"] += 1
        return x * state["count"]  # Here.

    def keeps(x):
        state["total"] = state["total"] + x  # Here.

    def grows(x):
        state["count"] += 1
        return gl.ones(state["count"]).sum()  # Here.

    return [reads_back, branches, draws, draws_with_numpy, counts, keeps, grows]


@pytest.mark.parametrize("fn", unrepeatable(), ids=lambda fn: fn.__name__)
def test_what_cannot_be_replayed_is_refused_with_its_line(fn):
    fast = gl.capture(fn)
    with pytest.raises(RuntimeError, match=r"(?s)line \d+ of test_capture.py.*# Here") as caught:
        for _ in range(3):
            fast(gl.ones(3))
    assert isinstance(caught.value, gl.Error)
    with pytest.raises(gl.Error):  # And it stays refused.
        fast(gl.ones(3))


def test_arguments_that_a_replay_could_not_follow():
    with pytest.raises(TypeError, match=r"gl\.tensor"):
        gl.capture(gl.tensor)(np.ones(3))
    with pytest.raises(gl.Error, match="list or a dict"):
        gl.capture(lambda cache: cache.append(cache[0] + 1))([gl.ones(1)])


def test_constant_host_data_is_fixed_with_a_warning():
    fast = gl.capture(lambda x: x + gl.tensor([5.0, 7.0]))
    fast(gl.ones(2))
    with pytest.warns(UserWarning, match="every replay will use the values"):
        fast(gl.ones(2))
    with warnings.catch_warnings(action="error"):
        assert fast(gl.zeros(2)).tolist() == [5, 7]


def test_an_index_out_of_range_is_still_named():
    table = gl.arange(4)
    fast = gl.capture(lambda rows: table[rows] + table[rows + 1])
    assert [fast(gl.tensor([n])).item() for n in range(3)] == [1, 3, 5]
    for row, wrong in ((9, 9), (3, 4)):
        with pytest.raises(IndexError, match=f"Index {wrong} is out"):
            fast(gl.tensor([row]))
    assert fast(gl.tensor([0])).item() == 1


def test_autograd_sees_that_a_replay_changed_a_saved_tensor():
    x, weight = gl.ones(3), gl.ones(3, requires_grad=True)
    fast = gl.capture(lambda: x.copy_(x + 1).sum())
    fast(), fast()
    loss = (x * weight).sum()
    fast()
    with pytest.raises(gl.Error, match="changed in place"):
        loss.backward()


def test_the_tools_see_through_it():
    def plain(x):
        return gl.softmax(x @ x) + 1

    fast, x = gl.capture(plain), gl.randn((6, 6), seed=0)
    fast(x), fast(x)
    assert launches(lambda: fast(x)) == launches(lambda: plain(x))
    assert gl.check(lambda: fast(x)).counts == gl.check(lambda: plain(x)).counts
    assert gl.profile(lambda: fast(x)).launches == 3


def test_its_memory_is_reused_counted_and_freed():
    def chain(x):
        for _ in range(30):
            x = gl.sin(x)
        return x

    x = gl.randn(1 << 14, seed=0)
    gc.collect()
    before = gl.memory_info().allocated
    fast = gl.capture(chain)
    for _ in range(3):
        fast(x)
    assert gl.memory_info().allocated - before == 2 * x.nbytes
    del fast
    assert gl.memory_info().allocated == before
