import errno
import os

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file
from training import OPTIMIZERS, Net, train, values

import gpulab as gl


@pytest.fixture
def path(tmp_path):
    return tmp_path / "modèle 1.safetensors"


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_training_resumes_exactly(kind, place, tmp_path):
    model, other = Net(place), Net(place)
    optimizer = OPTIMIZERS[kind](model.parameters())
    resumed = other, type(optimizer)(other.parameters())
    train(model, optimizer, 3)
    for old, fresh in zip((model, optimizer), resumed, strict=True):
        gl.save(tmp_path / "state", old.state_dict())
        fresh.load_state_dict(gl.load(tmp_path / "state"))
    train(model, optimizer, 3)
    train(*resumed, 3)
    assert [values(x) for x in resumed] == [values(model), values(optimizer)]


def test_every_kind_of_value_comes_back(path, place):
    x = gl.tensor([[1.5, np.nan], [-np.inf, 0]], device=place)
    tensors = {"row": x[1], "all": x, "one": x[0, 0], "none": x[:0], "mask": x > 0}
    tensors |= {"whole": gl.tensor([-(2**31)]), "large": gl.tensor([2**32 - 1], "uint32")}
    numbers = {"lr": 0.1, "step": 2**40, "done": True, "best": np.float32("inf")}
    gl.save(path, tensors | numbers | {"array": np.arange(6).reshape(2, 3).T})
    state = gl.load(str(path), device=place)
    for name, want in tensors.items():
        np.testing.assert_array_equal(state[name].numpy(), want.numpy(), strict=True)
        assert state[name].device == place
    assert {name: state[name] for name in numbers} == numbers
    assert state["array"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (state["mask"] - 1).min().item() == -1
    with safe_open(path, "numpy") as file:
        assert file.metadata()["version"] == "1"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "float64"])
def test_pytorch_reads_ours_and_we_read_its(dtype, path):
    torch = pytest.importorskip("torch", reason="PyTorch is an optional peer")
    from safetensors import torch as files

    theirs, ours = torch.nn.Linear(5, 3).to(getattr(torch, dtype)), gl.nn.Linear(5, 3)
    files.save_file(theirs.state_dict(), path, {"version": "their own"})
    ours.load_state_dict(gl.load(path, device="cpu"))
    assert ours.weight.tolist() == theirs.weight.float().tolist()
    gl.save(path, ours.state_dict())
    back = torch.nn.Linear(5, 3)
    back.load_state_dict(files.load_file(path))
    assert back.weight.tolist() == ours.weight.tolist()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.unlink(), "Cannot read"),
        (lambda path: path.write_bytes(b""), "not a whole safetensors file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "not a whole safetensors file"),
        (lambda path: path.write_bytes(b"PK\x03\x04" + bytes(60)), r"not torch\.save"),
        (lambda path: save_file({"ids": np.int64([2**40])}, path), "ids.*do not fit"),
        (lambda path: save_file({}, path, {"creator": "gpulab", "version": "2"}), "version 2"),
    ],
)
def test_a_file_that_cannot_be_loaded_says_why(spoil, words, path):
    gl.save(path, {"x": gl.ones(3)})
    spoil(path)
    with pytest.raises(gl.Error, match=words):
        gl.load(path)


def test_a_save_that_fails_leaves_the_earlier_file(path, monkeypatch):
    gl.save(path, {"x": gl.ones(1)})
    for state, words in [({"model": {}}, "flat dict"), (Net(), "state_dict"), ({1: 1}, "name")]:
        with pytest.raises(TypeError, match=words):
            gl.save(path, state)
    with pytest.raises(TypeError, match="path first"):
        gl.save({}, path)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        gl.save(path, {"x": gl.zeros(1)})
    assert gl.load(path)["x"].item() == 1 and list(path.parent.iterdir()) == [path]
