"""Lesson 14: reading GPT-2's files, a box to type a prompt in, and the next token's odds."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets
import numpy as np
from IPython.display import HTML
from matplotlib.axes import Axes

from gpulab.core.creation import tensor
from gpulab.core.tensor import Tensor
from gpulab.display.html import bold, notice
from gpulab.display.still import Still
from gpulab.display.style import Colour, printable
from gpulab.errors import ArgumentError
from gpulab.files import read_text
from gpulab.lab.explore.explorer import Explorer
from gpulab.lab.explore.view import View
from gpulab.lessons.model_files import FILES as FILES
from gpulab.lessons.model_files import find_files, import_extra, read_tokenizer
from gpulab.perf.trial import explain

# The variations on GPT-2 that the lesson's model leaves out, each with its usual setting.
_USUAL = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}
_SIZES = ("n_layer", "n_head", "n_embd", "n_positions", "vocab_size")


class Config(NamedTuple):
    """A GPT-2's sizes. `context` is the most tokens that it can take."""

    layers: int
    heads: int
    width: int
    context: int
    vocabulary: int
    eps: float


def load_gpt2(source: str | Path) -> tuple[Config, dict[str, Tensor], Any]:
    """The sizes, the weights on the device, and a tokenizer with `encode` and `decode`.

    `source` is a folder that holds config.json, tokenizer.json and model.safetensors, or a name on
    Hugging Face such as "distilbert/distilgpt2", which is downloaded once and then cached.
    """
    safetensors = import_extra("safetensors")
    config_file, tokenizer_file, weights_file = find_files("load_gpt2", source)
    config, tokenizer = _read_config(config_file), read_tokenizer(tokenizer_file)
    try:
        with safetensors.safe_open(weights_file, "numpy") as file:
            weights = _read_weights(file, weights_file, config)
    except (safetensors.SafetensorError, OSError) as error:
        raise ArgumentError(f"{weights_file} is damaged: {error}. Fetch it again.") from None
    return config, weights, tokenizer


def _read_config(path: Path) -> Config:
    text = read_text(path)
    try:
        settings = json.loads(text)
        unusual = [key for key, usual in _USUAL.items() if settings.get(key, usual) != usual]
        if not unusual:
            layers, heads, width, context, vocabulary = (int(settings[key]) for key in _SIZES)
            if min(layers, heads) < 1 or width % heads:
                raise ValueError(f"it has {layers} layers, and {heads} heads in a width of {width}")
            eps = float(settings.get("layer_norm_epsilon", 1e-5))
            return Config(layers, heads, width, context, vocabulary, eps)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ArgumentError(f"{path} does not describe a GPT-2: {problem}.") from None
    key = unusual[0]
    raise ArgumentError(f"{path} has {key} = {settings[key]!r}, but GPT-2's is {_USUAL[key]!r}.")


def _read_weights(file: Any, path: Path, config: Config) -> dict[str, Tensor]:
    """One at a time, so that the host never holds a second copy of the whole model."""
    keys = {key.removeprefix("transformer."): key for key in file.keys()}  # noqa: SIM118
    weights = {}
    for name, shape in _shapes(config):
        if name not in keys:
            raise ArgumentError(f"{path} has no {name}, so it is not config.json's model.")
        stored = file.get_slice(keys[name])
        if (found := tuple(stored.get_shape())) != shape:
            raise ArgumentError(f"{path}: {name} has shape {found}, but config.json says {shape}.")
        if (dtype := stored.get_dtype()) not in ("F16", "F32"):
            raise ArgumentError(f"{path}: {name} is {dtype}. Save the model as float32 or float16.")
        weights[name] = tensor(file.get_tensor(keys[name]), "float32")
    return weights


def _shapes(config: Config) -> Iterator[tuple[str, tuple[int, ...]]]:
    width = config.width
    yield from [("wte.weight", (config.vocabulary, width)), ("wpe.weight", (config.context, width))]
    yield from [("ln_f.weight", (width,)), ("ln_f.bias", (width,))]
    parts = {
        "ln_1": (width,),
        "attn.c_attn": (width, 3 * width),
        "attn.c_proj": (width, width),
        "ln_2": (width,),
        "mlp.c_fc": (width, 4 * width),
        "mlp.c_proj": (4 * width, width),
    }
    for layer in range(config.layers):
        for part, shape in parts.items():
            yield f"h.{layer}.{part}.weight", shape
            yield f"h.{layer}.{part}.bias", shape[-1:]


class PromptBox(Still, ipywidgets.VBox):
    """Each new prompt gets a new explorer, from `make(prompt, start)`.

    `start` is the last explorer's setting, so that the sliders stay where the reader put them.
    """

    def __init__(self, make: Callable[[str, dict[str, Any]], Explorer], prompt: str) -> None:
        super().__init__()
        self._make = make
        self.text = ipywidgets.Text(
            prompt,
            description="prompt",
            placeholder="Type something, and press Enter",
            continuous_update=False,
            style={"description_width": "initial"},
            layout={"width": "auto", "max_width": "860px"},
        )
        self.note = ipywidgets.HTML()
        self._hold(make(prompt, {}))
        self.text.observe(lambda _: self._replace(), "value")

    def set(self, prompt: str | None = None, **config: Any) -> View:
        """Type a prompt or move a slider, as a user would, and return what is then shown."""
        if prompt is not None:
            self.text.value = prompt
        return self.explorer.set(**config)

    def _replace(self) -> None:
        """Show the new prompt's explorer, or any error, since Jupyter hides a callback's."""
        self.note.value = notice(Colour.GREY, "Running…")
        try:
            explorer = self._make(self.text.value, self.explorer.shown.config)
        except KeyboardInterrupt:
            kept = f"It was interrupted. What is below is still for {self._prompt!r}."
            self.note.value = notice(Colour.GREY, kept)
            return
        except Exception as error:
            self.note.value = notice(Colour.RED, explain(error))
            return
        old, self.note.value = self.explorer, ""
        self._hold(explorer)
        old.close()

    def _hold(self, explorer: Explorer) -> None:
        self.explorer, self._prompt = explorer, self.text.value
        self.children = [self.text, self.note, explorer]
        explorer.observe(lambda _: self._keep_still(), "shown")
        self._keep_still()

    def static(self) -> HTML:
        """The prompt, above what its explorer shows."""
        prompt = notice(Colour.GREY, bold("prompt"), f" = {self._prompt}")
        return HTML(str(prompt) + self.explorer.static().data)

    def __repr__(self) -> str:
        return f"PromptBox({self.text.value!r})"


def draw_next_tokens(
    ax: Axes, probabilities: np.ndarray, decode: Callable[[list[int]], str], most: int = 8
) -> None:
    """The likeliest tokens as bars, and all the others as one more."""
    best = np.argsort(-probabilities)[:most]
    best = best[probabilities[best] > 0]  # Tokens that have no chance are in no order.
    shares = 100 * np.append(probabilities[best], max(1 - probabilities[best].sum(), 0))
    bars = ax.barh(range(len(shares)), shares, color=[Colour.BLUE] * len(best) + [Colour.GREY])
    ax.bar_label(bars, fmt="%.1f", padding=3, size=7.5)
    names = [printable(repr(decode([token]))) for token in best.tolist()]
    ax.set_yticks(range(len(shares)), [*names, "all others"])
    ax.set(title="The next token", xlabel="probability (%)", xlim=(0, 112))
    ax.set_ylim(most + 0.6, -0.6)
