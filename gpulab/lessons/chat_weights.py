"""Lesson 21: reading a Llama's files, and packing its weights in one of four formats."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpulab.core.creation import tensor
from gpulab.core.tensor import Tensor
from gpulab.errors import ArgumentError
from gpulab.files import read_text
from gpulab.lessons.model_files import find_files, import_extra, read_tokenizer
from gpulab.runtime.device import release_memory, sync

FORMATS = {"float32": 32, "bfloat16": 16, "int8": 8, "int4": 4}  # Each with its bits.
GROUP = 32  # Integers that share a scale, as shaders/lessons/chat/weights.wgsl expects.

_ROWS_AT_ONCE = 2048
_WIDEST_HEAD = 64  # What the exercise grouped_attention allows.
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
# The variations on Llama that the lesson's model leaves out, each with its usual setting.
_USUAL = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_scaling": None,
    "rope_interleaved": False,
    "tie_word_embeddings": True,
}
_SIZES = (
    *("num_hidden_layers", "num_attention_heads", "num_key_value_heads"),
    *("hidden_size", "intermediate_size", "vocab_size"),
)


class Config(NamedTuple):
    """A Llama's sizes. `wide` is the feed-forward layer's, and `end` the token that ends a turn."""

    layers: int
    heads: int
    kv_heads: int
    width: int
    wide: int
    vocabulary: int
    eps: float
    theta: float
    end: int


class Matrix(NamedTuple):
    """Packed weights on the device. `buffers` holds their words, and for integers their scales."""

    buffers: tuple[Tensor, ...]
    bits: int
    rows: int
    cols: int

    @property
    def nbytes(self) -> int:
        return sum(buffer.nbytes for buffer in self.buffers)


def pack(weights: np.ndarray, format: str) -> Matrix:
    """A matrix in one of `FORMATS`. Each row is packed by itself, lowest bits first."""
    bits = _bits(format)
    if weights.ndim != 2 or not weights.size or len(weights) % 4 or weights.shape[1] % GROUP:
        raise ArgumentError(
            f"pack takes a matrix with a multiple of 4 rows and of {GROUP} columns, not the shape "
            f"{weights.shape}."
        )
    weights = np.ascontiguousarray(weights, np.float32)
    parts = [weights.view(np.uint32)]
    if bits < 32:  # A few rows at a time, since each step makes a copy.
        starts = range(0, len(weights), _ROWS_AT_ONCE)
        pieces = (_narrowed(weights[at : at + _ROWS_AT_ONCE], bits) for at in starts)
        parts = [np.concatenate(part) for part in zip(*pieces, strict=True)]
    return Matrix(tuple(map(tensor, parts)), bits, *weights.shape)


def _bits(format: str) -> int:
    if not isinstance(format, str) or format not in FORMATS:
        raise ArgumentError(f"The format can be {', '.join(FORMATS)}, but not {format!r}.")
    return FORMATS[format]


def _narrowed(weights: np.ndarray, bits: int) -> tuple[np.ndarray, ...]:
    if bits == 16:
        whole = weights.view(np.uint32)
        rounded = (whole + 0x7FFF + (whole >> 16 & 1)) >> 16  # A tie goes to the even one.
        return (rounded.astype("<u2").view("<u4"),)
    groups = weights.reshape(len(weights), -1, GROUP)
    scales = np.abs(groups).max(-1) / np.float32(2 ** (bits - 1) - 1)
    steps = np.rint(groups / np.where(scales > 0, scales, 1)[..., None])
    octets = steps.astype(np.int8).view(np.uint8).reshape(weights.shape)
    if bits == 4:
        octets = octets[:, 0::2] & 15 | octets[:, 1::2] << 4
    return octets.view("<u4"), scales


class Checkpoint:
    """A Llama's `config` and `tokenizer`. Its weights stay on disk until they are asked for.

    `source` is a folder that holds config.json, tokenizer.json and model.safetensors, or a name on
    Hugging Face, which is downloaded once and then cached.
    """

    def __init__(self, source: str | Path) -> None:
        config_file, tokenizer_file, self._path = find_files("Checkpoint", source)
        self.config, self.tokenizer = _read_config(config_file), read_tokenizer(tokenizer_file)
        self._entries, self._start = _read_header(self._path)
        for name, shape in _shapes(self.config):
            if name not in self._entries:
                raise ArgumentError(f"{self._path} has no {name}: it is not config.json's model.")
            if (found := tuple(self._entries[name]["shape"])) != shape:
                raise ArgumentError(
                    f"{self._path}: {name} has shape {found}, but config.json says {shape}."
                )
            if (dtype := self._entries[name]["dtype"]) not in _STORED_AS:
                raise ArgumentError(f"{self._path}: {name} is {dtype}. Save the model as floats.")

    def read(self, name: str) -> np.ndarray:
        """One tensor as float32, by a name such as "layers.0.mlp.up_proj"."""
        if (entry := self._entries.get(_key(name))) is None:
            raise ArgumentError(f"There is no {name!r}. A name is like 'layers.0.mlp.up_proj'.")
        shape, offset = entry["shape"], self._start + entry["data_offsets"][0]
        data = np.fromfile(self._path, _STORED_AS[entry["dtype"]], math.prod(shape), offset=offset)
        if entry["dtype"] == "BF16":  # NumPy has no such type. It is the upper half of a float32.
            data = np.left_shift(data, 16, dtype=np.uint32).view(np.float32)
        return data.astype(np.float32, copy=False).reshape(shape)

    def load(self, format: str) -> dict[str, Any]:
        """The weights on the device: each `Matrix` in this format, and the norms' gains as floats.

        Matrices that multiply the same vector are joined, so that one launch does for all of them.
        """
        _bits(format)
        release_memory()  # The pool may be keeping the last format's buffers.
        weights: dict[str, Any] = {"table": pack(self.read("embed_tokens"), format)}
        for block in range(self.config.layers):
            sync()  # Uploads that wait in the queue are a second copy.
            layer = f"layers.{block}"
            q, k, v, out = (self.read(f"{layer}.self_attn.{part}_proj") for part in "qkvo")
            gate, up, down = (self.read(f"{layer}.mlp.{x}_proj") for x in ("gate", "up", "down"))
            in_turns = np.stack([gate, up], axis=1).reshape(-1, self.config.width)
            weights |= {
                f"{block}.qkv_gain": tensor(self.read(f"{layer}.input_layernorm")),
                f"{block}.qkv": pack(np.concatenate([q, k, v]), format),
                f"{block}.out": pack(out, format),
                f"{block}.gate_up_gain": tensor(self.read(f"{layer}.post_attention_layernorm")),
                f"{block}.gate_up": pack(in_turns, format),
                f"{block}.down": pack(down, format),
            }
        return weights | {"table_gain": tensor(self.read("norm"))}

    def __repr__(self) -> str:
        return f"Checkpoint({self.config})"


def _key(name: str) -> str:
    return f"model.{name}.weight"


def _read_header(path: Path) -> tuple[dict[str, Any], int]:
    """Each tensor's entry, and where the data starts. safetensors cannot give NumPy a bfloat16."""
    safetensors = import_extra("safetensors")
    try:
        with safetensors.safe_open(path, "numpy"), path.open("rb") as file:  # The first checks it.
            length = int.from_bytes(file.read(8), "little")
            return json.loads(file.read(length)), 8 + length
    except (safetensors.SafetensorError, OSError) as error:
        raise ArgumentError(f"{path} is damaged: {error}. Fetch it again.") from None


