"""Chrome's compiler is stricter than wgpu's. It must accept the shaders that gpulab ships."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from dawn import dawn_errors
from lesson_kit import standalone_kernels

from gpulab.benchmarks.card import measure_card
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import intercept, issue
from gpulab.wgsl.portability import portability_warnings
from gpulab.wgsl.template import render


def refused(sources):
    """The errors by name, for a dict of sources by name."""
    results = zip(sources, dawn_errors(sources.values()), strict=True)
    return {name: errors for name, errors in results if errors}


def warned(sources):
    """gpulab's own warnings by name. They also cover the faults of Windows's compiler."""
    results = {name: portability_warnings(render(text, {})) for name, text in sources.items()}
    return {name: list(map(str, warnings)) for name, warnings in results.items() if warnings}


@pytest.fixture
def launched(tmp_path):
    """What the op tests launch. In .ci/run they have run already, and left it in a folder."""
    if not (folder := os.environ.get("GPULAB_SHADER_FOLDER")):
        folder = str(tmp_path)
        command = [sys.executable, "-m", "pytest", "-q", Path(__file__).parents[1] / "ops"]
        subprocess.run(command, env=os.environ | {"GPULAB_SHADER_FOLDER": folder}, check=True)
    return {file.name: file.read_text("utf-8") for file in Path(folder).glob("*.wgsl")}


def test_dawn_refuses_what_only_wgpu_accepts():
    main = "@compute @workgroup_size(8)\nfn main(@builtin(local_invocation_index) t: u32) {{ {} }}"
    bodies = {
        "fine": "workgroupBarrier();",
        "mixed": "let b = t > 1u && t < 5u || t == 7u;",
        "divergent": "if (t > 1u) { return; } workgroupBarrier();",
    }
    errors = refused({name: main.format(body) for name, body in bodies.items()})
    assert errors.keys() == {"mixed", "divergent"}
    assert errors["mixed"][0].startswith("line 2: ") and "uniform" in errors["divergent"][0]


def test_every_variant_that_the_op_tests_launch(launched):
    families = {name.partition(".")[0] for name in launched}
    assert families >= {"conv", "elementwise", "index", "matmul", "norm", "pool", "reduce"}
    features = {("enable f16" in text, "enable subgroups" in text) for text in launched.values()}
    assert len(features) == 4
    assert refused(launched) == warned(launched) == {}


def test_the_shaders_of_the_lessons_and_the_measurements():
    sources = {name: kernel.source for name, kernel in standalone_kernels().items()}
    assert len(sources) > 10
    assert refused(sources) == warned(sources) == {}


def test_the_chat_models_product_in_every_format_and_job():
    product = standalone_kernels()["lessons/chat_product.wgsl"]
    sources = {
        f"{job} {bits}": product.with_config(job=job, weight_bits=bits).source
        for job in ("norm", "swiglu", "add")
        for bits in (32, 16, 8, 4)
    }
    assert refused(sources) == warned(sources) == {}


def test_the_microbenchmarks_of_a_card():
    sources = {}

    def note(launch):
        sources[hash(launch.source.text)] = launch.source.text
        issue(launch)

    intercept(lambda: measure_card(quick=True), note, Dispatch)
    assert len(sources) > 10
    assert refused(sources) == warned(sources) == {}
