"""Making a function into a job. tests/ci/test_page_gpu.py runs such jobs in Chromium."""

import json
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_page import facts

import gpulab as gl
from gpulab.browser import writer
from gpulab.browser.gpus import ANY_GPU, PageGpu, posing_as
from gpulab.browser.job import repeating_part
from gpulab.browser.recording import Reference, record
from gpulab.perf.compare import Tolerance
from gpulab.runtime.execute import tally

KERNEL = """
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    BODY
}"""


def launching(body, x):
    kernel = gl.Kernel(KERNEL.replace("BODY", body))
    return lambda: kernel(x, gl.empty(x.size), threads=x.size)


def code_for(fn, **told):
    return "".join(k["code"] for k in record(fn, None, PageGpu.told(facts(**told))).kernels)


def test_nothing_runs_and_no_tensor_changes():
    x = gl.arange(100, dtype="float32")
    before = tally.launches
    job = record(lambda: x.copy_(x * 2), Reference(np.zeros(100), Tolerance()), ANY_GPU)
    assert tally.launches == before and job.steps[0]["kind"] == "launch"
    np.testing.assert_array_equal(x.numpy(), np.arange(100))


def test_a_problem_too_large_for_the_server_is_recorded_with_little_data():
    a = gl.browser.noise((2048, 2048))
    job = record(lambda: gl.matmul(a, a, kernel="naive"), Reference(None, Tolerance()), ANY_GPU)
    assert sum(map(len, job.blobs.values())) == 4 * 16381
    assert not job.outputs  # The local adapter would take minutes, so nothing is checked.


def test_built_in_ops_choose_for_the_page_and_then_for_the_server_again():
    x = gl.randn((8, 16384), seed=0)
    own = [launch.source.text for launch in gl.check(lambda: x[:1, :4096].sum()).launches]
    assert "enable subgroups" not in code_for(lambda: gl.softmax(x))
    if "subgroup" in gl.device().features:
        assert "enable subgroups" in code_for(lambda: gl.softmax(x), features=["subgroups"])
    for most in (256, 1024):
        gpu = PageGpu.told(
            facts(maxComputeInvocationsPerWorkgroup=most, maxComputeWorkgroupSizeX=most)
        )
        job = record(lambda: gl.softmax(x), None, gpu)
        assert max(shader.interface.workgroup_size[0] for shader in job.shaders) == most
    code_for(lambda: x[:1, :4096].sum())
    assert [launch.source.text for launch in gl.check(lambda: x[:1, :4096].sum()).launches] == own


def test_a_kernel_past_the_pages_limit_is_refused_in_its_name():
    a = gl.ones((64, 64))
    with pytest.raises(gl.LimitError, match=r"Laptop GPU \(this browser\) is 256"):
        code_for(lambda: gl.matmul(a, a, kernel="tiled", tile=32))


def test_other_threads_do_not_see_the_pose():
    device, seen = gl.device(), []

    def look():
        thread = threading.Thread(target=lambda: seen.append(device.name))
        thread.start()
        thread.join()
        return device.name

    assert posing_as(ANY_GPU, device, look) == ANY_GPU.name
    assert seen == [device.name] != [ANY_GPU.name]


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("var i = 0u; while (i < 5) { y[id.x] = x[i]; }", 64),
        ("if (id.x < 3) { workgroupBarrier(); } y[id.x] = x[id.x];", 64),
        ("if (x[id.x] > 0.0) { workgroupBarrier(); } y[id.x] = 1.0;", 640),
        ("var v = x[id.x]; while (v > 5.5) { v = abs(v); } y[id.x] = v;", 640),
        (
            "var v = x[id.x]; for (var i = 0u; i < 4000000000u; i++) { v = sin(v); } y[id.x] = v;",
            2**16,
        ),
    ],
)
def test_a_kernel_that_could_hang_is_refused(body, size, tmp_path):
    values = np.zeros(size, np.float32)
    values[size // 2] = 6
    fn = launching(body, gl.tensor(values))
    with pytest.raises(gl.Error, match="not sent to the browser: it could hang"):
        gl.browser.export(fn, tmp_path / "page.html", values)
    assert not list(tmp_path.iterdir())


@given(st.lists(st.integers(0, 2), min_size=1, max_size=200), st.integers(1, 900), st.booleans())
def test_a_pattern_rebuilds_its_buffer(period, size, is_spoilt):
    values = np.resize(np.array(period, np.float16), size)
    values[-1] += is_spoilt
    pattern = np.frombuffer(repeating_part(values).data, np.uint32)
    np.testing.assert_array_equal(np.resize(pattern, size).view(np.float16)[:size], values)


def test_an_input_that_has_changed_is_read_again():
    x = gl.zeros(8)
    first = record(lambda: x + 1, None, ANY_GPU)
    x.copy_(gl.arange(8, dtype="float32"))
    assert not record(lambda: x + 1, None, ANY_GPU).does_the_same_as(first)


def test_an_export_takes_a_kernel_that_not_every_browser_allows(tmp_path, halves):
    x = gl.randn(37, seed=0, dtype="float16")
    text = gl.browser.export(lambda: gl.concatenate([x[1:4], x]), tmp_path / "a.html").read_text()
    job = json.loads(text.split('id="job">')[1].split("</script>")[0])
    assert job["version"] == 1 and job["outputs"][0]["dtype"] == "float16"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fn": 3}, "takes a function"),
        ({"path": None}, "path of a file"),
        ({"path": "no/such/folder.html"}, "folder.html"),
        ({"fn": lambda: 3}, "nothing to do"),
        ({"fn": lambda: [gl.ones(4) * 2, "text"]}, "nothing to compare"),
        ({"reference": np.zeros(5)}, r"shape is \(4,\)"),
        ({"reference": (np.zeros(4),) * 2}, "reference has 2"),
        ({"reference": "four"}, "A reference is"),
        ({"seconds": -1}, "at least 0"),
    ],
)
def test_bad_arguments(tmp_path, arguments, message):
    usual = {"fn": lambda: gl.ones(4) * 2, "path": tmp_path / "a.html", "reference": np.zeros(4)}
    with pytest.raises(gl.Error, match=message):
        gl.browser.export(**usual | arguments)


def test_too_much_data_is_refused(monkeypatch):
    monkeypatch.setattr(writer, "MOST_SENT_BYTES", 2**20)
    x = gl.randn(2**19, seed=0)
    with pytest.raises(gl.LimitError, match="2 MiB of data to be sent"):
        record(lambda: x + 1, None, ANY_GPU)
