"""A small model and its training, for the tests of saving and restoring state."""

import gpulab as gl
from gpulab import nn

OPTIMIZERS = {
    "sgd": lambda parameters: nn.SGD(parameters, lr=0.03, momentum=0.9, weight_decay=0.1),
    "adamw": lambda parameters: nn.AdamW(parameters, lr=0.03, betas=(0.8, 0.95), eps=1e-5),
}


class Net(nn.Module):
    def __init__(self, device="gpu"):
        self.layers = [nn.Linear(4, 4, device=device) for _ in range(2)]
        self.scale = gl.randn(4, device=device)  # Frozen.

    def forward(self, x):
        return self.layers[1](gl.tanh(self.layers[0](x))) * self.scale


def train(model, optimizer, steps, seed=0):
    """The last loss. With a seed of None, each batch is new."""
    loss = None
    for _ in range(steps):
        optimizer.zero_grad()
        y = model(gl.randn((4, 4), seed=seed, device=model.scale.device))
        loss = (y * y).mean()
        loss.backward()
        optimizer.step()
    return loss


def values(owner):
    state = owner.state_dict()
    return {name: x.tolist() if isinstance(x, gl.Tensor) else x for name, x in state.items()}
