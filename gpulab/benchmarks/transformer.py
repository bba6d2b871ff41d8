"""One training step of a causal transformer: forward, loss, backward and AdamW."""

import gc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpulab import nn
from gpulab.benchmarks.kernels import kernel_seconds, require_close
from gpulab.benchmarks.peers import torch_setup
from gpulab.core import functions as gl
from gpulab.core import norms
from gpulab.core.attention import attention
from gpulab.core.creation import tensor
from gpulab.core.tensor import Tensor
from gpulab.perf.sizing import benchmark_size
from gpulab.perf.stopwatch import seconds_per_call
from gpulab.replay.captured import capture
from gpulab.runtime.device import memory_info, sync

_CHECKED_STEPS = 5  # If it is captured, the last two are replays.


class Sizes(NamedTuple):
    layers: int = 4
    width: int = 512
    heads: int = 8
    batch: int = 32
    length: int = 256
    vocabulary: int = 1024


def run(quick: bool, peers: Sequence[str]) -> Iterator[dict[str, Any]]:
    batch = benchmark_size(quick, 1, Sizes().batch, h100_seconds=0.022)
    # A device that has time for only one sequence gets a smaller model instead.
    sizes = Sizes(batch=batch) if batch > 1 else Sizes(2, 64, 2, 4, 32, 64)
    random = np.random.default_rng(0)
    weights = _weights(sizes, random)
    text = random.integers(sizes.vocabulary, size=(sizes.batch, sizes.length + 1))
    tokens, targets = text[:, :-1], text[:, 1:].reshape(-1)

    name = f"training step, {sizes.layers} layers of {sizes.width}, {targets.size} tokens"
    make = partial(ours, sizes, weights, tokens, targets)
    rows = [_measured(name, lambda: capture(make())), _measured(f"{name}, not captured", make)]
    if "torch" in peers:
        torch, place, wait = torch_setup()
        if place == "cuda":
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
        reference = _theirs(torch, place, sizes, weights, tokens, targets)
    else:
        reference = make(place="cpu")
    losses = [reference().item() for _ in range(_CHECKED_STEPS)]
    others = {"PyTorch": seconds_per_call(reference, wait)} if "torch" in peers else {}
    for row in rows:
        require_close(row["name"], row.pop("losses"), losses)
        if others and place == "cuda":
            row["peak_bytes"]["PyTorch"] = torch.cuda.max_memory_allocated() - before
        yield row | {"peers": others}


def _measured(name: str, make_step: Callable[[], Callable[[], Tensor]]) -> dict[str, Any]:
    gc.collect()  # Or tensors that are freed meanwhile would lower this step's figure.
    before = memory_info(reset_peak=True).allocated
    step = make_step()
    return {
        "name": name,
        "losses": [step().item() for _ in range(_CHECKED_STEPS)],
        "seconds": seconds_per_call(step, sync),
        "peak_bytes": {"gpulab": memory_info().peak - before},
        "kernel_seconds": kernel_seconds(step),
    }


def _weights(sizes: Sizes, random: np.random.Generator) -> dict[str, np.ndarray]:
    width = sizes.width
    matrices = {"tokens": (sizes.vocabulary, width), "places": (sizes.length, width)}
    matrices["head"] = (sizes.vocabulary, width)
    norms = ["last"]
    for layer in range(sizes.layers):
        matrices |= {f"{name}{layer}": (width, width) for name in ("query", "key", "value", "mix")}
        matrices |= {f"up{layer}": (4 * width, width), f"down{layer}": (width, 4 * width)}
        norms += [f"first{layer}", f"second{layer}"]
    weights = {name: 0.02 * random.standard_normal(shape) for name, shape in matrices.items()}
    weights |= {name: np.ones(width) for name in norms}
    weights |= {f"{name}_bias": np.zeros(width) for name in norms}
    return {name: values.astype(np.float32) for name, values in weights.items()}


def ours(
    sizes: Sizes, weights: dict, tokens: np.ndarray, targets: np.ndarray, place: str = "gpu"
) -> Callable[[], Tensor]:
    w = {name: tensor(x, device=place, requires_grad=True) for name, x in weights.items()}
    inputs, wanted = tensor(tokens, device=place), tensor(targets, device=place)
    optimizer = nn.AdamW(w.values())
    split = (sizes.batch, sizes.length, sizes.heads, -1)

    def linear(x: Tensor, name: str) -> Tensor:
        return gl.matmul(x, w[name], transpose_b=True)

    def norm(update: Tensor, stream: Tensor, name: str) -> tuple[Tensor, Tensor]:
        return norms.add_layer_norm(update, stream, w[name], w[f"{name}_bias"])

    def attend(x: Tensor, layer: int) -> Tensor:
        q, k, v = (linear(x, f"{name}{layer}").reshape(split) for name in ("query", "key", "value"))
        return attention(q, k, v, causal=True, tokens_first=True).reshape(x.shape)

    def loss() -> Tensor:
        update, stream = w["tokens"][inputs], w["places"]
        for layer in range(sizes.layers):
            x, stream = norm(update, stream, f"first{layer}")
            x, stream = norm(linear(attend(x, layer), f"mix{layer}"), stream, f"second{layer}")
            update = linear(gl.gelu(linear(x, f"up{layer}")), f"down{layer}")
        logits = linear(norm(update, stream, "last")[0], "head")
        return gl.cross_entropy(logits.reshape(-1, sizes.vocabulary), wanted)

    return _stepper(loss, optimizer)


def _theirs(
    torch: Any, place: str, sizes: Sizes, weights: dict, tokens: np.ndarray, targets: np.ndarray
) -> Callable[[], Any]:
    """As PyTorch is usually written, with its fused attention and its default AdamW."""
    functional = torch.nn.functional
    w = {name: torch.tensor(x, device=place, requires_grad=True) for name, x in weights.items()}
    inputs, wanted = torch.tensor(tokens, device=place), torch.tensor(targets, device=place)
    split = (sizes.batch, sizes.length, sizes.heads, -1)

    def norm(x: Any, name: str) -> Any:
        return functional.layer_norm(x, (sizes.width,), w[name], w[f"{name}_bias"])

    def loss() -> Any:
        stream = functional.embedding(inputs, w["tokens"]) + w["places"]
        for layer in range(sizes.layers):
            x = norm(stream, f"first{layer}")
            q, k, v = (
                functional.linear(x, w[f"{name}{layer}"]).view(split).transpose(1, 2)
                for name in ("query", "key", "value")
            )
            mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            stream = stream + functional.linear(mixed.transpose(1, 2).flatten(2), w[f"mix{layer}"])
            x = functional.linear(norm(stream, f"second{layer}"), w[f"up{layer}"])
            stream = stream + functional.linear(functional.gelu(x), w[f"down{layer}"])
        logits = functional.linear(norm(stream, "last"), w["head"])
        return functional.cross_entropy(logits.flatten(0, 1), wanted)

    return _stepper(loss, torch.optim.AdamW(w.values()))


def _stepper(loss: Callable[[], Any], optimizer: Any) -> Callable[[], Any]:
    def step() -> Any:
        optimizer.zero_grad()
        value = loss()
        value.backward()
        optimizer.step()
        return value.detach()

    return step
