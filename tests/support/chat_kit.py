"""A tiny Llama on disk, a NumPy version of it, and lesson 21's own cells to run it with."""

import json

import nbformat
import numpy as np

import gpulab as gl
from gpulab.paths import NOTEBOOKS

SETTINGS = {
    **{"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 96, "intermediate_size": 160},
    **{"num_attention_heads": 6, "num_key_value_heads": 2, "vocab_size": 300},
    **{"rms_norm_eps": 1e-3, "rope_theta": 50, "eos_token_id": 2},
}
_CELLS = ("setup", "turns", "product", "model", "reader", "top-k", "write")


def tiny_weights(rng):
    """By Hugging Face's names, less "model." and ".weight". bfloat16 holds them exactly."""
    shapes = {"embed_tokens": (300, 96), "norm": (96,)}
    for block in range(2):
        parts = {"input_layernorm": (96,), "post_attention_layernorm": (96,)}
        parts |= {f"self_attn.{x}_proj": (96 if x in "qo" else 32, 96) for x in "qkvo"}
        parts |= {"mlp.gate_proj": (160, 96), "mlp.up_proj": (160, 96), "mlp.down_proj": (96, 160)}
        shapes |= {f"layers.{block}.{part}": shape for part, shape in parts.items()}
    drawn = {name: rng.normal(len(x) == 1, 0.15, x).astype("f") for name, x in shapes.items()}
    return {name: (x.view("u4") & 0xFFFF0000).view("f") for name, x in drawn.items()}


def save_llama(folder, weights, dtype="BF16", **settings):
    from tokenizers import Tokenizer, models

    header, data = {}, b""
    for name, x in weights.items():
        stored = {"BF16": (x.view("u4") >> 16).astype("<u2"), "F32": x, "I32": x}[dtype].tobytes()
        offsets = [len(data), len(data) + len(stored)]
        header[f"model.{name}.weight"] = {"dtype": dtype, "shape": x.shape, "data_offsets": offsets}
        data += stored
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    (folder / "config.json").write_text(json.dumps(SETTINGS | settings))
    Tokenizer(models.WordLevel({"a": 0}, "a")).save(str(folder / "tokenizer.json"))
    return folder


def numpy_logits(weights, tokens):
    """After each token. All at once with a mask, in float64, and turning by complex numbers."""
    w, count = {name: x.astype(float) for name, x in weights.items()}, len(tokens)
    spin = np.exp(1j * np.outer(np.arange(count), 50.0 ** -np.arange(0, 1, 1 / 8)))

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-3) * w[name]

    def turned(x):
        z = (x[..., :8] + 1j * x[..., 8:]) * spin
        return np.concatenate([z.real, z.imag], -1)

    x = w["embed_tokens"][tokens]
    for layer in ("layers.0", "layers.1"):
        h = norm(x, f"{layer}.input_layernorm")
        products = (h @ w[f"{layer}.self_attn.{part}_proj"].T for part in "qkv")
        q, k, v = (y.reshape(count, -1, 16).swapaxes(0, 1) for y in products)
        shares = np.exp(turned(q) @ turned(k).repeat(3, 0).swapaxes(1, 2) / 4) * np.tri(count)
        blend = shares / shares.sum(-1, keepdims=True) @ v.repeat(3, 0)
        x = x + blend.swapaxes(0, 1).reshape(count, 96) @ w[f"{layer}.self_attn.o_proj"].T
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (h @ w[f"{layer}.mlp.{part}_proj"].T for part in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ w[f"{layer}.mlp.down_proj"].T
    return norm(x, "norm") @ w["embed_tokens"].T


def lesson_with(config):
    """The names that the lesson's own cells define, for a model of these sizes."""
    names = {"config": config, "draw_token": gl.course.find("draw_token").kernel()}
    left_out = ("%load_ext", "use_style()", "pictures.plot", "model = Model(")
    for cell in nbformat.read(NOTEBOOKS / "21_chat_model.ipynb", 4).cells:
        if cell.id in _CELLS:
            lines = (line for line in cell.source.split("\n") if not line.startswith(left_out))
            exec("\n".join(lines), names)
    return names
