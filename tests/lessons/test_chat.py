"""Lesson 21 on a tiny random model. tests/ci/test_chat_model.py runs the real one."""

import numpy as np
import pytest
from chat_kit import SETTINGS, lesson_with, numpy_logits, save_llama, tiny_weights
from lesson_kit import assert_clean_and_right

import gpulab as gl
from gpulab.lessons.chat import chat_products
from gpulab.lessons.chat_box import ChatBox, pieces
from gpulab.lessons.chat_weights import FORMATS, Checkpoint, Config, pack
from gpulab.runtime.kernel import builtin

WEIGHTS = tiny_weights(np.random.default_rng(0))
TOKENS = [299, 0, 17, 17, 256, 3, 101]


@pytest.fixture
def folder(tmp_path):
    pytest.importorskip("tokenizers", reason="the gpt2 extra is not installed")
    return save_llama(tmp_path, WEIGHTS)


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("no answers"))
        return lesson_with(Config(2, 6, 2, 96, 160, 300, eps=1e-3, theta=50, end=2))


def rounded(x, format):
    """What a format keeps of a matrix."""
    if x.ndim == 1 or not format.startswith("int"):
        return x
    groups = x.reshape(-1, 32)
    steps = np.abs(groups).max(1, keepdims=True) / np.float32({"int8": 127, "int4": 7}[format])
    return (np.rint(groups / steps) * steps).reshape(x.shape)


@pytest.mark.parametrize("format", FORMATS)
def test_the_lessons_model_agrees_with_numpy(lesson, folder, format):
    model = lesson["Model"](Checkpoint(folder).load(format))
    kept = {name: rounded(x, format) for name, x in WEIGHTS.items()}
    # Longer, the same again, shorter, and then another ending, all on one cache.
    for tokens in (TOKENS[:1], TOKENS, TOKENS, TOKENS[:4], [*TOKENS[:2], 5, 6, 7]):
        np.testing.assert_allclose(model.read(tokens), numpy_logits(kept, tokens)[-1], atol=2e-4)


def test_it_writes_the_top_k_with_gumbel_noise_until_the_turn_ends(lesson, folder, monkeypatch):
    model, write = lesson["Model"](Checkpoint(folder).load("float32")), lesson["write"]
    for temperature in (0.0, 3.0):
        tokens, rng = TOKENS[:2], np.random.default_rng(4)
        for _ in range(5):
            logits = numpy_logits(WEIGHTS, tokens)[-1]
            best = np.argsort(-logits)[:32]
            tokens.append(best[np.argmax(logits[best] + temperature * rng.gumbel(size=32))])
        assert list(write(model, TOKENS[:2], 5, temperature, seed=4)) == tokens[2:]
    monkeypatch.setitem(lesson, "config", lesson["config"]._replace(end=tokens[4]))
    assert list(write(model, TOKENS[:2], 5, 3.0, seed=4)) == tokens[2 : tokens.index(tokens[4])]
    monkeypatch.setitem(lesson, "CONTEXT", 3)
    assert len(list(write(model, TOKENS[:2], 5))) == 2
    with pytest.raises(ValueError, match="1 to 3 tokens, not 7"):
        model.read(TOKENS)


@pytest.mark.parametrize(
    ("format", "job", "team_size"),
    [
        *[("float32", "norm", 1), ("bfloat16", "add", 64), ("int4", "swiglu", 4)],
        *[("int8", "norm", 32), ("int8", "swiglu", 8), ("int8", "add", 32)],
    ],
)
def test_the_shaders_are_clean_and_right(format, job, team_size, rng):
    weights, (x, gain) = WEIGHTS["layers.0.mlp.down_proj"][:20], rng.normal(size=(2, 160))
    matrix, kept, before = pack(weights, format), rounded(weights, format), rng.normal(size=20)
    z = kept @ (x / np.sqrt(np.mean(x * x) + 0.1) * gain)
    want = {"norm": z, "swiglu": z[::2] / (1 + np.exp(-z[::2])) * z[1::2], "add": before + kept @ x}
    vectors = [x, before] if job == "add" else [x, gain, before[: want[job].size]]
    kernel = builtin("lessons/chat_product", weight_bits=matrix.bits, job=job, team_size=team_size)

    def product():
        tensors = [gl.tensor(vector, "float32") for vector in vectors]
        return kernel(*matrix.buffers, *tensors, rows=20, cols=160, eps=0.1, threads=5 * team_size)

    def look_up():
        kernel = builtin("lessons/chat_look_up", weight_bits=matrix.bits)
        token = gl.tensor([19], "uint32")
        return kernel(*matrix.buffers, token, gl.empty(160), cols=160, threads=40)

    assert_clean_and_right(product, want[job])
    assert_clean_and_right(look_up, kept[19])


