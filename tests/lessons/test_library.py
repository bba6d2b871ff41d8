"""Lesson 22's little library, taken from the notebook's tagged cells."""

import ast
import contextlib
import os
import re
import subprocess
import sys

import nbformat
import numpy as np
import pytest

import gpulab as gl
from gpulab.drivers import lavapipe
from gpulab.lessons import library as lesson
from gpulab.lessons.library_bridge import library_cells
from gpulab.paths import NOTEBOOKS

CELLS = nbformat.read(NOTEBOOKS / "22_library.ipynb", 4).cells
ODD_SHAPES = [(13, 3), (3, 37), (37, 37), (37, 5), (13, 5), (13, 5)]

# After the library's own cells: errors and gradients on odd shapes, at two settings.
ON_ITS_OWN = """
given, found = list(np.load("given.npz").values()), []
for settings["tile"], settings["workgroup_size"] in [(8, 16), (3, 256)]:
    *inputs, want, upstream = map(tensor, given)
    errors = squared_error(network(*inputs), want)
    grads = gradients(errors, upstream)
    found.append(np.concatenate([x.numpy().ravel() for x in (errors, *map(grads.get, inputs))]))
start = [x.numpy() for x in (points, arms, *untrained)]
np.savez("found.npz", *start, found=found, losses=losses)

import sys
assert not [name for name in sys.modules if name.startswith("gpulab")]
"""


def by_hand(points, first, second, last, want, upstream):
    """The network's squared errors and its gradients, in float64."""
    hidden = np.maximum(points @ first, 0)
    branch = np.maximum(hidden @ second, 0)
    total = hidden + branch
    rms = np.sqrt((total**2).mean(1, keepdims=True) + 1e-6)
    normed = total / rms
    miss = normed @ last - want
    d_scores = 2 * miss * upstream
    d_normed = d_scores @ last.T
    d_total = (d_normed - normed * (d_normed * normed).mean(1, keepdims=True)) / rms
    d_branch = d_total * (branch > 0)
    d_hidden = (d_total + d_branch @ second.T) * (hidden > 0)
    grads = [d_hidden @ first.T, points.T @ d_hidden, hidden.T @ d_branch, normed.T @ d_scores]
    return [miss**2, *grads]


def flat(arrays):
    return np.concatenate([np.asarray(x).ravel() for x in arrays])


def assert_close(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-4 * np.abs(want).max())


@pytest.fixture(scope="module")
def given():
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape) for shape in ODD_SHAPES]


@pytest.fixture(scope="module", autouse=True)
def _same_adapter():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WGPUPY_WGPU_ADAPTER_NAME", "")  # So that it is put back.
        lesson.share_adapter()
        yield


@pytest.fixture(scope="module")
def library():
    names = {}
    exec("\n".join(library_cells()[:-1]), names)
    return names


@pytest.fixture(scope="module")
def on_its_own(given, tmp_path_factory):
    """What the library finds in a process that has only the driver's environment."""
    folder = tmp_path_factory.mktemp("little")
    np.savez(folder / "given.npz", *given)
    (folder / "little.py").write_text("\n".join([*library_cells(), ON_ITS_OWN]), "utf-8")
    with lavapipe.offered() if lavapipe.is_installed() else contextlib.nullcontext():
        env = dict(os.environ)
    if lavapipe.is_installed():  # A bare machine has no Vulkan loader but the driver's.
        places = [env.get("LD_LIBRARY_PATH"), str(lavapipe.folder())]
        env["LD_LIBRARY_PATH"] = ":".join(filter(None, places))
    command = [sys.executable, "little.py"]
    run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert gl.device().name in run.stdout
    with np.load(folder / "found.npz") as found:
        return dict(found)


