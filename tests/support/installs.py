"""Running commands and notebooks in an environment other than the tests' own."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat

from gpulab import course
from gpulab.paths import NOTEBOOKS

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv"]


def bare_shell(folder, cache):
    """A function that runs a command in `folder`, as on a bare machine, and returns its output."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GPULAB", "PYTHON", "PYTEST", "VIRTUAL_ENV", "VK_"))
    }
    environment |= {
        "GPULAB_CACHE_DIR": str(cache),
        "__EGL_VENDOR_LIBRARY_DIRS": "/nonexistent",
        "VK_DRIVER_FILES": "/nonexistent",
    }

    def run(*command, cwd=folder, **variables):
        env = {key: value for key, value in (environment | variables).items() if value is not None}
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def solved_lesson(name):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4)
    solved = {e.cell: f"%%exercise {e.name}\n{e.solution}" for e in course.exercises(name)}
    for cell in notebook.cells:
        cell.source = solved.get(cell.source, cell.source)
    return notebook


def executed(shell, prefix, notebook, folder, **variables):
    """The notebook after a kernel of the environment `prefix` has run every cell in `folder`."""
    folder.mkdir(exist_ok=True)
    nbformat.write(notebook, file := folder / "lesson.ipynb")
    execute = [prefix / "bin" / "jupyter-execute", "--inplace", "--allow-errors", "--timeout=600"]
    shell(*execute, "--kernel_name=python3", file, **variables)
    return nbformat.read(file, 4)


def errors_in(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return [f"{out.ename}: {out.evalue}" for out in outputs if out.output_type == "error"]
