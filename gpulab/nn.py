"""A few layers and optimisers, with PyTorch's signatures and starting weights."""

import math
import numbers
from collections.abc import Iterable, Iterator
from typing import Any

from gpulab.caller import warn
from gpulab.core import functions, norms, spellings
from gpulab.core.autograd import leaves, no_grad
from gpulab.core.creation import ones, randn, tensor, zeros
from gpulab.core.functions import Sides
from gpulab.core.habits import explains_arguments, refuse_name
from gpulab.core.live import live
from gpulab.core.randomness import generator
from gpulab.core.state import State, checked_state, copied, overwrite, require_same_names
from gpulab.core.tensor import Tensor, checked
from gpulab.core.undo import before_change
from gpulab.errors import ArgumentError, AutogradError
from gpulab.ops.adamw import adamw
from gpulab.ops.checks import pair, whole_number

__all__ = ["SGD", "AdamW", "Conv2d", "Embedding", "LayerNorm", "Linear", "Module", "RMSNorm"]

_MAKE_A_LEAF = (
    "It is the result of an op, such as * 0.02 or .to(), and gradients pass through those. "
    "Compute the values first, and then set w.requires_grad = True."
)


class Module:
    """A layer or a model: calling it runs its `forward`."""

    forward: Any

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        return self.forward(*inputs, **options)

    def __getattr__(self, name: str) -> Any:
        if name in spellings.MODULE and not hasattr(type(self), name):
            refuse_name(type(self).__name__, name, spellings.MODULE)
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        replaces_parameter = _is_parameter(vars(self).get(name))
        if replaces_parameter and isinstance(value, Tensor) and not _is_parameter(value):
            warn(
                f"{type(self).__name__}.{name} will no longer train: a parameter is a tensor made "
                f"with requires_grad=True. To give it new values, call {name}.copy_(values) inside "
                f"`with gl.no_grad():`. To freeze it, first set {name}.requires_grad = False."
            )
        super().__setattr__(name, value)

    def parameters(self) -> list[Tensor]:
        """The trainable tensors among its attributes and its layers' attributes, each once."""
        return [parameter for _, parameter in self.named_parameters()]

    def named_parameters(self) -> list[tuple[str, Tensor]]:
        """Each parameter with the path to it, such as "blocks.0.weight"."""
        found = list(_tensors(self))
        first_names: dict[Tensor, str] = {}
        for name, x in found:
            if _is_parameter(x):
                first_names.setdefault(x, name)
        _warn_of_computed_weights(found)
        return [(name, x) for x, name in first_names.items()]

    def state_dict(self) -> dict[str, Tensor]:
        """Views of its parameters and its other tensors, such as frozen ones, by their paths."""
        return {name: x.detach() for name, x in _tensors(self) if x.is_leaf}

    def load_state_dict(self, state_dict: State, strict: bool = True) -> None:
        """Copy values into its tensors. Unless `strict`, names that one side lacks are skipped."""
        state = checked_state("load_state_dict", state_dict)
        own = {name: x for name, x in _tensors(self) if x.is_leaf}
        targets = {name: x for name, x in own.items() if name in state}
        if strict:
            loaded = set(targets.values())  # A tied weight needs only one of its names.
            missing = [name for name, x in own.items() if x not in loaded]
            require_same_names(missing, state.keys() - own, "Pass strict=False to load the rest.")
        overwrite(targets, state)

    @explains_arguments
    def zero_grad(self) -> None:
        """Forget the parameters' gradients."""
        for parameter in self.parameters():
            parameter.grad = None


