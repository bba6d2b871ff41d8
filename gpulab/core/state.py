"""State dicts: flat dicts of tensors and numbers, as modules and optimisers give and take them."""

from collections.abc import Collection, Mapping
from typing import Any

from gpulab.core.tensor import Tensor
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.runtime.array import Array
from gpulab.runtime.dtypes import host_array
from gpulab.runtime.transfer import copy, snapshot, upload

State = Mapping[str, Any]

_NAMES_SHOWN = 5


def checked_state(name: str, state: Any) -> State:
    if not isinstance(state, Mapping):
        raise ArgumentTypeError(
            f"{name} takes a dict, such as model.state_dict() or gl.load(path), "
            f"not {type(state).__name__}."
        )
    return state


def require_same_names(missing: Collection[str], unexpected: Collection[str], way_out: str) -> None:
    """Raise, and name a few, if a state dict lacks some names or has others."""
    kinds = {"lacks": missing, "has the unexpected": unexpected}
    if faults := [f"{verb} {_some(names)}" for verb, names in kinds.items() if names]:
        raise ArgumentError(f"load_state_dict: the state {', and '.join(faults)}. {way_out}")


def overwrite(targets: Mapping[str, Tensor], state: State) -> None:
    """Copy each target's values from `state`, on any device. If one does not fit, none changes."""
    sources = [_like(name, target._array, state[name]) for name, target in targets.items()]
    for source, target in zip(sources, targets.values(), strict=True):
        copy(source, target._array)


def copied(state: State) -> dict[str, Any]:
    """A state dict that later steps leave alone."""
    return {k: Tensor(snapshot(v._array)) if isinstance(v, Tensor) else v for k, v in state.items()}


def _like(name: str, target: Array, values: Any) -> Array:
    """A copy of `values` with the target's type and device. They may be another target's memory."""
    given = values._array if isinstance(values, Tensor) else None
    if given and (given.device, given.dtype) == (target.device, target.dtype):
        source = snapshot(given)
    else:
        source = upload(host_array(values, target.dtype), target.device)
    if source.shape != target.shape:
        raise ArgumentError(
            f"load_state_dict: {name} has shape {source.shape} in the state, but {target.shape} "
            "here. Nothing was loaded."
        )
    return source


def _some(names: Collection[str]) -> str:
    shown = ", ".join(sorted(map(str, names))[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and {len(names) - _NAMES_SHOWN} more"