def test_integers_are_packed_lowest_first_and_floats_round_to_even():
    row = np.zeros((4, 32))
    row[0, :4] = 7, -7, 1, -2
    words, scales = pack(row, "int4").buffers
    assert words.numpy()[:2, 0].tolist() == [0xE197, 0] and scales.tolist() == [[1], [0], [0], [0]]
    row[0, :4] = 127, -127, 1, -2
    assert pack(row, "int8").buffers[0].numpy()[0, 0] == 0xFE01817F
    row[0, :2] = 1 + 2**-8, 1 + 3 * 2**-8
    assert pack(row, "bfloat16").buffers[0].numpy()[0, 0] == 0x3F823F80
    with pytest.raises(gl.Error, match=r"multiple of 4 rows .* \(3, 32\)"):
        pack(row[:3], "int8")


def test_a_checkpoint_may_be_float32_or_from_a_newer_transformers(folder):
    rope = {"rope_type": "default", "rope_theta": 7}
    checkpoint = Checkpoint(save_llama(folder, WEIGHTS, "F32", rope_parameters=rope))
    assert checkpoint.config == Config(2, 6, 2, 96, 160, 300, 1e-3, 7, SETTINGS["eos_token_id"])
    np.testing.assert_array_equal(checkpoint.read("norm"), WEIGHTS["norm"])
    with pytest.raises(gl.Error, match="There is no 'nrom'"):
        checkpoint.read("nrom")
    with pytest.raises(gl.Error, match="int8, int4, but not 'int3'"):
        checkpoint.load("int3")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "gpt2"}, "model_type = 'gpt2', but this lesson needs 'llama'"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "rope_type = 'yarn'"),
        ({"hidden_size": None}, "not a Llama that this lesson can run"),
        ({"num_key_value_heads": 4}, "do not fit together"),
        ({"hidden_size": 768}, "at most 64"),
        ({"intermediate_size": 100}, "multiples of 32"),
        ({"num_hidden_layers": 3}, "has no model.layers.2"),
        ({"vocab_size": 304}, r"shape \(300, 96\), but config.json says \(304, 96\)"),
        ({"dtype": "I32"}, "is I32"),
    ],
)
def test_another_model_is_refused(folder, change, message):
    with pytest.raises(gl.Error, match=message):
        Checkpoint(save_llama(folder, WEIGHTS, **change))


def test_a_download_that_was_cut_short_is_refused(folder):
    file = folder / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-2])
    with pytest.raises(gl.Error, match="is damaged"):
        Checkpoint(folder)


def decode(tokens):
    return bytes(tokens).decode(errors="replace")


def test_a_character_of_several_tokens_comes_whole():
    assert list(pieces("a猫b猫".encode()[:-1], decode)) == ["a", "猫", "b", "\ufffd"]


def test_the_box_streams_text_and_shows_what_stopped_it():
    boxes, seen = [], []

    def echo(prompt):
        for token in prompt.encode():
            seen.extend(box.reply for box in boxes)
            if token in b"!?":
                raise KeyboardInterrupt if token == ord("!") else ValueError("Too long.")
            yield token

    box = ChatBox(lambda prompt, _: (np.full(128, 1 / 128), echo(prompt)), decode, "Hi")
    boxes.append(box)
    assert box.set("<b>", "int4") == "<b>" and seen == ["", "<", "<b"]
    page = box.static().data
    assert page.count("&lt;b&gt;") == 2 and "int4" in page and "image/png" in page
    box.text.value = "ab!c"
    assert (box.reply, box.status) == ("ab", "It was interrupted.")
    assert box.set("?") == "" and "Too long." in box.status
    with pytest.raises(gl.Error, match="not 'int3'"):
        box.set(format="int3")


def test_the_sweep_is_right_in_every_format():
    assert [row.status for row in chat_products(quick=True).rows] == ["ok"] * len(FORMATS)
