"""`save` and `load`: state dicts in safetensors files, which PyTorch reads and writes too.

The file's metadata has "creator": "gpulab", a "version", and under "numbers" the Python numbers of
the dict as JSON. As tensors, a learning rate would come back rounded to float32.
"""

import json
import numbers
import os
from pathlib import Path
from typing import Any

import numpy as np

from gpulab.core.creation import Place, tensor
from gpulab.core.habits import explains_arguments, type_name
from gpulab.core.state import State, checked_state
from gpulab.core.tensor import Tensor
from gpulab.errors import ArgumentError, ArgumentTypeError, ReadError
from gpulab.files import write_whole
from gpulab.runtime.device import resolve_device

VERSION = 1

_DTYPES = {"BOOL": "?", "F16": "<f2", "F32": "<f4", "F64": "<f8"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)
}


@explains_arguments
def save(path: str | Path, state: State) -> None:
    """Write a dict of tensors, NumPy arrays and numbers, whole or not at all.

    >>> save("model.safetensors", model.state_dict())
    """
    from safetensors import SafetensorError
    from safetensors.numpy import save as serialize

    _require_path("save", path, "gl.save(path, model.state_dict())")
    arrays, plain = {}, {}
    for name, value in checked_state("save", state).items():
        if not isinstance(name, str) or name == "__metadata__":
            raise ArgumentTypeError(f"save: {name!r} cannot be the name of a tensor.")
        if isinstance(value, Tensor):
            arrays[name] = value.numpy().astype(bool) if value._is_mask else value.numpy()
        elif isinstance(value, np.ndarray):
            arrays[name] = np.asarray(value, order="C")
        elif isinstance(value, numbers.Real | np.bool_):
            plain[name] = value.item() if isinstance(value, np.generic) else value
        else:
            raise ArgumentTypeError(
                f"save takes a flat dict of tensors, arrays and numbers, but {name} is a "
                f"{type_name(value)}. Give each state dict a file, or each name a prefix."
            )
    # Hugging Face's libraries refuse a file whose metadata has no "format".
    metadata = {"format": "pt", "creator": "gpulab", "version": str(VERSION)}
    try:
        content = serialize(arrays, metadata | {"numbers": json.dumps(plain)})
    except (SafetensorError, TypeError) as error:
        raise ArgumentTypeError(f"save cannot store one of these values: {error}") from None
    write_whole(path, content)


@explains_arguments
def load(path: str | Path, device: Place = "gpu") -> dict[str, Any]:
    """The tensors and numbers in a safetensors file, by name. bfloat16 becomes float32."""
    from safetensors import SafetensorError, deserialize, safe_open

    _require_path("load", path, "gl.load(path)")
    resolve_device(device)
    try:
        entries = dict(deserialize(Path(path).read_bytes()))
        with safe_open(path, "numpy") as file:
            plain = _numbers(path, file.metadata() or {})
    except OSError as error:
        raise ReadError(f"Cannot read {path}: {error.strerror or error}.") from error
    except SafetensorError as error:
        raise ArgumentError(
            f"{path} is not a whole safetensors file ({error}). From PyTorch, write one with "
            "safetensors.torch.save_file, not torch.save."
        ) from None
    state = {}
    for name in sorted(entries):
        try:
            state[name] = tensor(_array(**entries.pop(name)), device=device)
        except ArgumentError as error:
            raise type(error)(f"Cannot load {name} from {path}: {error}") from None
    return state | plain


def _require_path(name: str, path: Any, usage: str) -> None:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"{name} takes a path first, not a {type_name(path)}: {usage}.")


def _numbers(path: str | Path, metadata: dict[str, str]) -> dict[str, Any]:
    if metadata.get("creator") != "gpulab":
        return {}
    if (version := metadata.get("version")) != str(VERSION):
        raise ArgumentError(
            f"{path} has version {version}, but this gpulab reads version {VERSION}. Upgrade it."
        )
    try:
        return dict(json.loads(metadata.get("numbers", "{}")))
    except (TypeError, ValueError):
        raise ArgumentError(f"The numbers in the metadata of {path} are damaged.") from None


def _array(dtype: str, shape: list[int], data: bytes) -> np.ndarray:
    if dtype == "BF16":  # NumPy has no such type. It is the upper half of a float32.
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    if dtype not in _DTYPES:
        raise ArgumentError(f"no tensor can hold {dtype}. Convert it to float32 before saving.")
    return np.frombuffer(data, _DTYPES[dtype]).reshape(shape)
