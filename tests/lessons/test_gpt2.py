import json
import sys
import warnings

import numpy as np
import pytest

import gpulab as gl
from gpulab.display.style import Plot, png
from gpulab.errors import MissingExtraError
from gpulab.lessons.gpt2 import FILES, Config, PromptBox, draw_next_tokens, load_gpt2

SETTINGS = {"n_layer": 1, "n_head": 2, "n_embd": 4, "n_positions": 5, "vocab_size": 3}
LAYERS = {"ln_f": (4,), "h.0.ln_1": (4,), "h.0.ln_2": (4,), "h.0.attn.c_attn": (4, 12)}
LAYERS |= {"h.0.attn.c_proj": (4, 4), "h.0.mlp.c_fc": (4, 16), "h.0.mlp.c_proj": (16, 4)}


def extra(module):
    return pytest.importorskip(module, reason="the gpt2 extra is not installed")


def save(arrays, folder):
    extra("safetensors.numpy").save_file(arrays, folder / "model.safetensors")


@pytest.fixture
def arrays(rng):
    shapes = {"wte.weight": (3, 4), "wpe.weight": (5, 4)}
    for name, shape in LAYERS.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    return {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}


@pytest.fixture
def folder(tmp_path, arrays):
    """A tiny model."""
    (folder := tmp_path / "mon modèle").mkdir()
    tokenizers = extra("tokenizers")
    words = tokenizers.models.WordLevel({"?": 0, "é": 1, "b": 2}, "?")
    (folder / "tokenizer.json").write_text(tokenizers.Tokenizer(words).to_str(), "utf-8")
    (folder / "config.json").write_text(json.dumps(SETTINGS))
    save(arrays, folder)
    return folder


@pytest.mark.parametrize(
    ("prefix", "dtype", "encoding"),
    [("", "float32", "utf-8"), ("transformer.", "float16", "utf-8-sig"), ("", "float32", "utf-16")],
)
def test_a_folder_loads_however_it_was_saved(folder, arrays, prefix, dtype, encoding):
    unused = {"lm_head.weight": arrays["wte.weight"].copy()}
    save({prefix + name: array.astype(dtype) for name, array in arrays.items()} | unused, folder)
    for path in folder.glob("*.json"):
        path.write_text(path.read_text("utf-8") + "\r\n", encoding)
    config, weights, tokenizer = load_gpt2(str(folder))
    assert config == Config(layers=1, heads=2, width=4, context=5, vocabulary=3, eps=1e-5)
    assert tokenizer.encode("é").ids == [1] and weights.keys() == arrays.keys()
    for name, array in arrays.items():
        assert weights[name].dtype == np.float32
        np.testing.assert_array_equal(weights[name], array.astype(dtype))


@pytest.mark.parametrize("name", FILES)
def test_a_cut_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(gl.Error, match=name):
        load_gpt2(folder)
    (folder / name).unlink()
    with pytest.raises(gl.Error, match=f"has no {name}"):
        load_gpt2(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "model_type = 'bert', but GPT-2's is 'gpt2'"),
        ({"activation_function": "relu"}, "activation_function = 'relu'"),
        ({"n_layer": 10**9}, "has no h.1.ln_1.weight"),
        ({"n_head": 3}, "3 heads in a width of 4"),
        ({"n_embd": None}, "does not describe a GPT-2"),
        ({"vocab_size": 9}, r"wte.weight has shape \(3, 4\), but config.json says \(9, 4\)"),
    ],
)
def test_another_model_is_refused(folder, change, message):
    (folder / "config.json").write_text(json.dumps(SETTINGS | change))
    with pytest.raises(gl.Error, match=message):
        load_gpt2(folder)


def test_other_types_of_weight_are_refused(folder, arrays):
    save(arrays | {"ln_f.bias": np.zeros(4, np.int8)}, folder)
    with pytest.raises(gl.Error, match=r"ln_f\.bias is I8"):
        load_gpt2(folder)


def test_a_name_is_downloaded_but_a_wrong_path_is_not(folder, monkeypatch):
    asked = []

    def download(model, name):
        asked.append(model)
        if model != "some/model":
            raise ConnectionError
        return folder / name

    monkeypatch.setattr(extra("huggingface_hub"), "hf_hub_download", download)
    assert load_gpt2("some/model")[0].width == 4
    with pytest.raises(gl.Error, match=r"'other/model'.*your connection.*pass that folder"):
        load_gpt2("other/model")
    for path in (folder / "gone", str(folder / "gone"), str(folder / "config.json")):
        with pytest.raises(gl.Error, match="is not a folder"):
            load_gpt2(path)
    assert set(asked) == {"some/model", "other/model"}


@pytest.mark.parametrize(("pip", "command"), [(True, "%pip install"), (None, "!uv pip install")])
def test_without_the_extra_it_says_what_to_install(monkeypatch, tmp_path, pip, command):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    monkeypatch.setattr("gpulab.extras.find_spec", lambda name: pip)
    with pytest.raises(MissingExtraError, match=f"{command}.*tokenizers"):
        load_gpt2(tmp_path)


def test_tokens_with_no_chance_are_not_shown_as_runners_up():
    draw_next_tokens(ax := Plot().subplots(), np.eye(20)[7], lambda ids: str(ids[0]))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["'7'", "all others"]


def test_any_token_can_label_a_bar():
    vocabulary, figure = ["$x^$", "猫", "\n", " é"], Plot()
    shares = np.array([0.1, 0.5, 0.15, 0.25])
    draw_next_tokens(ax := figure.subplots(), shares, lambda ids: vocabulary[ids[0]], 4)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == [r"'\u732b'", "' é'", r"'\n'", r"'\$x^\$'", "all others"]
    np.testing.assert_allclose(
        [bar.get_width() for bar in ax.patches], [50, 25, 15, 10, 0], 0, 1e-9
    )
    with warnings.catch_warnings(action="error"):
        png(figure)


def test_a_prompt_stays_text_and_a_bad_one_loses_nothing():
    def make(prompt, start):
        if prompt == "slow":
            raise KeyboardInterrupt
        if "!" in prompt:
            raise ValueError(f"no {prompt}")
        return gl.explore(
            lambda times: prompt * times, {"times": [1, 2]}, start=start, timing=False
        )

    writer = PromptBox(make, "a")
    assert writer.set(times=2).value == "aa"
    assert writer.set("<i>").value == "<i><i>"
    assert writer.children[-1] is writer.explorer
    page = writer._repr_mimebundle_()["text/html"]
    assert "<i>" not in page and page.count("&lt;i&gt;") == 3

    assert writer.set("<u>!").value == "<i><i>"
    assert "no &lt;u&gt;!" in writer.note.value
    assert writer.set("slow").value == "<i><i>" and "interrupted" in writer.note.value
    assert writer.set("b").value == "bb" and not writer.note.value
