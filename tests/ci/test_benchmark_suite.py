"""The whole suite at small sizes, where PyTorch is one more independent check on every result."""

import json

import gpulab as gl
from gpulab.cli import main
from gpulab.lessons.record import SWEEPS


def test_every_benchmark_agrees_with_pytorch(tmp_path, capsys):
    path = tmp_path / "bench.json"
    assert main(["bench", "--quick", "--peers=torch", "--json", str(path)]) == 0
    assert "could not run" not in capsys.readouterr().err
    compared = [row for row in json.loads(path.read_text())["rows"] if "PyTorch" in row["peers"]]
    assert len(compared) >= 25


def test_the_checker_benchmark(capsys):
    assert main(["bench", "checker", "--quick"]) == 0
    assert "tiled matmul 64³" in capsys.readouterr().out


def test_the_recordings_can_be_made_again_with_the_same_parameters(tmp_path):
    assert main(["bench", "--quick", "--record", str(tmp_path)]) == 0
    made = {path.stem: gl.load_sweep(path) for path in tmp_path.iterdir()}
    assert len(made) >= len(SWEEPS) - 2  # The CUDA ones need an NVIDIA GPU.
    assert [
        name
        for name, sweep in made.items()
        if sweep.space.keys() != gl.load_sweep(name).space.keys()
    ] == []