def test_it_is_about_250_lines_that_import_only_wgpu_and_numpy():
    marked = [cell.source for cell in CELLS if cell.source.startswith("# Library\n")]
    assert marked == library_cells()
    source = "\n".join(cell.removeprefix("# Library\n") for cell in marked)
    assert 225 <= len(source.splitlines()) <= 265  # Blank lines and comments too.
    nodes = ast.walk(ast.parse(source))
    imports = [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
    assert imports == ["import numpy as np", "import wgpu"]


def test_on_its_own_it_finds_the_right_values_and_gradients(given, on_its_own):
    assert len(on_its_own["found"]) == 2
    for found in on_its_own["found"]:
        assert_close(found, flat(by_hand(*given)))


def test_on_its_own_it_trains_as_numpy_does(on_its_own):
    points, arms, *weights = (on_its_own[f"arr_{at}"].astype(float) for at in range(5))
    velocities, losses = [0, 0, 0], []
    for _ in range(60):
        errors, _, *grads = by_hand(points, *weights, arms, 1 / len(points))
        velocities = [0.9 * v + grad for v, grad in zip(velocities, grads, strict=True)]
        weights = [w - 0.03 * v for w, v in zip(weights, velocities, strict=True)]
        losses.append(errors.mean())
    np.testing.assert_allclose(on_its_own["losses"], losses, atol=5e-3)
    assert losses[0] > 1 and losses[-1] < 0.1


@pytest.mark.parametrize(("tile", "workgroup_size"), [(4, 4), (16, 64)])
def test_the_checker_finds_nothing_in_its_kernels(library, given, tile, workgroup_size):
    library["settings"].update(tile=tile, workgroup_size=workgroup_size)

    def both_ways(*tensors):
        *inputs, want, upstream = tensors
        errors = library["squared_error"](library["network"](*inputs), want)
        return [errors, *map(library["gradients"](errors, upstream).get, inputs)]

    report = gl.check(lambda: lesson.on_gpulab(library, both_ways, *map(gl.tensor, given)))
    assert report.ok and not report.warnings, report
    assert_close(flat(report.result), flat(by_hand(*given)))


def test_an_elementwise_op_goes_past_the_limit_of_a_grid(library):
    library["settings"].update(workgroup_size=1)
    values = np.random.default_rng(1).standard_normal(70_001).astype(np.float32)
    got = library["relu"](library["tensor"](values)).numpy()
    np.testing.assert_array_equal(got, np.maximum(values, 0))


def test_it_refuses_what_would_crash_or_go_wrong_in_silence(library):
    library["settings"].update(workgroup_size=24)
    wide, tall = (library["Tensor"](shape) for shape in [(2, 3), (3, 2)])
    for name, arguments, words in [
        ("Tensor", [(0, 3)], "empty"),
        ("product", [wide, wide], "Rows of 3 cannot meet columns of 2"),
        ("squared_error", [wide, tall], "shapes differ"),
        ("add_norm", [wide, tall], "shapes differ"),
        ("add_norm", [wide, wide], "power of two"),
    ]:
        with pytest.raises(AssertionError, match=words):
            library[name](*arguments)


def test_on_gpulab_explains_bad_input_and_puts_launch_back(library):
    launch, own, x = library["launch"], library["Tensor"]((2, 2)), gl.ones((2, 2))
    with pytest.raises(gl.Error, match="every tensor"):
        lesson.on_gpulab(library, lambda a: library["product"](a, own), x)
    with pytest.raises(gl.Error, match="takes tensors"):
        lesson.on_gpulab(library, library["relu"], np.ones(3))
    with pytest.raises(gl.Error, match="Run the cells"):
        lesson.on_gpulab({}, library["relu"], x)
    assert library["launch"] is launch


def test_every_file_that_it_names_exists():
    text = "\n".join(cell.source for cell in CELLS)
    places = re.findall(r"(?:gpulab|shaders)/[\w/]+\.(?:py|wgsl)(?::\w+)?", text)
    assert len(places) > 20
    assert "not found" not in lesson.show_source(*set(places)).text
    named = set(re.findall(r"`(\w+\.(?:py|wgsl))`", text))
    assert named and named <= {place.partition(":")[0].rpartition("/")[2] for place in places}
    assert text.count("**In gpulab.**") == len(re.findall(r"(?m)^## \d\. ", text)) == 7


def test_show_source_shows_a_definition_and_says_what_is_missing():
    shown = lesson.show_source("gpulab/runtime/pipeline.py:compiled").html
    excerpt, _, whole = shown.partition("<details")
    assert "from the cache if it is there" in excerpt and "CacheInfo" not in excerpt
    assert "CacheInfo" in whole
    for place in ("gpulab/gone.py", "gpulab/nn.py:gone", "gpulab/../run.py", "gpulab/ops", 3):
        assert "was not found" in lesson.show_source(place).text


def test_the_picture_of_useful_work():
    shares = lesson.useful_work([(3, 32), (32, 32), (32, 1)], tile=16, workgroup_size=256)
    assert list(shares.values()) == [3 / 16, 1, 32 / 256, 1 / 16]


def test_its_sweep_agrees_with_numpy_and_names_the_adapter():
    sweep = lesson.little_library(quick=True)
    assert [row.status for row in sweep.rows] == ["ok"]
    assert sweep.device == gl.device().name
