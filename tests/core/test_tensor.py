import asyncio
import copy
import gc
import pickle
import subprocess
import sys

import numpy as np
import pytest
from op_checks import launches

import gpulab as gl

VALUES = np.arange(6.0).reshape(2, 3)
READ_ONLY = np.broadcast_to(VALUES[0], (2, 3))


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (2.5, "float32"),
        (3, "int32"),
        (True, "uint32"),
        ([], "float32"),
        ([[1, 2.5], (3, 4)], "float32"),
        (range(3), "int32"),
        (VALUES, "float32"),
        (VALUES.astype(">f4"), "float32"),
        (VALUES.astype(">i8"), "int32"),
        (VALUES.astype("uint8"), "uint32"),
        (VALUES.astype(object), "float32"),
        (VALUES > 2, "uint32"),
        (np.asfortranarray(VALUES), "float32"),
        (VALUES[::-1, ::-2], "float32"),
        (READ_ONLY, "float32"),
        (np.zeros((2, 0, 3)), "float32"),
    ],
    ids=lambda value: " ".join(repr(value).split()),
)
def test_takes_what_people_have(data, dtype, place):
    x = gl.tensor(data, device=place)
    want = np.array(data).astype(dtype)
    assert (x.shape, x.ndim, x.size, x.device) == (want.shape, want.ndim, want.size, place)
    np.testing.assert_array_equal(x.numpy(), want, strict=True)


def test_takes_pytorch_tensors():
    torch = pytest.importorskip("torch", reason="PyTorch is an optional peer")
    source = torch.arange(6.0, requires_grad=True).reshape(2, 3).T
    np.testing.assert_array_equal(gl.tensor(source), VALUES.T)
    np.testing.assert_array_equal(gl.tensor(source.bfloat16()), VALUES.T)


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        ([[1], [2, 3]], ValueError, "ragged"),
        ([1j], TypeError, "complex"),
        (["1"], TypeError, "text"),
        (None, TypeError, "objects"),
        ([2**31], ValueError, "do not fit int32"),
        ([2**70], ValueError, "do not fit"),
        (np.ma.masked_less([1, 2], 2), ValueError, "filled"),
    ],
    ids=str,
)
def test_refuses_the_rest(data, error, words):
    with pytest.raises(error, match=words) as caught:
        gl.tensor(data)
    assert isinstance(caught.value, gl.Error)


def test_data_is_copied_both_ways(place):
    source = np.ones(3, np.float32)
    x = gl.tensor(source, device=place)
    source[0] = x.numpy()[1] = 9
    assert x.tolist() == [1, 1, 1]


def test_constructors(place):
    assert gl.zeros((2, 1), device=place).tolist() == [[0], [0]]
    assert gl.ones(2, "int32", place).dtype == np.int32
    assert gl.full((), -np.inf, device=place).item() == -np.inf
    assert gl.full(1, 2**32 - 1, "uint32", place).item() == 2**32 - 1
    assert gl.empty((2, 3), device=place).shape == (2, 3)
    assert gl.arange(1, 6, 2, device=place).tolist() == [1, 3, 5]
    assert gl.arange(3, device=place, requires_grad=True).dtype == np.float32
    for bad in (lambda: gl.zeros(-1), lambda: gl.zeros(2, 3), lambda: gl.zeros(2, device="cuda")):
        with pytest.raises(gl.Error):
            bad()


def test_seeds():
    gl.seed(1)
    first, second = gl.randn(1000).numpy(), gl.randn(1000).numpy()
    gl.seed(1)
    np.testing.assert_array_equal(gl.randn(1000, device="cpu"), first)
    assert not np.array_equal(first, second)
    assert abs(first.mean()) < 0.15 and abs(first.std() - 1) < 0.1
    np.testing.assert_array_equal(gl.randn(5, seed=2), gl.randn(5, seed=2))


def test_views_share_memory_and_copies_do_not(place):
    x = gl.tensor(np.arange(15.0).reshape(5, 3), device=place)
    before = gl.memory_info().allocated
    views = []
    assert launches(lambda: views.extend([x[1:3], x[4], x.reshape(3, -1), x.detach()])) == []
    assert gl.memory_info().allocated == before
    copies = [x[:, 1:], x.T, x[[0]], x.clone()]
    x *= 0
    assert not any(view.numpy().any() for view in views)
    assert all(other.numpy().any() for other in copies)
    views[0][1] += 7
    assert x.sum(1).tolist() == [0, 0, 21, 0, 0]


@pytest.mark.parametrize(("start", "stop"), [(0, 3), (1, 2), (1, 4), (2, 5), (3, 7)])
def test_float16_views_at_half_words(start, stop, halves):
    want = np.arange(7, dtype=np.float16)
    x = gl.tensor(want)
    np.testing.assert_array_equal(x[start:stop], want[start:stop])
    np.testing.assert_array_equal(x[start:stop] * 2, want[start:stop] * 2)
    x[start:stop] -= 10
    want[start:stop] -= 10
    np.testing.assert_array_equal(x, want)


