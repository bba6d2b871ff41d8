import nbformat
import numpy as np
from op_checks import assert_close, launches

import gpulab as gl
from gpulab.benchmarks.decoding import Model, Sizes, random_weights
from gpulab.lab import show_shader
from gpulab.lessons.gpt2 import Config
from gpulab.paths import NOTEBOOKS, SHADERS

SIZES = Sizes(layers=1, heads=2, width=24, context=32, vocabulary=40)


def lesson_with(weights):
    """The names that lesson 14's own cells define, for a model of these weights."""
    names = {"gl": gl, "np": np, "SHADERS": SHADERS, "show_shader": show_shader}
    names |= {"config": Config(*SIZES, eps=1e-5), "weights": weights}
    for cell in nbformat.read(NOTEBOOKS / "14_gpt2.ipynb", 4).cells:
        if cell.id in ("remember", "model", "writing"):
            exec(cell.source, names)
    return names


def test_the_benchmark_times_what_the_lesson_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Where there are no saved answers.
    model = Model(SIZES, random_weights(SIZES))
    lesson, prompt = lesson_with(model.weights), list(range(16))
    read, cache = lesson["read"], lesson["new_cache"]()
    tokens = lesson["write"](read(prompt, cache), cache, 16, 6, temperature=0)
    # Neither the cache nor the replays change the result of reading the whole text afresh.
    afresh = read(prompt + tokens[:-1], lesson["new_cache"]())
    assert afresh.argmax().item() == tokens[-1]
    assert_close(model.write(6, gl.capture(model)), afresh, 1e-4)

    theirs = launches(lambda: read([1], cache, 16))
    ours = launches(lambda: model.read(model, [1], 16))
    assert [
        name.removeprefix("exercises/14_gpt2/").removeprefix("lessons/") for name in ours
    ] == theirs
