"""Greedy writing by a model of DistilGPT2's shape, a token at a time, as lesson 14 does it.

The weights are random, since the time does not depend on them and nothing need be downloaded.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from inspect import signature
from typing import Any, NamedTuple

import numpy as np

from gpulab.benchmarks.kernels import require_close
from gpulab.benchmarks.peers import torch_setup
from gpulab.core.attention import attention
from gpulab.core.creation import empty, tensor
from gpulab.core.norms import add_layer_norm
from gpulab.core.tensor import Tensor
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.stopwatch import seconds_per_call
from gpulab.replay.captured import capture
from gpulab.runtime.device import sync
from gpulab.runtime.kernel import builtin

PROMPT = list(range(16))


class Sizes(NamedTuple):
    layers: int = 6
    heads: int = 12
    width: int = 768
    context: int = 1024
    vocabulary: int = 50257


def run(quick: bool, peers: Sequence[str]) -> Iterator[dict[str, Any]]:
    count = benchmark_size(quick, 4, 64, h100_seconds=0.03)
    # A device that has time for so few tokens gets a smaller model too.
    sizes = Sizes() if count > 4 else Sizes(2, 2, 64, 32, 64)
    weights = random_weights(sizes)
    model = Model(sizes, weights)
    plain, replayed = (partial(model.write, count, step) for step in (model, capture(model)))
    name, others, logits = f"GPT-2, {sizes.layers} layers of {sizes.width}, a token", {}, plain()
    require_close(name, [replayed()], [logits])
    if "torch" in peers and find_spec("transformers"):
        loop, generate, wait = _transformers(sizes, weights, count)
        for peer, theirs in [("transformers' generate", generate), ("its bare loop", loop)]:
            require_close(f"{name}, beside {peer},", [logits], [theirs()])
            others[peer] = seconds_per_call(theirs, wait) / count
    for suffix, write in [("", replayed), (", not captured", plain)]:
        seconds = seconds_per_call(write, sync) / count
        yield {"name": name + suffix, "seconds": seconds, "peers": others}


def random_weights(sizes: Sizes) -> dict[str, np.ndarray]:
    """Under GPT-2's names."""
    width, random = sizes.width, np.random.default_rng(0)
    parts: dict[str, tuple[int, ...]] = {"ln_f": (width,)}
    for block in (f"h.{number}" for number in range(sizes.layers)):
        parts |= {f"{block}.ln_1": (width,), f"{block}.ln_2": (width,)}
        parts[f"{block}.attn.c_attn"] = width, 3 * width
        parts[f"{block}.attn.c_proj"] = width, width
        parts[f"{block}.mlp.c_fc"] = width, 4 * width
        parts[f"{block}.mlp.c_proj"] = 4 * width, width
    shapes = {f"{name}.weight": shape for name, shape in parts.items()}
    shapes |= {f"{name}.bias": shape[-1:] for name, shape in parts.items()}
    shapes |= {"wte.weight": (sizes.vocabulary, width), "wpe.weight": (sizes.context, width)}
    weights = {name: (random.random(x, np.float32) - 0.5) / 8 for name, x in shapes.items()}
    return weights | {f"{name}.weight": np.ones(width, "f") for name in parts if "ln_" in name}


