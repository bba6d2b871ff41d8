"""Greedy writing by a model of SmolLM2-135M's shape, a token at a time, as lesson 21 does it.

The weights are random, since the time does not depend on them and nothing need be downloaded.
They are drawn as int8 with scales, so float32 and transformers get exactly the same model.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from gpulab.benchmarks.decoding import PROMPT, greedy_writers
from gpulab.benchmarks.kernels import require_close
from gpulab.benchmarks.peers import torch_setup
from gpulab.core.creation import empty, tensor
from gpulab.core.tensor import Tensor
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.stopwatch import seconds_per_call
from gpulab.replay.captured import capture
from gpulab.runtime.device import device, sync
from gpulab.runtime.kernel import Kernel, builtin

_CONTEXT, _K, _BLOCK, _GROUP = 1024, 32, 256, 32
_EPS, _THETA = 1e-5, 1e5

Quantised = tuple[np.ndarray, np.ndarray]  # Integers, and a scale for each group of a row.


class Sizes(NamedTuple):
    layers: int = 30
    heads: int = 9
    kv_heads: int = 3
    width: int = 576
    wide: int = 1536
    vocabulary: int = 49152

    @property
    def head_width(self) -> int:
        return self.width // self.heads


def run(quick: bool, peers: Sequence[str]) -> Iterator[dict[str, Any]]:
    count = benchmark_size(quick, 4, 64, h100_seconds=0.03)
    # A device that has time for so few tokens gets a smaller model too.
    sizes = Sizes() if count > 4 else Sizes(2, 4, 2, 64, 96, 320)
    weights = random_weights(sizes)
    int8, float32 = Model(sizes, weights, bits=8), Model(sizes, weights, bits=32)
    ours = {
        "int8": int8.writer(count, capture),
        "float32": float32.writer(count, capture),
        "int8, not captured": int8.writer(count, lambda step: step),
    }
    name, others, logits = f"Llama, {sizes.layers} × {sizes.width}, a token", {}, ours["int8"]()
    for label, write in ours.items():
        require_close(f"{name}, {label},", [write()], [logits])
    if "torch" in peers and find_spec("transformers"):
        loop, generate, wait = greedy_writers(_transformers(sizes, weights), count)
        for peer, theirs in [("transformers' generate", generate), ("its bare loop", loop)]:
            require_close(f"{name}, beside {peer},", [logits], [theirs()])
            others[peer] = seconds_per_call(theirs, wait) / count
    for label, write in ours.items():
        seconds = seconds_per_call(write, sync) / count
        row = {"name": f"{name}, {label}", "seconds": seconds, "peers": others}
        yield row | {"tokens_per_second": 1 / seconds}


def random_weights(sizes: Sizes) -> dict[str, Quantised]:
    """The matrices, under the lesson's names. The norms' gains are all 1."""
    width, random = sizes.width, np.random.default_rng(0)
    shapes = {"table": (sizes.vocabulary, width)}
    for block in range(sizes.layers):
        shapes[f"{block}.qkv"] = (sizes.heads + 2 * sizes.kv_heads) * sizes.head_width, width
        shapes[f"{block}.out"] = width, width
        shapes[f"{block}.gate_up"] = 2 * sizes.wide, width
        shapes[f"{block}.down"] = width, sizes.wide
    return {
        name: (
            random.integers(-127, 128, (rows, cols), np.int8),
            (1 + random.random((rows, cols // _GROUP), np.float32)) / (127 * cols**0.5),
        )
        for name, (rows, cols) in shapes.items()
    }


def as_floats(integers: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return integers * scales.repeat(_GROUP, axis=1)


def _solution(exercise: str) -> Kernel:
    return builtin(f"exercises/21_chat_model/{exercise}", solution=True)


class Model:
    """The lesson's model, with its exercises solved. A test holds the two to the same launches."""

    def __init__(self, sizes: Sizes, weights: dict[str, Quantised], bits: int) -> None:
        self.sizes, self.bits, self.team_size = sizes, bits, 8 if device().is_software else 32
        self.shapes = {name: integers.shape for name, (integers, _) in weights.items()}
        self.buffers = {name: self._uploaded(*matrix) for name, matrix in weights.items()}
        self.gain = tensor(np.ones(sizes.width, np.float32))
        self.every_token = tensor(np.arange(sizes.vocabulary), "uint32")
        size, pairs = sizes.kv_heads * sizes.head_width * _CONTEXT, sizes.head_width // 2
        self.cache = [(empty(size), empty(size)) for _ in range(sizes.layers)]
        angles = np.arange(_CONTEXT)[:, None] * _THETA ** -(np.arange(pairs) / pairs)
        self.turns = tensor(np.stack([np.cos(angles), np.sin(angles)], axis=-1), "float32")

    def writer(self, count: int, wrap: Callable[[Any], Any]) -> Callable[[], np.ndarray]:
        """A function that writes `count` tokens, and gives the last one's logits."""
        return partial(self._write, count, wrap(self.forward), wrap(self.choose))

    def _write(self, count: int, forward: Callable, choose: Callable) -> np.ndarray:
        tokens, random = list(PROMPT), np.random.default_rng(0)
        for place in range(len(PROMPT) + count - 1):
            x = forward(tensor([tokens[place]], "uint32"), tensor([place], "uint32"))
            if place == len(tokens) - 1:
                logits = self._product("norm", "table", x, self.gain, empty(self.sizes.vocabulary))
                tokens.append(choose(logits, tensor(random.gumbel(size=_K), "float32")).item())
        return logits.numpy()

    def forward(self, token: Tensor, place: Tensor) -> Tensor:
        _, heads, kv_heads, width, wide_size, _ = self.sizes
        head_width, rows = self.sizes.head_width, heads + 2 * kv_heads
        x, q, blend, qkv, wide = map(empty, (width, width, width, rows * head_width, wide_size))
        sizes = {"heads": heads, "kv_heads": kv_heads, "context": _CONTEXT}
        pairs = head_width // 2
        remember = partial(_solution("rotate_and_remember"), pairs=pairs, threads=(pairs, rows))
        attend = partial(_solution("grouped_attention"), width=head_width, workgroups=heads)
        look_up = builtin("lessons/chat_look_up", weight_bits=self.bits)
        look_up(*self.buffers["table"], token, x, cols=width, threads=width // 4)
        for block, (keys, values) in enumerate(self.cache):
            self._product("norm", f"{block}.qkv", x, self.gain, qkv)
            remember(qkv, self.turns, place, q, keys, values, **sizes)
            attend(q, keys, values, place, blend, **sizes)
            self._product("add", f"{block}.out", blend, x)
            self._product("swiglu", f"{block}.gate_up", x, self.gain, wide)
            self._product("add", f"{block}.down", wide, x)
        return x

    def choose(self, scores: Tensor, noise: Tensor) -> Tensor:
        tokens, keep = self.every_token, _solution("keep_likeliest")
        while (n := scores.size) > _K:
            left = n // _BLOCK * _K + min(n % _BLOCK, _K)
            kept = empty(left), empty(left, "uint32")
            scores, tokens = keep(scores, tokens, *kept, n=n, k=_K, threads=n)
        draw = partial(_solution("draw_token"), rows=1, cols=_K, temperature=0.0, workgroups=1)
        return draw(scores, tokens, noise, empty(1, "uint32"))

    def _uploaded(self, integers: np.ndarray, scales: np.ndarray) -> list[Tensor]:
        if self.bits == 32:
            return [tensor(as_floats(integers, scales).view(np.uint32))]
        return [tensor(integers.view(np.uint32)), tensor(scales)]

    def _product(self, job: str, name: str, *vectors: Tensor) -> Tensor:
        (rows, cols), team = self.shapes[name], self.team_size
        kernel = builtin("lessons/chat_product", job=job, weight_bits=self.bits, team_size=team)
        sizes = {"rows": rows, "cols": cols, "eps": _EPS}
        return kernel(*self.buffers[name], *vectors, **sizes, threads=rows // 4 * team)


def _transformers(sizes: Sizes, weights: dict[str, Quantised]) -> Any:
    """The same model in float32."""
    from transformers import LlamaConfig, LlamaForCausalLM

    torch, place, _ = torch_setup()
    names = "num_hidden_layers", "num_attention_heads", "num_key_value_heads"
    widths = "hidden_size", "intermediate_size", "vocab_size"
    settings: dict[str, Any] = dict(zip(names + widths, sizes, strict=True))
    settings |= {"rms_norm_eps": _EPS, "rope_theta": _THETA, "tie_word_embeddings": True}
    with torch.device(place):
        model: Any = LlamaForCausalLM(LlamaConfig(**settings, bos_token_id=None, eos_token_id=None))

    def fill(layer: Any, values: np.ndarray) -> None:
        layer.weight.data.copy_(torch.from_numpy(values))

    fill(model.model.embed_tokens, as_floats(*weights["table"]))
    for block, layer in enumerate(model.model.layers):
        attention, mlp = layer.self_attn, layer.mlp
        parts = "qkv", "out", "gate_up", "down"
        qkv, out, gate_up, down = (as_floats(*weights[f"{block}.{part}"]) for part in parts)
        q, k, v = np.split(qkv, [sizes.width, -sizes.kv_heads * sizes.head_width])
        for name, values in {"q": q, "k": k, "v": v, "o": out}.items():
            fill(getattr(attention, f"{name}_proj"), values)
        for name, values in {"gate": gate_up[0::2], "up": gate_up[1::2], "down": down}.items():
            fill(getattr(mlp, f"{name}_proj"), values)
    return model.eval()
