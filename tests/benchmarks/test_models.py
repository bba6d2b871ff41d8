"""What needs no PyTorch. ci/test_benchmark_suite.py runs the layers beside it."""

import numpy as np

from gpulab.benchmarks import layers, models, peers
from gpulab.cli import main


def test_the_mean_counts_no_ratio_above_two():
    times = {"slow": 1 / 8, "quick": 100}
    rows = [{"name": name, "seconds": 1, "torch_seconds": t} for name, t in times.items()]
    summary = models.summary(rows)
    assert "0.50 of PyTorch" in summary
    assert "Worst 0.12: slow" in summary and "Best 100.00: quick" in summary


def test_every_network_has_layers_that_train():
    trained = [x.name for x in [*layers.language(32, 1), *layers.vision(32, 1)] if x.trains]
    assert len(set(trained)) == len(trained) >= 40
    networks = {"GPT-2", "Llama", "ViT", "ResNet", "MobileNet", "ConvNeXt"}
    assert networks <= {name.split()[0] for name in trained}


def test_a_few_ids_are_very_common():
    counts = np.sort(np.bincount(models.skewed_ids(4096, 50257)))
    assert len(counts) == 50257
    assert counts[-2:].sum() > 700 and (counts == 1).sum() > 1000


def test_without_pytorch_the_command_says_so(monkeypatch, capsys):
    monkeypatch.setattr(peers, "installed", lambda: ["numpy"])
    assert main(["bench", "models"]) == 1
    assert "pip install torch" in capsys.readouterr().err
