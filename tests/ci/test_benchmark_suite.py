"""The whole suite at small sizes, where PyTorch is one more independent check on every result."""

import json

import pytest

import gpulab as gl
from gpulab.benchmarks import kernels, layers, models
from gpulab.cli import main
from gpulab.lessons.record import SWEEPS
from gpulab.paths import NOTEBOOKS


def test_every_benchmark_agrees_with_pytorch(tmp_path, capsys):
    path = tmp_path / "bench.json"
    assert main(["bench", "--quick", "--peers=torch", "--json", str(path)]) == 0
    assert "could not run" not in capsys.readouterr().err
    compared = [row for row in json.loads(path.read_text())["rows"] if "PyTorch" in row["peers"]]
    assert len(compared) >= 25


def test_every_third_layer_of_the_models_agrees_with_pytorch(tmp_path, capsys, monkeypatch):
    measure, path = models.measure, tmp_path / "models.json"
    monkeypatch.setattr(models, "measure", lambda chosen: measure(chosen[::3]))
    assert main(["bench", "models", "--quick", "--json", str(path)]) == 0
    rows = json.loads(path.read_text())["models"]
    assert len(rows) > 30 and f"Geometric mean of {len(rows)} cases" in capsys.readouterr().out


def test_a_layer_with_a_wrong_gradient_is_never_timed():
    layer = layers.Layer("square", [(3, 5)], lambda x: x * x.detach(), lambda _, x: x * x)
    rows = models.measure([layer])
    assert next(rows)["name"] == "square"
    with pytest.raises(kernels.WrongResultError, match="with backward"):
        next(rows)


def test_the_checker_benchmark(capsys):
    assert main(["bench", "checker", "--quick"]) == 0
    assert "tiled matmul 64³" in capsys.readouterr().out


def test_the_recordings_can_be_made_again_with_the_same_parameters(tmp_path):
    assert main(["bench", "--quick", "--record", str(tmp_path)]) == 0
    made = {path.stem: gl.load_sweep(path) for path in tmp_path.iterdir()}
    assert len(made) >= len(SWEEPS) - 3  # The CUDA ones need an NVIDIA GPU.
    for name in made.keys() & {path.stem for path in (NOTEBOOKS / "recorded").glob("*.json")}:
        assert made[name].space.keys() == gl.load_sweep(name).space.keys(), name
