"""`gpulab bench models`: each layer of layers.py beside PyTorch eager, and the geometric mean."""

import math
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpulab.benchmarks import layers, peers
from gpulab.benchmarks.kernels import require_close
from gpulab.benchmarks.layers import Ids, Layer
from gpulab.core.creation import tensor, zeros
from gpulab.display.units import format_time
from gpulab.errors import MissingExtraError
from gpulab.perf import stopwatch
from gpulab.perf.sizing import benchmark_size
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Shape
from gpulab.runtime.device import release_memory, sync

_HIGHEST_RATIO = 2  # So that a few large wins cannot hide the losses.
_NOISE = 1_000_003  # Inputs repeat this many random values. A prime, so that rows differ.
_CHECKED = 1 << 17
_SAMPLE_SECONDS, _SAMPLES = 0.02, 3


class _Library(NamedTuple):
    """How to make a tensor of noise and one of ids, read one, and wait."""

    noise: Callable[[Shape, int], Any]
    ids: Callable[[np.ndarray], Any]
    read: Callable[[Any], np.ndarray]
    wait: Callable[[], Any]


def run(quick: bool) -> list[dict[str, Any]]:
    if "torch" not in peers.installed():
        raise MissingExtraError("gpulab bench models compares with PyTorch: pip install torch")
    batch = benchmark_size(quick, 1, 32, h100_seconds=0.003)
    thin = 16 if batch == 1 else 1
    print(f"{'':58}{'a call':>9}{'PyTorch':>10}{'ratio':>8}")
    rows = []
    for row in measure([*layers.language(batch, thin), *layers.vision(batch, thin)]):
        times = f"{format_time(row['seconds']):>9}{format_time(row['torch_seconds']):>10}"
        print(f"{row['name']:58}{times}{_ratio(row):8.3f}", flush=True)
        rows.append(row)
    print(summary(rows))
    return rows


def summary(rows: Sequence[dict[str, Any]]) -> str:
    mean = statistics.geometric_mean(min(_ratio(row), _HIGHEST_RATIO) for row in rows)
    worst, best = min(rows, key=_ratio), max(rows, key=_ratio)
    return (
        f"\nGeometric mean of {len(rows)} cases, with no ratio counted above {_HIGHEST_RATIO}: "
        f"{mean:.2f} of PyTorch eager's speed.\nWorst {_ratio(worst):.2f}: {worst['name']}.\n"
        f"Best {_ratio(best):.2f}: {best['name']}."
    )


def _ratio(row: dict[str, Any]) -> float:
    return row["torch_seconds"] / row["seconds"]


def measure(chosen: Iterable[Layer]) -> Iterator[dict[str, Any]]:
    """A row for each layer's forward pass, and one for both passes. Results must agree first."""
    torch, place, wait = peers.torch_setup()
    values = np.random.default_rng(0).standard_normal(_NOISE, np.float32)
    ours = _Library(partial(_tiled, tensor(values), zeros), tensor, np.asarray, sync)
    theirs = _Library(
        partial(_tiled, torch.tensor(values, device=place), partial(torch.zeros, device=place)),
        partial(torch.tensor, device=place, dtype=torch.int64),
        lambda x: x.cpu().numpy(),
        wait,
    )
    for layer in chosen:
        for backward in (False, True) if layer.trains else (False,):
            name = layer.name + (", with backward" if backward else "")
            our_step = _step(ours, layer.ours, layer, backward)
            their_step = _step(theirs, partial(layer.theirs, torch.nn.functional), layer, backward)
            require_close(name, _sampled(ours, our_step()), _sampled(theirs, their_step()))
            seconds = _seconds(our_step, sync)
            yield {"name": name, "seconds": seconds, "torch_seconds": _seconds(their_step, wait)}
        del our_step, their_step
        release_memory()


def _tiled(noise: Any, make_zeros: Callable[..., Any], shape: Shape, seed: int) -> Any:
    """Normal values, made on the device, which takes far less time than sending them all."""
    size, start = math.prod(shape), 1024 * seed
    copies = make_zeros((ceil_div(start + size, _NOISE), 1)) + noise
    return copies.reshape(-1)[start : start + size].reshape(shape).clone()


def skewed_ids(count: int, vocabulary: int) -> np.ndarray:
    """Ids by Zipf's law, as in text. The last eighth are all one id, as padding is."""
    random, odds = np.random.default_rng(0), 1 / np.arange(1, vocabulary + 1)
    ids = random.choice(random.permutation(vocabulary), count, p=odds / odds.sum())
    ids[count - count // 8 :] = vocabulary - 1
    return ids.astype(np.int32)


def _step(library: _Library, forward: Any, layer: Layer, backward: bool) -> Callable[[], list]:
    """The call to time. It gives the layer's output, and then any gradients."""
    inputs = [
        library.ids(skewed_ids(*x)) if isinstance(x, Ids) else library.noise(x, seed)
        for seed, x in enumerate(layer.inputs)
    ]
    if not backward:
        return lambda: [forward(*inputs)]
    upstream = library.noise(tuple(forward(*inputs).shape), len(inputs))
    leaves = [x for x, kind in zip(inputs, layer.inputs, strict=True) if not isinstance(kind, Ids)]
    for x in leaves:
        x.requires_grad = True

    def both() -> list:
        for x in leaves:
            x.grad = None
        out = forward(*inputs)
        out.backward(upstream)
        return [out, *(x.grad for x in leaves)]

    return both


def _sampled(library: _Library, results: list) -> list[np.ndarray]:
    """Evenly spaced values of each result. The gap shares no factor with any axis."""
    samples = []
    for x in results:
        size = math.prod(x.shape)
        gap = ceil_div(size, _CHECKED)
        while math.gcd(gap, size) > 1:
            gap += 1
        samples.append(library.read(x.detach().reshape(-1)[::gap]))
    return samples


def _seconds(step: Callable[[], Any], wait: Callable[[], Any]) -> float:
    stopwatch.laps(step, wait, calls=2, count=1)  # Fills the memory pool.
    return float(np.median(stopwatch.samples(step, wait, _SAMPLE_SECONDS, _SAMPLES)))