def _is_parameter(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_leaf and value.requires_grad


def _tensors(value: Any, path: str = "", inside: tuple = ()) -> Iterator[tuple[str, Tensor]]:
    """Every tensor under every path. `inside` has the containers on the way, in case of a loop."""
    if isinstance(value, Tensor):
        yield path.removeprefix("."), value
    elif isinstance(value, Module | dict | list | tuple) and id(value) not in inside:
        items = vars(value) if isinstance(value, Module) else value
        for key, item in items.items() if isinstance(items, dict) else enumerate(items):
            yield from _tensors(item, f"{path}.{key}", (*inside, id(value)))


def _warn_of_computed_weights(found: list[tuple[str, Tensor]]) -> None:
    """A kept activation comes from the parameters. A result that does not was meant to be one."""
    parameters = {x._edge.node for _, x in found if x._edge and x.is_leaf}
    for name, x in found:
        if x._edge and not x.is_leaf and parameters.isdisjoint(leaves(x._edge)):
            warn(f"{name} is not among the parameters, so it will not train. {_MAKE_A_LEAF}")


def _uniform(shape: tuple[int, ...], fan_in: int, device: str) -> Tensor:
    bound = 1 / math.sqrt(whole_number("A layer", "the number of inputs", fan_in, 1))
    return tensor(generator().uniform(-bound, bound, shape), device=device, requires_grad=True)


class Linear(Module):
    """x @ weight.T + bias."""

    @explains_arguments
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

    @explains_arguments
    def __init__(self, num_embeddings: int, embedding_dim: int, *, device: str = "gpu") -> None:
        self.weight = randn((num_embeddings, embedding_dim), device=device, requires_grad=True)

    def forward(self, indices: Tensor) -> Tensor:
        """The rows that the indices name, along a new last axis."""
        return self.weight[indices]


class Conv2d(Module):
    """`gl.conv2d` with learned filters."""

    @explains_arguments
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

    @explains_arguments
    def __init__(
        self, normalized_shape: Any, eps: float | None = None, *, device: str = "gpu"
    ) -> None:
        self.weight = ones(normalized_shape, device=device, requires_grad=True)
        self.eps = 1e-6 if eps is None else eps

    def forward(self, x: Tensor) -> Tensor:
        """Normalise along the last axis."""
        return norms.rms_norm(x, self.weight, self.eps)


class LayerNorm(Module):
    """`gl.layer_norm` with a learned weight and bias."""

    @explains_arguments
    def __init__(
        self, normalized_shape: Any, eps: float = 1e-5, *, bias: bool = True, device: str = "gpu"
    ) -> None:
        self.weight = ones(normalized_shape, device=device, requires_grad=True)
        self.bias = zeros(normalized_shape, device=device, requires_grad=True) if bias else None
        self.eps = eps

    def forward(self, x: Tensor) -> Tensor:
        """Normalise along the last axis."""
        return norms.layer_norm(x, self.weight, self.bias, self.eps)


class _Optimizer:
    _SETTINGS: tuple[str, ...]  # The attributes that a state dict holds as numbers.

    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        self.params, self.lr = [checked(type(self).__name__, p) for p in params], lr
        if not self.params or lr < 0:
            raise ArgumentError("An optimiser needs some parameters, and lr of 0 or more.")
        for index, parameter in enumerate(self.params):
            if not parameter.is_leaf:
                raise AutogradError(f"Parameter {index} would never train. {_MAKE_A_LEAF}")
        if len(set(self.params)) < len(self.params):
            warn("A parameter is in this list twice, so each step will update it twice.")

    @explains_arguments
    def zero_grad(self) -> None:
        """Forget the parameters' gradients, which `backward` would otherwise add to."""
        for parameter in self.params:
            parameter.grad = None

    def __getattr__(self, name: str) -> Any:
        refuse_name(type(self).__name__, name, spellings.OPTIMIZER)

    def step(self) -> None:
        """Update, in place, each parameter that has a gradient."""
        if not any(parameter.requires_grad for parameter in self.params):
            warn("This step moves nothing: no parameter was made with requires_grad=True.")
        live(self._update_all)

    def _update_all(self) -> None:
        before_change(self, self._checkpoint)
        with no_grad():
            for index, parameter in enumerate(self.params):
                if (grad := parameter.grad) is not None:
                    self._update(index, parameter, grad)

    def state_dict(self) -> dict[str, Any]:
        """Its settings and step counts as numbers, and views of its running averages."""
        return {name: getattr(self, name) for name in self._SETTINGS} | self._state()

    def load_state_dict(self, state_dict: State) -> None:
        """Go on from where an optimiser of the same kind, over parameters like these, stopped."""
        state = checked_state("load_state_dict", state_dict)
        own = self._fresh_state(state) | {name: getattr(self, name) for name in self._SETTINGS}
        way_out = f"It must come from {type(self).__name__}, over the same list of parameters."
        require_same_names(own.keys() - state, state.keys() - own, way_out)
        tensors = {name: x for name, x in own.items() if isinstance(x, Tensor)}
        for name in own.keys() - tensors:
            if not isinstance(state[name], numbers.Real | type(own[name])):
                raise ArgumentError(f"load_state_dict: {name} must be a number. {way_out}")
        overwrite(tensors, state)
        self._set_state({**state, **tensors})
        for name in self._SETTINGS:
            setattr(self, name, state[name])

    def _checkpoint(self) -> tuple[State, State]:
        """What a sweep puts back. It sees for itself what changes on a GPU, but not on the CPU."""
        return copied(self.state_dict()), copied(self._on_cpu())

    def _roll_back(self, checkpoint: tuple[State, State]) -> None:
        self.load_state_dict(checkpoint[0])
        overwrite(self._on_cpu(), checkpoint[1])

    def _on_cpu(self) -> dict[str, Tensor]:
        return {str(index): p for index, p in enumerate(self.params) if p.device == "cpu"}

    # What each kind of optimiser provides

    def _update(self, index: int, parameter: Tensor, grad: Tensor) -> None:
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        """What it keeps for each parameter, by PyTorch's names: "state.0.step" and so on."""
        raise NotImplementedError

    def _fresh_state(self, state: State) -> dict[str, Any]:
        """As `_state`, with a tensor to receive each of those in `state`."""
        return self._state()

    def _set_state(self, state: State) -> None:
        raise NotImplementedError


def _zeros_for(parameter: Tensor, dtype: Any) -> Tensor:
    return zeros(parameter.shape, dtype, parameter._array.device or "cpu")


class SGD(_Optimizer):
    """Gradient descent, with momentum if asked."""

    _SETTINGS = ("lr", "momentum", "weight_decay")

    @explains_arguments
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

    def _state(self) -> dict[str, Any]:
        return {f"state.{i}.momentum_buffer": v.detach() for i, v in self._velocities.items()}

    def _fresh_state(self, state: State) -> dict[str, Any]:
        # A parameter has no velocity until its first step.
        return {n: _zeros_for(p, p.dtype) for n, p in self._by_name().items() if n in state}

    def _set_state(self, state: State) -> None:
        self._velocities = {i: state[n] for i, n in enumerate(self._by_name()) if n in state}

    def _by_name(self) -> dict[str, Tensor]:
        return {f"state.{index}.momentum_buffer": p for index, p in enumerate(self.params)}


class AdamW(_Optimizer):
    """Adam, with weight decay applied apart from the gradient."""

    _SETTINGS = ("lr", "eps", "weight_decay")

    @explains_arguments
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
        self._moments = [[_zeros_for(p, "float32") for _ in betas] for p in self.params]

    def _update(self, index: int, parameter: Tensor, grad: Tensor) -> None:
        self._steps[index] += 1
        # The averages start at 0, so early on they are too small by these factors.
        first, second = (1 - beta ** self._steps[index] for beta in self.betas)
        adamw(
            grad._array,
            parameter._array,
            *(moment._array for moment in self._moments[index]),
            rate1=1 - self.betas[0],
            rate2=1 - self.betas[1],
            keep=1 - self.lr * self.weight_decay,
            lr=self.lr / first,
            boost=1 / second,
            eps=self.eps,
        )

    def _state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"beta1": self.betas[0], "beta2": self.betas[1]}
        for index, (mean, square) in enumerate(self._moments):
            state[f"state.{index}.step"] = self._steps[index]
            state[f"state.{index}.exp_avg"] = mean.detach()
            state[f"state.{index}.exp_avg_sq"] = square.detach()
        return state

    def _set_state(self, state: State) -> None:
        self.betas = state["beta1"], state["beta2"]
        self._steps = [state[f"state.{index}.step"] for index in range(len(self.params))]


def __getattr__(name: str) -> Any:
    refuse_name("gpulab.nn", name, spellings.NN)