def _read_config(path: Path) -> Config:
    text = read_text(path)
    try:
        settings = json.loads(text)
        rope = settings.get("rope_parameters") or settings  # transformers 5 moved these.
        found, usual = settings | rope, _USUAL | {"rope_type": "default"}
        unusual = [key for key in usual if found.get(key, usual[key]) != usual[key]]
        if not unusual:
            layers, heads, kv_heads, width, wide, vocabulary = (int(found[key]) for key in _SIZES)
            eps, theta, end = found["rms_norm_eps"], found["rope_theta"], found["eos_token_id"]
            sizes = layers, heads, kv_heads, width, wide, vocabulary
            return _checked(Config(*sizes, float(eps), float(theta), int(end)))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ArgumentError(f"{path} is not a Llama that this lesson can run: {problem}.") from None
    key = unusual[0]
    raise ArgumentError(f"{path} has {key} = {found[key]!r}, but this lesson needs {usual[key]!r}.")


def _checked(config: Config) -> Config:
    _, heads, kv_heads, width, wide, vocabulary = sizes = config[:6]
    if min(sizes) < 1 or heads % kv_heads:
        raise ValueError(f"its sizes do not fit together in {config}")
    if width % (4 * heads) or width > _WIDEST_HEAD * heads:
        raise ValueError(f"a head must be a multiple of 4 wide, and at most {_WIDEST_HEAD}")
    if width % GROUP or wide % GROUP or vocabulary % 4:
        raise ValueError(f"its widths must be multiples of {GROUP}, and its vocabulary of 4")
    return config


def _shapes(config: Config) -> Iterator[tuple[str, tuple[int, ...]]]:
    width, narrow = config.width, config.width // config.heads * config.kv_heads
    yield from [(_key("embed_tokens"), (config.vocabulary, width)), (_key("norm"), (width,))]
    parts = {
        **dict.fromkeys(["input_layernorm", "post_attention_layernorm"], (width,)),
        **dict.fromkeys(["self_attn.q_proj", "self_attn.o_proj"], (width, width)),
        **dict.fromkeys(["self_attn.k_proj", "self_attn.v_proj"], (narrow, width)),
        **dict.fromkeys(["mlp.gate_proj", "mlp.up_proj"], (config.wide, width)),
        "mlp.down_proj": (width, config.wide),
    }
    for block in range(config.layers):
        for part, shape in parts.items():
            yield _key(f"layers.{block}.{part}"), shape
