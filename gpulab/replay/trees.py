"""Finding the tensors in a call's arguments or result, and putting others in their places."""

from collections.abc import Callable
from typing import Any

from gpulab.core.tensor import Tensor

_CONTAINERS = dict, tuple, list


class Place(int):
    """Where a tensor was: its position in the list that `flatten` made."""


def flatten(value: Any) -> tuple[Any, list[Tensor]]:
    """The value with a `Place` for each tensor, and the tensors. One that occurs twice has one."""
    places: dict[int, Place] = {}
    tensors: list[Tensor] = []

    def replace(leaf: Any) -> Any:
        if not isinstance(leaf, Tensor):
            return leaf
        if id(leaf) not in places:
            places[id(leaf)] = Place(len(tensors))
            tensors.append(leaf)
        return places[id(leaf)]

    return _mapped(value, replace), tensors


def unflatten(outline: Any, tensors: list[Tensor]) -> Any:
    """The reverse of `flatten`."""
    return _mapped(outline, lambda x: tensors[x] if isinstance(x, Place) else x)


def frozen(outline: Any) -> tuple:
    """An outline as a dictionary's key. Types count, since 1, 1.0 and True launch other kernels."""
    if not isinstance(outline, _CONTAINERS):
        return type(outline), outline
    if isinstance(outline, dict):
        return dict, tuple((key, frozen(item)) for key, item in outline.items())
    return type(outline), tuple(map(frozen, outline))


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if not isinstance(value, _CONTAINERS):
        return change(value)
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    items = [_mapped(item, change) for item in value]
    return value._make(items) if hasattr(value, "_make") else type(value)(items)