def test_in_place_keeps_the_type_and_shape(place):
    x = gl.zeros((2, 2), "int32", place)
    assert x.copy_(np.array([1, 2])).tolist() == [[1, 2], [1, 2]]
    with pytest.raises(TypeError, match="in place"):
        x /= 2
    with pytest.raises(ValueError, match="do not fit"):
        x += gl.ones((3, 1, 1), "int32", place)
    with pytest.raises(ValueError, match="cannot take shape"):
        x.reshape(3, -1)
    assert x.tolist() == [[1, 2], [1, 2]]


def test_readback_batched_and_async():
    x, y = gl.arange(5), gl.ones((2, 0), device="cpu")
    large = gl.arange(3_000_001)
    a, b, c = gl.to_numpy(x[1:], y, large)
    assert (a.tolist(), b.shape) == ([1, 2, 3, 4], (2, 0))
    np.testing.assert_array_equal(c, np.arange(3_000_001))

    async def both():
        return await asyncio.gather((x + 1).numpy_async(), (x * 2).numpy_async())

    assert [v.tolist() for v in asyncio.run(both())] == [[1, 2, 3, 4, 5], [0, 2, 4, 6, 8]]


def test_python_protocols():
    x = gl.tensor([[1.5, 2], [3, 4]])
    assert (len(x), float(x[0, 0]), int(x[1, 1]), f"{x.max():.1f}") == (2, 1.5, 4, "4.0")
    assert [row.tolist() for row in x] == x.tolist()
    assert repr(gl.arange(2, device="cpu")) == "tensor([0, 1], dtype='int32', device='cpu')"
    with pytest.raises(ValueError, match="not a single value"):
        bool(x > 2)


def test_numpy_reductions_copying_and_pickling():
    x = gl.tensor([1.0, 3.0], requires_grad=True)
    assert [float(f(x)) for f in (np.sum, np.mean, np.max, np.min)] == [4, 2, 3, 1]
    twin = copy.deepcopy({"x": x})["x"]
    with gl.no_grad():
        twin += 1
    assert (x.tolist(), twin.tolist(), twin.requires_grad) == ([1, 3], [2, 4], True)
    with pytest.raises(gl.Error, match="numpy"):
        pickle.dumps(x)


def test_tensors_stay_where_they_were_made(request):
    old = gl.ones(3)
    request.getfixturevalue("baseline")
    new = gl.ones(3)
    assert (old + old).tolist() == (old.to("gpu") + new).tolist() == [2, 2, 2]
    with pytest.raises(ValueError, match=r"different devices.*\.to\("):
        old + new
    with pytest.raises(gl.Error, match="shader-f16"):
        new.astype("float16")


def test_memory_is_freed_at_once_and_reused():
    gc.collect()
    before = gl.memory_info(reset_peak=True).allocated
    x = gl.zeros(1 << 16)
    view = x[5:]
    del x
    assert gl.memory_info().allocated == before + (1 << 18)
    del view
    info = gl.memory_info()
    assert (info.allocated, info.peak) == (before, before + (1 << 18))
    kept = gl.zeros(1 << 16)
    assert gl.memory_info().pooled == info.pooled - kept.nbytes
    gl.release_memory()
    assert gl.memory_info().pooled == 0


def test_a_tensor_collected_in_a_cycle_leaves_a_usable_buffer():
    cycle = [gl.zeros(12345)]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert gl.ones(12345).sum().item() == 12345


def test_program_order_holds_across_uploads_and_reuse():
    results, x = [], gl.zeros(4)
    for i in range(300):
        x.copy_(np.full(4, i))
        results.append(gl.tensor(np.full(4, 1000.0 * i)) + x * float(i))  # Its inputs die at once.
    want = [1000 * i + i * i for i in range(300)]
    assert [values[0] for values in gl.to_numpy(*results)] == want


def test_running_out_of_memory_is_an_error(monkeypatch):
    kept = gl.ones(4)
    monkeypatch.setattr(gl.device().pool, "budget", gl.memory_info().allocated + (1 << 20))
    gl.release_memory()
    with pytest.raises(MemoryError, match="budget"):
        gl.zeros(1 << 19)
    for place in ("gpu", "cpu"):
        with pytest.raises(MemoryError) as caught:
            gl.empty((1 << 30, 1 << 30), device=place)
        assert isinstance(caught.value, gl.Error)
    assert (kept + 1).tolist() == [2] * 4


def test_the_class_points_to_the_function():
    with pytest.raises(TypeError, match=r"gl\.tensor"):
        gl.Tensor([1, 2])


def test_importing_is_light():
    script = (
        "import sys, gpulab; from gpulab.runtime import device;"
        "assert device._current is None;"
        "assert not {'matplotlib', 'ipywidgets', 'wgpu.backends.wgpu_native'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
