import json
from dataclasses import replace

import numpy as np
import pytest

import gpulab as gl
from gpulab.benchmarks import cases, kernels
from gpulab.cli import main
from gpulab.perf import stopwatch


@pytest.fixture(autouse=True)
def brief_samples(monkeypatch):
    monkeypatch.setattr(stopwatch, "_SAMPLE_SECONDS", 0.001)


def test_the_command_prints_saves_and_draws(tmp_path, capsys):
    path = tmp_path / "résultats 1.json"
    assert main(["bench", "memory", "host", "--quick", "--peers=numpy", "--json", str(path)]) == 0
    report, printed = json.loads(path.read_text()), capsys.readouterr().out
    assert (report["version"], report["device"]["name"]) == (1, gl.device().name)
    assert len(report["rows"]) == len(list(cases.memory(True))) + 4
    for row in report["rows"]:
        assert row["name"] in printed
        assert row["seconds"] > 0 and row["peers"]
    assert ("software" in printed) == gl.device().is_software
    assert path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("peers", [[], ["numpy"]])
@pytest.mark.parametrize("error", [0.1, np.nan])
def test_a_wrong_result_is_never_timed(peers, error):
    def wrong_on_the_gpu(x):
        return x + error if x.device == "gpu" else x

    case = replace(next(cases.memory(True)), shapes=[(8,)], ours=wrong_on_the_gpu)
    with pytest.raises(kernels.WrongResultError):
        next(kernels.run([case], peers))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fast"], "no benchmark called 'fast'"),
        (["--peers", "jax"], "no installed peer called 'jax'"),
        (["--json", "absent/out.json"], "folder that exists"),
        (["--record", ".", "fast"], "no sweep called 'fast'"),
    ],
)
def test_mistakes_are_refused_before_any_work(arguments, words, capsys):
    assert main(["bench", *arguments]) == 1
    assert words in capsys.readouterr().err
