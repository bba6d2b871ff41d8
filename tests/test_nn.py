import gc

import numpy as np
import pytest
from custom_ops import Swish
from op_checks import assert_close

import gpulab as gl
from gpulab import nn

LENGTH, VOCABULARY, WIDTH = 6, 8, 32


class Transformer(nn.Module):
    def __init__(self, device):
        self.tokens = nn.Embedding(VOCABULARY, WIDTH, device=device)
        self.places = nn.Embedding(LENGTH, WIDTH, device=device)
        self.first, self.second = (
            nn.RMSNorm(WIDTH, device=device),
            nn.LayerNorm(WIDTH, device=device),
        )
        self.attention = [nn.Linear(WIDTH, WIDTH, bias=False, device=device) for _ in range(3)]
        self.up, self.down = (nn.Linear(WIDTH, WIDTH, device=device) for _ in range(2))
        self.head = nn.Linear(WIDTH, VOCABULARY, device=device)

    def forward(self, tokens):
        x, stream = gl.add_rms_norm(self.tokens(tokens), self.places.weight, self.first.weight)
        q, k, v = (f(x).reshape(-1, LENGTH, 2, 16).transpose(0, 2, 1, 3) for f in self.attention)
        mixed = gl.softmax(gl.matmul(q, k, transpose_b=True) / 4) @ v
        mixed = mixed.transpose(0, 2, 1, 3).reshape(x.shape)
        x, stream = gl.add_layer_norm(mixed, stream, self.second.weight, self.second.bias)
        stream = stream + self.down(Swish(beta=1.5)(self.up(x)))
        return self.head(stream).reshape(-1, VOCABULARY)


def reversals(rng, count):
    """Only attention can carry a token to the mirrored place."""
    tokens = rng.integers(VOCABULARY, size=(count, LENGTH))
    return tokens, tokens[:, ::-1].reshape(-1)


class ConvNet(nn.Module):
    def __init__(self, device):
        self.first = nn.Conv2d(1, 6, 3, padding=1, device=device)
        self.second = nn.Conv2d(6, 8, 3, padding=1, groups=2, device=device)
        self.head = nn.Linear(8, 3, device=device)

    def forward(self, images):
        x = gl.max_pool2d(gl.gelu(self.first(images)), 2)
        return self.head(gl.avg_pool2d(gl.gelu(self.second(x)), 4).reshape(-1, 8))


def stripes(rng, count):
    """Noisy stripes of any phase, that run down, across or diagonally."""
    labels, (y, x) = rng.integers(3, size=count), np.indices((8, 8))
    waves = np.array([x, y, x + y])[labels] * 1.5 + rng.uniform(0, 7, (count, 1, 1))
    return (np.sin(waves) + 0.3 * rng.standard_normal(waves.shape))[:, None], labels


def train(network, data, optimizer, steps, device):
    gl.seed(0)
    model, rng, losses = network(device), np.random.default_rng(0), []
    optimizer = optimizer(model.parameters())
    for _ in range(steps):
        inputs, targets = (gl.tensor(x, device=device) for x in data(rng, 16))
        optimizer.zero_grad()
        loss = gl.cross_entropy(model(inputs), targets)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    inputs, targets = (gl.tensor(x, device=device) for x in data(rng, 200))
    return losses, gl.equal(model(inputs).argmax(1), targets).mean().item()


@pytest.mark.parametrize(
    ("network", "data", "optimizer", "steps"),
    [
        (Transformer, reversals, lambda p: nn.AdamW(p, lr=1e-2), 80),
        (ConvNet, stripes, lambda p: nn.SGD(p, lr=0.1, momentum=0.9), 80),
    ],
    ids=["transformer", "convolutional"],
)
def test_networks_learn_and_follow_the_cpu(network, data, optimizer, steps):
    losses, accuracy = train(network, data, optimizer, steps, "gpu")
    assert accuracy > 0.95
    np.testing.assert_allclose(losses, train(network, data, optimizer, steps, "cpu")[0], 2e-2, 1e-3)


def test_memory_is_flat_over_a_thousand_steps():
    layer, x = nn.Linear(4, 3), gl.randn((5, 4), seed=0)
    optimizer, seen = nn.AdamW(layer.parameters()), set()
    gc.collect()
    for step in range(1000):
        optimizer.zero_grad()
        Swish(beta=1.0)(layer(x)).sum().backward()
        optimizer.step()
        if step > 1:
            seen.add(gl.memory_info()[::2])
    assert len(seen) == 1


def test_optimisers_follow_their_equations(place, rng):
    start, grads = rng.standard_normal(5), rng.standard_normal((4, 5))
    weights = [gl.tensor(start, device=place, requires_grad=True) for _ in range(2)]
    adam = nn.AdamW(weights[:1], lr=0.1, betas=(0.8, 0.9), weight_decay=0.3)
    sgd = nn.SGD(weights[1:], lr=0.1, momentum=0.5, weight_decay=0.3)
    a, s, m, v, velocity = start, start, 0, 0, 0
    for t, g in enumerate(grads, 1):
        for weight, optimizer in zip(weights, (adam, sgd), strict=True):
            weight.grad = gl.tensor(g, device=place)
            optimizer.step()
        m, v = 0.8 * m + 0.2 * g, 0.9 * v + 0.1 * g * g
        a = a * (1 - 0.1 * 0.3) - 0.1 * m / (1 - 0.8**t) / (np.sqrt(v / (1 - 0.9**t)) + 1e-8)
        velocity = 0.5 * velocity + g + 0.3 * s
        s = s - 0.1 * velocity
    assert_close(weights[0], a)
    assert_close(weights[1], s)


def test_parameters_are_found_once():
    model = nn.Module()
    shared = nn.Linear(2, 3)
    model.layers, model.named, model.loop = [shared, nn.LayerNorm(3)], {"again": shared}, model
    model.last_output = shared(gl.ones(2))
    assert [p.shape for p in model.parameters()] == [(3, 2), (3,), (3,), (3,)]


@pytest.mark.parametrize("optimizer", [nn.SGD, nn.AdamW])
def test_an_empty_parameter_does_not_stop_the_others(optimizer, place):
    empty, other = (gl.ones(shape, device=place, requires_grad=True) for shape in [(0, 3), 2])
    (empty.sum() + other.sum()).backward()
    optimizer([empty, other], lr=0.5).step()
    np.testing.assert_allclose(other, 0.5, atol=0.01)
