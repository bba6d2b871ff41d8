import numpy as np
from chat_kit import lesson_with
from op_checks import assert_close, launches

import gpulab as gl
from gpulab.benchmarks.chat import Model, Sizes, random_weights
from gpulab.lessons.chat_weights import Config, Matrix

SIZES = Sizes(layers=1, heads=4, kv_heads=2, width=64, wide=96, vocabulary=320)


def test_the_benchmark_times_what_the_lesson_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Where there are no saved answers.
    ours, lesson = (
        Model(SIZES, random_weights(SIZES), 8),
        lesson_with(Config(*SIZES, 1e-5, 1e5, -1)),
    )
    weights = {name: Matrix(ours.buffers[name], 8, *shape) for name, shape in ours.shapes.items()}
    weights |= {f"{name}_gain": ours.gain for name in weights}
    prompt, model = list(range(16)), lesson["Model"](weights)
    tokens = list(lesson["write"](model, prompt, 3))
    logits = model.read(prompt + tokens[:-1])
    assert_close(ours.writer(3, gl.capture)(), logits, 1e-5)

    one, noise = gl.tensor([1], "uint32"), gl.tensor(np.zeros(32, "f"))
    theirs = launches(lambda: (model.step(one, one), lesson["choose"](logits, noise, 0.0)))
    timed = launches(lambda: (ours.forward(one, one), ours.choose(logits, noise)))
    assert [name.rpartition("/")[2] for name in timed] == theirs and len(theirs) == 10
