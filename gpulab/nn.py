"""A few layers and optimisers, with PyTorch's signatures and starting weights."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from gpulab.core import functions
from gpulab.core.autograd import no_grad
from gpulab.core.creation import generator, ones, randn, tensor, zeros
from gpulab.core.functions import Sides
from gpulab.core.live import live
from gpulab.core.tensor import Tensor, checked
from gpulab.errors import ArgumentError
from gpulab.ops.adamw import adamw
from gpulab.ops.checks import pair, whole_number

__all__ = ["SGD", "AdamW", "Conv2d", "Embedding", "LayerNorm", "Linear", "Module", "RMSNorm"]


class Module:
    """A layer or a model: calling it runs its `forward`."""

    forward: Any

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        return self.forward(*inputs, **options)

    def parameters(self) -> list[Tensor]:
        """The trainable tensors among its attributes and its layers' attributes, each once."""
        return list({id(found): found for found in _trainable(self, set())}.values())

    def zero_grad(self) -> None:
        """Forget the parameters' gradients."""
        for parameter in self.parameters():
            parameter.grad = None


def _trainable(value: Any, seen: set[int]) -> Iterator[Tensor]:
    if isinstance(value, Tensor) and value.is_leaf and value.requires_grad:
        yield value
    elif isinstance(value, Module | dict | list | tuple) and id(value) not in seen:
        seen.add(id(value))
        value = vars(value) if isinstance(value, Module) else value
        for item in value.values() if isinstance(value, dict) else value:
            yield from _trainable(item, seen)


def _uniform(shape: tuple[int, ...], fan_in: int, device: str) -> Tensor:
    bound = 1 / math.sqrt(whole_number("A layer", "the number of inputs", fan_in, 1))
    return tensor(generator().uniform(-bound, bound, shape), device=device, requires_grad=True)


class Linear(Module):
    """x @ weight.T + bias."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: str = "gpu"
    ) -> None:
        self.weight = _uniform((out_features, in_features), in_features, device)
        self.bias = _uniform((out_features,), in_features, device) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        """From (..., in_features) to (..., out_features)."""
        product = functions.matmul(x, self.weight, transpose_b=True)
        return product if self.bias is None else product + self.bias


class Embedding(Module):
    """A table with one learned row for each index."""

    def __init__(self, num_embeddings: int, embedding_dim: int, *, device: str = "gpu") -> None:
        self.weight = randn((num_embeddings, embedding_dim), device=device, requires_grad=True)

    def forward(self, indices: Tensor) -> Tensor:
        """The rows that the indices name, along a new last axis."""
        return self.weight[indices]


class Conv2d(Module):
    """`gl.conv2d` with learned filters."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sides,
        stride: Sides = 1,
        padding: Sides = 0,
        dilation: Sides = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        device: str = "gpu",
    ) -> None:
        if in_channels % whole_number("Conv2d", "groups", groups, 1) or out_channels % groups:
            raise ArgumentError(f"Conv2d: groups={groups} must divide both numbers of channels.")
        one_filter = (in_channels // groups, *pair("Conv2d", "kernel_size", kernel_size, 1))
        self.weight = _uniform((out_channels, *one_filter), math.prod(one_filter), device)
        self.bias = _uniform((out_channels,), math.prod(one_filter), device) if bias else None
        self.stride, self.padding, self.dilation, self.groups = stride, padding, dilation, groups

    def forward(self, x: Tensor) -> Tensor:
        """From (batch, in_channels, height, width) to (batch, out_channels, ...)."""
        settings = self.stride, self.padding, self.dilation, self.groups
        return functions.conv2d(x, self.weight, self.bias, *settings)


class RMSNorm(Module):
    """`gl.rms_norm` with a learned weight."""

    def __init__(
        self, normalized_shape: Any, eps: float | None = None, *, device: str = "gpu"
    ) -> None:
        self.weight = ones(normalized_shape, device=device, requires_grad=True)
        self.eps = 1e-6 if eps is None else eps

    def forward(self, x: Tensor) -> Tensor:
        """Normalise along the last axis."""
        return functions.rms_norm(x, self.weight, self.eps)


class LayerNorm(Module):
    """`gl.layer_norm` with a learned weight and bias."""

    def __init__(
        self, normalized_shape: Any, eps: float = 1e-5, *, bias: bool = True, device: str = "gpu"
    ) -> None:
        self.weight = ones(normalized_shape, device=device, requires_grad=True)
        self.bias = zeros(normalized_shape, device=device, requires_grad=True) if bias else None
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        """Normalise along the last axis."""
        return functions.layer_norm(x, self.weight, self.bias, self.eps)


class _Optimizer:
    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        self.params, self.lr = [checked(type(self).__name__, p) for p in params], lr
        if not self.params or lr < 0:
            raise ArgumentError("An optimiser needs some parameters, and lr of 0 or more.")

    def zero_grad(self) -> None:
        """Forget the parameters' gradients, which `backward` would otherwise add to."""
        for parameter in self.params:
            parameter.grad = None

    def step(self) -> None:
        """Update, in place, each parameter that has a gradient."""
        live(self._update_all)

    def _update_all(self) -> None:
        with no_grad():
            for index, parameter in enumerate(self.params):
                if (grad := parameter.grad) is not None:
                    self._update(index, parameter, grad)

    def _update(self, index: int, parameter: Tensor, grad: Tensor) -> None:
        raise NotImplementedError


class SGD(_Optimizer):
    """Gradient descent, with momentum if asked."""

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        momentum: float = 0,
        *,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr)
        self.momentum, self.weight_decay = momentum, weight_decay
        self._velocities: dict[int, Tensor] = {}

    def _update(self, index: int, parameter: Tensor, grad: Tensor) -> None:
        if self.weight_decay:
            grad = grad + self.weight_decay * parameter
        if self.momentum:
            grad = self._velocities[index] = self.momentum * self._velocities.get(index, 0) + grad
        parameter -= self.lr * grad


class AdamW(_Optimizer):
    """Adam, with weight decay applied apart from the gradient."""

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr)
        if not all(0 <= beta < 1 for beta in betas):
            raise ArgumentError(f"AdamW: betas must be at least 0 and below 1, not {betas}.")
        self.betas, self.eps, self.weight_decay = betas, eps, weight_decay
        self._steps = [0] * len(self.params)
        self._moments = [
            [zeros(p.shape, device=p._array.device or "cpu")._array for _ in betas]
            for p in self.params
        ]

    def _update(self, index: int, parameter: Tensor, grad: Tensor) -> None:
        self._steps[index] += 1
        # The averages start at 0, so early on they are too small by these factors.
        first, second = (1 - beta ** self._steps[index] for beta in self.betas)
        adamw(
            grad._array,
            parameter._array,
            *self._moments[index],
            rate1=1 - self.betas[0],
            rate2=1 - self.betas[1],
            keep=1 - self.lr * self.weight_decay,
            lr=self.lr / first,
            boost=1 / second,
            eps=self.eps,
        )
