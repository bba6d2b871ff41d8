"""Each way to install gpulab, in a new environment outside the checkout with no adapter."""

import os
import shutil
import sys
import tomllib
import zipfile

import nbformat
import pytest
from installs import ROOT, UV, bare_shell, errors_in, executed, solved_lesson

from gpulab import course

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHONS = [line.split()[-1] for line in PROJECT["classifiers"] if "Python :: 3." in line]
DATA = f"gpulab-{PROJECT['version']}.data/data"
# Where the wheel puts each folder, and the folders that only a clone needs.
SHIPPED = {
    "gpulab": "gpulab",
    "shaders": "gpulab/shaders",
    "notebooks": "gpulab/notebooks",
    "labextension": f"{DATA}/share/jupyter/labextensions/gpulab-wgsl",
}
NOT_SHIPPED = {".ci", "binder", "docs", "tests"}
# These depend on bytecode, which differs between versions of Python.
BYTECODE_TESTS = ["test_caller.py", "core/test_habits.py"]
WIDGET = "application/vnd.jupyter.widget-view+json"

MATMUL = """
import numpy as np, gpulab as gl
a, b = np.random.default_rng(0).standard_normal((2, 67, 67))
np.testing.assert_allclose((gl.tensor(a) @ gl.tensor(b)).numpy(), a @ b, atol=1e-3)
print(gl.__file__)
"""


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    return bare_shell(tmp_path_factory.mktemp("elsewhere"), tmp_path_factory.mktemp("cache"))


