"""Lesson 22 writes its kernels in Python strings, where the tests of shaders/ do not look."""

import numpy as np
from dawn import dawn_errors

from gpulab.lessons.library_bridge import library_cells, share_adapter


def test_dawn_accepts_every_kernel_of_a_training_step(monkeypatch):
    monkeypatch.setenv("WGPUPY_WGPU_ADAPTER_NAME", "")  # So that it is put back.
    share_adapter()
    library = {}
    exec("\n".join(library_cells()[:-1]), library)
    points, arms = map(library["tensor"], library["spirals"](5, rng := np.random.default_rng(0)))
    weights = library["random_weights"]([(3, 4), (4, 4), (4, 1)], rng)

    def errors_of(*weights):
        return library["squared_error"](library["network"](points, *weights), arms)

    library["train"](errors_of, weights, steps=1, rate=1, momentum=0)
    sources = [source for _, source in library["pipelines"]]
    assert dawn_errors(sources) == [[]] * 10