class Model:
    """The lesson's model, with its exercises solved. A test holds the two to the same launches."""

    def __init__(self, sizes: Sizes, weights: dict[str, np.ndarray]) -> None:
        self.sizes, self.weights = sizes, {name: tensor(x) for name, x in weights.items()}
        shape = sizes.heads, sizes.context, sizes.width // sizes.heads
        self.cache = [(empty(shape), empty(shape)) for _ in range(sizes.layers)]

    def write(self, count: int, step: Callable[..., Tensor]) -> np.ndarray:
        """The logits of the last of `count` tokens. `step` is this model, perhaps captured."""
        logits = self.read(self, PROMPT, 0)
        for place in range(len(PROMPT), len(PROMPT) + count - 1):
            logits = self.read(step, [logits.argmax().item()], place)
        return logits.numpy()

    def read(self, step: Callable[..., Tensor], tokens: list[int], start: int) -> Tensor:
        end = start + len(tokens)
        return step(tensor(tokens), tensor(np.arange(start, end)), tensor(end), self.cache)

    def __call__(self, tokens: Tensor, places: Tensor, length: Tensor, cache: list) -> Tensor:
        x, stream = self.weights["wte.weight"][tokens], self.weights["wpe.weight"][places]
        for number, (keys, values) in enumerate(cache):
            x, stream = add_layer_norm(x, stream, *self._layer(f"h.{number}.ln_1"))
            x = self._attend(x, f"h.{number}.attn", places, length, keys, values)
            x, stream = add_layer_norm(x, stream, *self._layer(f"h.{number}.ln_2"))
            x = self._feed_forward(x, f"h.{number}.mlp")
        last, _ = add_layer_norm(x[-1], stream[-1], *self._layer("ln_f"))
        return self.weights["wte.weight"] @ last

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _linear(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self._layer(name)
        return x @ weight + bias

    def _attend(
        self, x: Tensor, name: str, places: Tensor, length: Tensor, keys: Tensor, values: Tensor
    ) -> Tensor:
        (heads, context, width), tokens = keys.shape, len(x)
        q, k, v = (empty((heads, tokens, width)) for _ in range(3))
        sizes = {"tokens": tokens, "width": width, "threads": (width, tokens, heads)}
        split_heads = builtin("exercises/14_gpt2/split_heads", solution=True)
        split_heads(self._linear(x, f"{name}.c_attn"), q, k, v, heads=heads, **sizes)
        builtin("lessons/remember")(k, v, places, keys, values, context=context, **sizes)
        mixed = attention(q, keys, values, causal=True, length=length)
        return self._linear(mixed.transpose(1, 0, 2).reshape(x.shape), f"{name}.c_proj")

    def _feed_forward(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self._layer(f"{name}.c_fc")
        wide, bias_gelu = x @ weight, builtin("exercises/14_gpt2/bias_gelu", solution=True)
        bent = empty(wide.shape)
        bias_gelu(wide, bias, bent, rows=len(wide), cols=bias.size, threads=wide.size)
        return self._linear(bent, f"{name}.c_proj")


def _transformers(sizes: Sizes, weights: dict[str, np.ndarray], count: int) -> list[Callable]:
    from transformers import GPT2Config, GPT2LMHeadModel

    torch, place, _ = torch_setup()
    names = "n_layer", "n_head", "n_embd", "n_positions", "vocab_size"
    settings: dict[str, Any] = dict(zip(names, sizes, strict=True))
    config = GPT2Config(**settings, bos_token_id=None, eos_token_id=None)
    with torch.device(place):
        model: Any = GPT2LMHeadModel(config).eval()
    model.transformer.load_state_dict({name: torch.from_numpy(x) for name, x in weights.items()})
    return greedy_writers(model, count)


def greedy_writers(model: Any, count: int) -> list[Callable]:
    """A loop over a model of transformers, its `generate`, and the way to wait for either."""
    torch, place, wait = torch_setup()
    # Newer versions of transformers have the shorter name.
    cache = "cache" if "cache" in signature(model.forward).parameters else "past_key_values"

    @torch.inference_mode()
    def loop() -> np.ndarray:
        out = model(torch.tensor([PROMPT], device=place), use_cache=True)
        for _ in range(count - 1):
            token = torch.tensor([[out.logits[0, -1].argmax().item()]], device=place)
            out = model(token, use_cache=True, **{cache: getattr(out, cache)})
        return out.logits[0, -1].cpu().numpy()

    @torch.inference_mode()
    def generate() -> np.ndarray:
        options: dict[str, Any] = {"output_logits": True, "return_dict_in_generate": True}
        prompt = torch.tensor([PROMPT], device=place)
        out = model.generate(prompt, max_new_tokens=count, do_sample=False, **options)
        return out.logits[-1][0].cpu().numpy()

    return [loop, generate, wait]