@pytest.fixture
def checkout(shell, tmp_path):
    """A repository that holds this working tree, uncommitted changes included."""
    copy = tmp_path / "dépôt de cours"
    listing = shell("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    shell("git", "init", cwd=copy)
    shell("git", "add", ".", cwd=copy)
    shell("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Copy", cwd=copy)
    return copy


@pytest.fixture
def prefix(tmp_path):
    return tmp_path / "environment"


def create(shell, prefix, *what):
    shell("micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", *what)


def assert_healthy(report):
    assert "Self-test passed" in report
    assert "Warning" not in report and "will not be highlighted" not in report


def run_lessons(shell, python, lessons, **variables):
    assert lessons
    nbval = ["-m", "pytest", "--nbval-lax", "--nbval-current-env"]
    shell(python, *nbval, *lessons, **variables)


def run_tests(shell, prefix, names, **variables):
    """Some of the clone's tests, on the gpulab that is installed in `prefix`."""
    pytest_there = [prefix / "bin" / "python", "-m", "pytest", "-p", "no:cacheprovider"]
    shell(*pytest_there, *(ROOT / "tests" / name for name in names), **variables)


def built_wheel(shell, checkout):
    shell(*UV, "build", cwd=checkout)  # Builds the source archive, and the wheel from that.
    (wheel,) = (checkout / "dist").glob("*.whl")
    return wheel


def use(shell, prefix, lessons="00_*.ipynb"):
    """Do what a new user does: the doctor, a matmul, and lessons copied out by `gpulab lab`."""
    python, gpulab = prefix / "bin" / "python", prefix / "bin" / "gpulab"
    report = shell(gpulab, "doctor")
    assert_healthy(report)
    assert shell(python, "-c", MATMUL).startswith(str(prefix))
    for command in ("bench", "release", "grade"):
        assert "usage" in shell(gpulab, command, "--help")
    folder = prefix.parent / "mes leçons"
    shell(gpulab, "lab", folder, "--copy-only")
    run_lessons(shell, python, sorted(folder.glob(lessons)))


def test_the_wheel_holds_every_file_of_any_type(shell, checkout):
    names = shell("git", "ls-files", "-z", cwd=checkout).split("\0")
    files = [name.split("/", 1) for name in names if "/" in name]
    assert {folder for folder, _ in files} - NOT_SHIPPED == SHIPPED.keys()
    wanted = {f"{SHIPPED[folder]}/{rest}" for folder, rest in files if folder in SHIPPED}
    with zipfile.ZipFile(built_wheel(shell, checkout)) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted


def test_the_wheel_on_the_oldest_python_with_the_lowest_dependencies(shell, checkout, prefix):
    assert PROJECT["requires-python"] == f">={PYTHONS[0]}"
    wheel = built_wheel(shell, checkout)
    create(shell, prefix, f"python={PYTHONS[0]}")
    # Named here, the project's dependencies count as direct ones.
    extras = PROJECT["optional-dependencies"]
    declared = [*PROJECT["dependencies"], *extras["test"], *extras["gpt2"]]
    install = [*UV, "pip", "install", "--python", prefix, "--resolution", "lowest-direct"]
    shell(*install, wheel, *declared)
    shutil.rmtree(checkout)
    use(shell, prefix, lessons="0[01]_*.ipynb")
    run_tests(shell, prefix, ["lessons/test_gpt2.py"])


def test_a_git_url_on_the_newest_python(shell, checkout, prefix):
    create(shell, prefix, f"python={PYTHONS[-1]}", "pip")
    url = f"gpulab[test] @ git+{checkout.as_uri()}"
    shell(prefix / "bin" / "python", "-m", "pip", "install", "--no-compile", url)
    shutil.rmtree(checkout)
    use(shell, prefix)
    run_tests(shell, prefix, BYTECODE_TESTS)


def test_colabs_packages_serve_as_they_are(shell, checkout, prefix, tmp_path):
    python = prefix / "bin" / "python"
    create(shell, prefix, "python=3.13", "pip")
    shell(*UV, "pip", "install", "--python", prefix, "-r", ROOT / "tests" / "ci" / "colab.txt")

    def installed():
        return set(shell(*UV, "pip", "freeze", "--python", prefix).splitlines())

    before = installed()
    shell(python, "-m", "pip", "install", "--no-compile", f"gpulab[gpt2] @ git+{checkout.as_uri()}")
    assert {"ipywidgets==7.7.1", "ipython==7.34.0"} < before < installed()

    # Between them these have every kind of widget. On Colab a notebook is alone in its folder.
    for name in ("00_welcome", "05_workgroup_memory", "15_ports"):
        notebook = solved_lesson(name)
        script = (ROOT / "tests" / "ci" / "widgets" / f"{name}.py").read_text("utf-8")
        if name == "15_ports":  # It takes an answer from lesson 11, which is not at hand here.
            answer = f"%%exercise softmax_rows\n{course.find('softmax_rows').solution}"
            notebook.cells.append(nbformat.v4.new_code_cell(answer))
        notebook.cells.append(nbformat.v4.new_code_cell(script))
        notebook = executed(shell, prefix, notebook, tmp_path / name)
        assert errors_in(notebook) == []
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert any(WIDGET in output.get("data", {}) for output in outputs)
        assert not any("Warning" in output.get("text", "") for output in outputs)
    shell(*UV, "pip", "install", "--python", prefix, "hypothesis")
    run_tests(shell, prefix, ["lab/test_magics.py", "lessons/test_gpt2.py", "test_caller.py"])


def test_binder(shell, checkout, prefix):
    create(shell, prefix, "--file", checkout / "binder" / "environment.yml")
    # The environment's own driver has to be found, with nothing downloaded or left in the cache.
    variables = {
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "GPULAB_NO_DOWNLOAD": "1",
        "GPULAB_CACHE_DIR": str(prefix / "cache"),
        "VK_DRIVER_FILES": None,
    }
    report = shell(checkout / "binder" / "postBuild", cwd=checkout, **variables)
    assert_healthy(report)
    shell(*UV, "pip", "install", "--python", prefix, "nbval", "hypothesis")
    lessons = list(checkout.glob("notebooks/00_*.ipynb"))
    run_lessons(shell, prefix / "bin" / "python", lessons, **variables)
    run_tests(shell, prefix, BYTECODE_TESTS, **variables)


def test_uv_run_and_then_run_py_share_one_environment(shell, checkout):
    doctors = [[*UV, "run", "gpulab", "doctor"], [sys.executable, "run.py", "doctor"]]
    for doctor in doctors:
        report = shell(*doctor, cwd=checkout)
        assert_healthy(report)
        assert str(checkout / ".venv") in report
    assert shell("git", "status", "--porcelain", cwd=checkout) == ""
