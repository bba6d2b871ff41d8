"""State dicts, and the ways in which a weight can fail to train."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from training import OPTIMIZERS, Net, train, values

import gpulab as gl
from gpulab import nn

pytestmark = pytest.mark.filterwarnings("error")


def test_parameters_have_pytorchs_names():
    names = ["layers.0.weight", "layers.0.bias", "layers.1.weight", "layers.1.bias"]
    model = Net()
    model.tied, model.itself = {"head": model.layers[1]}, model
    assert [name for name, _ in model.named_parameters()] == names
    assert list(model.state_dict()) == [*names, "scale", "tied.head.weight", "tied.head.bias"]
    model.load_state_dict(Net().state_dict())  # A tied weight needs only one of its names.


@pytest.mark.parametrize("kind", OPTIMIZERS)
@pytest.mark.parametrize("steps", [0, 3])
def test_training_goes_on_from_a_state_or_a_deep_copy(kind, steps, place):
    model = Net(place)
    optimizer = OPTIMIZERS[kind](model.parameters())
    train(model, optimizer, steps)
    twin, other = copy.deepcopy((model, optimizer)), Net(place)
    resumed = other, type(optimizer)(other.parameters())
    for fresh, old in zip(resumed, (model, optimizer), strict=True):
        fresh.load_state_dict(old.state_dict())
    for pair in (model, optimizer), twin, resumed:
        train(*pair, 3)
    assert values(model) == values(twin[0]) == values(other)


def test_a_state_may_be_anywhere_and_may_swap_weights(rng):
    layer = nn.LayerNorm(3)
    weight, bias = rng.standard_normal((2, 3), np.float32)
    layer.load_state_dict({"weight": gl.tensor(weight, device="cpu"), "bias": bias.tolist()})
    layer.load_state_dict({"weight": layer.bias, "bias": layer.weight})
    assert values(layer) == {"weight": bias.tolist(), "bias": weight.tolist()}
    assert len(layer.parameters()) == 2


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"weight": [7, 7]}, "lacks bias.*strict=False"),
        ({"weight": [7, 7], "bias": [7, 7], "gain": 1}, "unexpected gain"),
        ({"weight": [7, 7], "bias": [7]}, r"bias has shape \(1,\).*\(2,\)"),
        ("model.safetensors", r"gl\.load\(path\)"),
    ],
)
def test_a_state_that_does_not_fit_changes_nothing(state, words):
    layer = nn.LayerNorm(2)
    with pytest.raises(gl.Error, match=words):
        layer.load_state_dict(state)
    assert values(layer) == {"weight": [1, 1], "bias": [0, 0]}
    layer.load_state_dict({"bias": [7, 7], "gain": 1}, strict=False)
    assert values(layer) == {"weight": [1, 1], "bias": [7, 7]}


def test_an_optimiser_refuses_the_state_of_another():
    parameters = Net().parameters()
    for other in nn.SGD(parameters), nn.AdamW(parameters[:2]), nn.AdamW(parameters[::-1]):
        with pytest.raises(ValueError, match="load_state_dict"):
            nn.AdamW(parameters).load_state_dict(other.state_dict())


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_an_optimiser_says_when_it_would_move_nothing(kind):
    w = gl.randn(3, requires_grad=True, device="cpu")
    for computed in w.to("gpu"), w * 0.02, w.reshape(3, 1):
        with pytest.raises(ValueError, match="Parameter 1 would never train"):
            OPTIMIZERS[kind]([w, computed])
    with pytest.warns(UserWarning, match="moves nothing"):
        OPTIMIZERS[kind]([gl.ones(3)]).step()
    with pytest.warns(UserWarning, match="twice"):
        OPTIMIZERS[kind]([w, w])


def test_a_module_says_when_a_weight_drops_out():
    layer = nn.Linear(2, 2)
    layer.weight, layer.bias = gl.ones((2, 2), requires_grad=True), None
    layer.kept = layer(gl.ones(2))
    assert len(layer.parameters()) == 1
    with pytest.warns(UserWarning, match="Linear.weight will no longer train") as caught:
        layer.weight = gl.tensor(np.eye(2))
    assert caught[0].filename == __file__
    layer.kept, layer.gains = None, [gl.randn(2, requires_grad=True) * 0.02]
    with pytest.warns(UserWarning, match="gains.0 is not among the parameters"):
        layer.parameters()


def test_threads_add_to_one_gradient(place):
    w = gl.ones(1, device=place, requires_grad=True)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (w * 1).sum().backward(), range(800)))
    assert w.grad.item() == 800
