"""The attention kernel, the pictures and the prompt box of the lessons from norms to GPT-2."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpulab as gl
from gpulab.display.style import Plot, png
from gpulab.lessons import model_pictures as pictures
from gpulab.lessons.prompt import PromptBox
from gpulab.runtime.kernel import builtin


def texts(ax):
    return [text.get_text() for text in ax.texts if text.get_text()]


@settings(max_examples=8)
@given(st.integers(1, 3), st.integers(1, 40), st.sampled_from([16, 32]), st.sampled_from([1, 30]))
def test_attention_is_right_and_clean_at_any_length_and_for_huge_scores(count, length, block, size):
    q, k, v = np.random.default_rng(length).standard_normal((3, count, length, 16), np.float32)
    scores = (size * q).astype(float) @ k.mT
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    want = weights / weights.sum(-1, keepdims=True) @ v
    kernel = builtin("lessons/attention", block=block)
    inputs = [gl.tensor(part) for part in (size * q, k, v)]

    def run():
        return kernel(*inputs, gl.empty(q.shape), length=length, threads=(length, count))

    report = gl.check(run)
    assert report.ok, report
    assert report.counts.global_loads == q.size * (1 + 2 * -(-length // block))
    for got in (report.result, run()):
        np.testing.assert_allclose(got, want, atol=3e-4)


def test_traffic_shows_each_launch_with_its_counts():
    x = gl.ones(512)
    ax = pictures.plot_traffic(gl.check(lambda: gl.exp(x + x)), unit=256).axes[0]
    assert texts(ax) == ["global memory", "add", "4", "2", "exp", "2", "2"]
    assert ax.get_title("left") == "↑ 6 tensors loaded, ↓ 4 stored"


@pytest.mark.parametrize(
    ("width", "threads", "said"),
    [(4096, 32, "takes 128 numbers"), (256, 64, "takes 4 numbers"), (256, 512, "448 have none")],
)
def test_a_rows_shares(width, threads, said):
    pictures.draw_row_shares(ax := Plot().subplots(), width, threads)
    assert ax.get_title().endswith(said)
    assert (ax.images[0].get_array() < 2).sum() == width // 4


def test_any_token_can_label_a_bar():
    vocabulary, figure = ["$x^$", "猫", "\n", " é"], Plot()
    shares = np.array([0.1, 0.5, 0.15, 0.25])
    pictures.draw_next_tokens(ax := figure.subplots(), shares, lambda ids: vocabulary[ids[0]], 4)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == [r"'\u732b'", "' é'", r"'\n'", r"'\$x^\$'", "all others"]
    np.testing.assert_allclose(
        [bar.get_width() for bar in ax.patches], [50, 25, 15, 10, 0], 0, 1e-9
    )
    with warnings.catch_warnings(action="error"):
        png(figure)


def test_a_prompt_stays_text_and_a_bad_one_loses_nothing():
    def make(prompt, start):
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
    assert writer.set("b").value == "bb" and not writer.note.value
