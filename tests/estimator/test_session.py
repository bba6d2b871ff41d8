import json

import numpy as np
import pytest
from estimate_kit import BIG, CARD, launcher

import gpulab as gl
from gpulab.benchmarks.card import measure_card
from gpulab.estimator.card import SHIPPED
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept

HISTOGRAM = "atomicAdd(&y[x[i]], 1u);"
TYPES = ("u32", "atomic<u32>")


def test_a_sum_takes_its_bytes_over_the_bandwidth_and_launches_nothing():
    x, launched = gl.empty(BIG), []
    e = intercept(lambda: gl.estimate(lambda: x + x.reshape(-1) * 2), launched.append, Dispatch)
    assert (e.bound, len(e.launches), launched) == ("memory", 2, [])
    expected = 5 * 4 * BIG / CARD.rates["memory_bytes"] + 2 * CARD.latencies["launch"]
    assert e.seconds == pytest.approx(expected, rel=0.02)
    assert gl.estimate(lambda: x * 2, gpu="h200").seconds < gl.estimate(lambda: x * 2).seconds


@pytest.mark.parametrize(("kind", "captured"), [("SGD", False), ("AdamW", True)])
def test_training_goes_on_as_if_it_had_not_been_estimated(kind, captured):
    def train(is_estimated):
        gl.seed(0)
        model, x = gl.nn.Linear(8, 4), gl.randn((5, 8))
        labels = gl.tensor(np.arange(5, dtype=np.int32) % 4)
        settings = {"momentum": 0.9} if kind == "SGD" else {}
        optimiser = getattr(gl.nn, kind)(model.parameters(), lr=0.1, **settings)

        def step():
            optimiser.zero_grad()
            gl.cross_entropy(model(x), labels).backward()
            optimiser.step()

        step = gl.capture(step) if captured else step
        for turn in range(4):
            if is_estimated and turn in (0, 3):
                grad = repr(model.weight.grad)
                assert len(gl.estimate(step).launches) > 4
                assert repr(model.weight.grad) == grad
            step()
        return np.append(model.weight.numpy(), gl.randn(1).numpy())

    assert train(True).tolist() == train(False).tolist()


def test_a_graph_can_still_be_used_after_its_backward_is_estimated():
    x = gl.tensor([1.0, 2.0], requires_grad=True)
    loss = (x * x).sum()
    assert gl.estimate(loss.backward).launches and x.grad is None
    loss.backward()
    assert x.grad.numpy().tolist() == [2, 4]


def test_the_function_sees_its_own_writes_and_the_caller_does_not():
    x, seen = gl.tensor([1.0, 2.0, 3.0]), []

    def fn():
        x[1:].copy_(x[:2] * 10)
        seen.append(x.numpy().tolist())
        x.copy_(x + 1)
        seen.append(x.sum().item())
        raise KeyError

    with pytest.raises(KeyError):
        gl.estimate(fn)
    assert (seen, x.numpy().tolist()) == ([[1, 10, 20], 34], [1, 2, 3])


def test_a_tensor_that_the_function_makes_and_keeps_is_whole():
    cache = {}
    gl.estimate(lambda: cache.setdefault("table", gl.tensor([1.0, 2.0]) * 3 + gl.ones(2)))
    assert cache["table"].numpy().tolist() == [4, 7]


def test_a_launch_is_steered_by_what_an_earlier_one_wrote():
    n = 2**18
    bins = gl.zeros(n, dtype="uint32")
    histogram = launcher(HISTOGRAM, n // 256, x=bins, types=TYPES, n=n)
    choose = gl.Kernel("""@group(0) @binding(0) var<storage, read_write> y: array<u32>;
    @group(0) @binding(1) var<uniform> count: u32;
    @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
        y[id.x] = id.x % count;
    }""")
    few, many = (
        gl.estimate(lambda count=count: (choose(bins, count=count, threads=n), histogram()))
        for count in (2, n)
    )
    assert (few.bound, few.notes) == ("atomics", [])
    assert few.launches[1].seconds > 5 * many.launches[1].seconds
    assert not bins.numpy().any()


def test_values_that_would_take_too_long_are_owned_up_to():
    a = gl.empty((4096, 4096))
    e = gl.estimate(lambda: gl.matmul(a, a, kernel="naive")[0, 0].item())
    assert "zeros stood in" in e.notes[0] and e.notes[0] in e._repr_html_()


def test_it_is_labelled_and_keeps_text_as_text(tmp_path):
    stored = json.loads((SHIPPED / "H100.json").read_text()) | {"name": "<b>mine"}
    path = tmp_path / "my card.json"
    path.write_text(json.dumps(stored), encoding="utf-16")
    e = gl.estimate(launcher("y[i] = x[i];", (256, 256)), gpu=path)
    assert repr(e).startswith("Estimate: about 54 µs on <b>mine, waiting for main memory.")
    assert "Occupancy is 100%" in repr(e)
    assert "&lt;b&gt;mine" in e._repr_html_() and "not a measurement" in e._repr_html_()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda card: json.dumps(card)[:99], "not valid JSON"),
        (lambda card: json.dumps(card).replace("132", "1" * 5000), "not valid JSON"),
        (lambda card: "[]", "not a card"),
        (lambda card: json.dumps(card | {"version": 2}), "has version 2"),
        (lambda card: json.dumps(card | {"rates": []}), "rates.memory_bytes"),
        (lambda card: json.dumps(card).replace("132", "0"), "sizes.cores, not 0"),
        (lambda card: json.dumps(card).replace("132", "NaN"), "sizes.cores, not nan"),
    ],
)
def test_a_bad_card_is_refused(tmp_path, change, complaint):
    path = tmp_path / "card.json"
    path.write_text(change(json.loads((SHIPPED / "H100.json").read_text())))
    with pytest.raises(ValueError, match=complaint):
        gl.estimate(lambda: gl.ones(4) * 2, gpu=str(path))


@pytest.mark.parametrize(
    ("fn", "gpu", "error", "complaint"),
    [
        (3, "H100", TypeError, "takes a function"),
        (lambda: None, "H100", ValueError, "launched no kernel"),
        (lambda: None, "RTX", ValueError, "Try H100 or H200"),
        (lambda: None, None, TypeError, "name or file"),
    ],
)
def test_bad_arguments(fn, gpu, error, complaint):
    with pytest.raises(error, match=complaint) as raised:
        gl.estimate(fn, gpu)
    assert isinstance(raised.value, gl.Error)


def test_a_measured_card_can_be_used(tmp_path):
    measure_card(quick=True).save(tmp_path / "card.json")
    e = gl.estimate(lambda: gl.ones(4) * 2, gpu=tmp_path / "card.json")
    assert e.card.name.startswith(f"{gl.device().name} (a quick trial") and e.seconds > 0
