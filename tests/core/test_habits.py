"""Lines typed from habit. Each gives NumPy's or PyTorch's answer, or says how to write it here.

A row is a line, and what it must say: words of its error or warning, or SAME. In a line, `lib` is
the library, x a vector, m a matrix, t three axes, i whole numbers and w a weight.
"""

import re
import warnings

import numpy as np
import pytest

import gpulab as gl
from gpulab.core import spellings

SAME = None
DATA = {
    "x": np.float32([10, -20, 30]),
    "m": np.float32([[1, -2, 3], [4, 5, -6]]),
    "t": np.arange(24, dtype=np.float32).reshape(2, 3, 4),
    "i": np.int32([2, 0, -1]),
    "w": np.float32([1, 2, 3]),
}

BOTH = {
    "m.shape[0], m.ndim, len(m)": SAME,
    "m.reshape(-1, 2), m.T, t.swapaxes(0, -1)": SAME,
    "m[-1], m[:, 1], m[..., None], x[[2, 0]], x[i]": SAME,
    "m.sum(0), m.mean(-1), m.argmax(1), m.max()": SAME,
    "m.sum(axis=1, keepdims=True)": SAME,
    "m @ x, x @ x, 2**i[:2], i / 2, -i, abs(i), i**2": SAME,
    "(x < 0).sum() - (x > 0).sum()": SAME,
    "lib.sum(x < 0) - 2, (m > 0).sum(0) - 2": SAME,
    "2 * (m > 0)[:, 1].max() - 3": SAME,
    "k = x > 0; k[0] = False; 2 * k - 1": SAME,
    "k = x > 0; k[1:] = 0; ~k": SAME,
    "k = x > 0; k &= x < 20; k * 3 - 1": SAME,
    "2 * lib.where(x > 0, x > 20, x < 0) - 1": SAME,
    "lib.where(x > 20, x > 0, 0) - 1": SAME,
    "2 * lib.zeros(3, dtype=bool) - 1, ~lib.ones(3, dtype=bool)": SAME,
    "2 * lib.zeros_like(x > 0) - 1, 2 * lib.stack([x > 0, x < 0]) - 1": SAME,
    "(x > 0) * True * 2 - 1, (x > 0) * x": SAME,
    "lib.clip(x, -5, 20), lib.clip(x, None, 0), lib.clip(i, 0, None), lib.clip(x, 5, 1)": SAME,
    "np.exp(x / 10), np.asarray(m), float(x[0]), list(x), 10 in x": SAME,
    "m[:, 1] += 1; m[:, :2] *= 2; m": SAME,
    "m[0][1] = 7; m.reshape(-1)[5] = 8; m": SAME,
    "row = m[1]; row += 1; m": SAME,
    "column = m[:, [1]]; column += 1; m": SAME,
    "y = (m + 1).T; y[0] = 0; y": SAME,
    "(x > 0) + (x > 20)": r"a \| b",
    "k = x > 0; k[0] = 5; k": "plain uint32",
    "k = x > 0; k += x > 20; k": "plain uint32",
    "m[:, 1][0] = 9; m": r"c\[:, 1\] = ",
    "m.T[0] = 9; m": r"c\[:, 1\] = ",
    "t.swapaxes(0, 1)[:, 0][0] = 9; t": r"c\[:, 1\] = ",
    "column = m[:, 1]; column += 1; m": r"c\[:, 1\] = ",
    "x[x > 0]": r"gl\.where",
    "x[[True, False, True]]": r"gl\.where",
    "x[x < 0] = 0; x": r"x\.copy_\(gl\.where",
    "x[[0, 1]] = 0; x": "whole numbers and slices",
    "m[[0, 1], [1, 2]]": "two steps",
    "x % 2": r"x\.numpy\(\)",
    "x // 2": r"x\.numpy\(\)",
    "(x > 0) ^ (x > 20)": "a != b",
    "i << 1": r"2\*\*n",
    "i & 1": "combine masks",
    "+x": "Write x",
    "m.flatten()": r"reshape\(-1\)",
    "m[:1].squeeze()": "reshape",
    "x.std()": r"gl\.sqrt",
    "x.argmin()": r"\(-x\)\.argmax",
    "(x > 0).any()": r"\.max\(",
    "x.cumsum(0)": r"x\.numpy\(\)",
    "x.clip(0, 1)": r"gl\.clip",
    "x.dot(x)": "a @ b",
    "lib.zeros(3, dtype=lib.float32)": 'dtype="float32"',
    "lib.ones_like(x)": r"gl\.ones",
    "lib.eye(3)": r"gl\.tensor\(np\.eye",
    "lib.where(x > 0)": r"where\(condition, a, b\)",
    "lib.exp(x, out=x)": r"out\.copy_",
    "lib.full((2,), fill_value=1.0)": "value=",
}
NUMPY = {
    "m.size, m.nbytes, m.transpose(), m.transpose((0, 1)), m[:, ::-1]": SAME,
    "t.transpose(2, 0, 1), np.transpose(m), np.sum(m, axis=0), np.reshape(m, 6)": SAME,
    "x.astype(int), x.astype(float), x.astype(bool), x.astype(np.int32)": SAME,
    "lib.split(t, 2, axis=2), lib.split(x, [1]), lib.concatenate([m, m], axis=1)": SAME,
    "lib.arange(0, 1, 0.25), np.float32(2) * x, np.allclose(x, x)": SAME,
    'x.astype("int8")': "int8, so this one is int32",
    "x.astype(np.float64)": "float64, so this one is float32",
    'lib.zeros(2, dtype="uint8")': "uint8, so this one is uint32",
    "lib.arange(3, dtype=np.int64)": "int64, so this one is int32",
    "x + np.ones(3)": r"ndarray.*gl\.tensor",
    "m.shape = (3, 2); m": r"x = x\.reshape",
    "m.T[...] += 1; m": r"c\[:, 1\] = ",
    "m.reshape(6, order='F')": "row-major",
    "x.copy()": r"x\.clone",
    "x.fill(0)": r"x\.copy_",
    "x.itemsize": r"dtype\.itemsize",
    "x.sum(dtype=np.float64)": "astype",
    "lib.array([1.0])": r"gl\.tensor",
    "lib.expand_dims(x, 0)": r"x\[None\]",
    "lib.random.randn(3)": r"gl\.randn",
    "lib.clip(x, a_min=0, a_max=1)": "high=.*low=",
}
PYTORCH = {
    "m.transpose(1, 0), m.clone(), m.detach(), m.to('cpu'), x[0].item(), m.tolist()": SAME,
    "lib.softmax(m, -1), lib.rsqrt(abs(x)), lib.stack([x, x], 1), F.silu(x), F.gelu(m)": SAME,
    "F.avg_pool2d(t[None], 2, 1, padding=(1,)), F.max_pool2d(t[None], [2])": SAME,
    "F.cross_entropy(m, i[:2] if lib is gl else i[:2].long())": SAME,
    "(w * w).sum().backward(); w.grad": SAME,
    "c = m[:, 1].clone(); c += 1; c[0] = 0; m": SAME,
    "lib.randn(4, 8)": r"gl\.randn\(\(4, 8\)\).*seed=8",
    "lib.randn(2, 3, 4)": r"shape is one argument",
    "lib.zeros(2, 3)": r"gl\.zeros\(\(2, 3\)\)",
    "lib.zeros(size=(2, 3))": "shape first",
    "m.transpose(0, 1)": r"swapaxes\(0, 1\) or \.T",
    "m.transpose(-2, -1)": r"swapaxes\(-2, -1\)",
    "t.transpose(1, 2)": r"swapaxes\(1, 2\)",
    "t[:, 1].copy_(lib.ones((2, 4))); t": r"c\[:, 1\] = ",
    "m.transpose(dim0=0, dim1=1)": "swapaxes",
    "m.view(3, 2)": r"x\.reshape",
    "m.size(0)": r"x\.shape",
    "m.size()": r"x\.shape",
    "m.dim()": r"x\.ndim",
    "m.numel()": r"x\.size",
    "m.sum(dim=1)": "axis= for dim=",
    "m.mean(1, keepdim=True)": "keepdims=",
    "m.argmax(dim=1)": "axis= for dim=",
    "lib.softmax(m, dim=-1)": "axis= for dim=",
    "lib.sum(m, dim=0)": "axis= for dim=",
    "lib.stack([x, x], dim=1)": "axis= for dim=",
    "lib.max(x, -x)": r"gl\.maximum",
    "m.max(1).values": "argmax",
    "lib.split(t, [2, 1, 1], 2)": r"places to cut: \[2, 3\]",
    "t.permute(2, 0, 1)": r"x\.transpose",
    "x.unsqueeze(0)": r"x\[None\]",
    "m.t()": r"x\.T",
    "m.contiguous()": "leave it out",
    "x.expand(2, 3)": "broadcast",
    "t.chunk(2, 2)": r"gl\.split",
    "i.float()": r'astype\("float32"\)',
    "x.long()": r'astype\("int32"\)',
    "x.to(torch.float16)": "astype",
    "x.to(dtype=torch.float16)": "astype",
    "lib.zeros(2, dtype=torch.float32)": '"float32"',
    "x.cpu()": r'x\.to\("cpu"\)',
    "x.cuda": r'x\.to\("gpu"\)',
    "x.exp()": r"gl\.exp\(x\)",
    "m.softmax(-1)": r"gl\.softmax",
    "x.clamp(min=0)": r"gl\.clip",
    "x.masked_fill(x < 0, 0)": r"gl\.where",
    "x.add_(1)": r"\+=",
    "w.data": "no_grad",
    "w.data = x; w": "no_grad",
    "w.sum().backward(); w.grad.zero_()": r"w\.grad = None",
    "x.requires_grad_()": "requires_grad = True",
    "(w * 2).backward(gradient=x)": "upstream=",
    "x + torch.ones(3)": r"not torch\.Tensor",
    "lib.cat([x, x])": r"gl\.concatenate",
    "lib.manual_seed": r"gl\.seed",
    "lib.from_numpy(np.ones(2))": r"gl\.tensor",
    "lib.cuda.is_available()": r"gl\.sync",
    "lib.optim.AdamW([w])": r"nn\.AdamW",
    "F.max_pool2d(t[None], 2, 2, 0, 1)": "no dilation",
    "F.relu(x, inplace=True)": "Leave inplace= out",
    "nn.ReLU()": r"gl\.relu",
    "nn.Sequential()": "plain list",
    "nn.Parameter(x)": "requires_grad=True",
    "nn.CrossEntropyLoss()": r"gl\.cross_entropy",
    "nn.functional": r"gl\.relu",
    "nn.Embedding(4, 2, padding_idx=0)": r"Embedding\(num_embeddings, embedding_dim, device\)",
    "nn.Linear(3, 2).eval()": "no_grad",
    "nn.Linear(3, 2).to('cpu')": "device=",
    "nn.Module().register_buffer('b', x)": "Set an attribute",
    "optim.SGD([w]).param_groups": r"optimizer\.lr",
    "optim.SGD([w]).zero_grad(set_to_none=True)": "Leave set_to_none= out",
}


def run(line, names):
    *statements, last = line.split("; ")
    exec(compile("\n".join([*statements, f"result = {last}"]), "<habit>", "exec"), names)
    return names["result"]


def names_in(library):
    if library == "numpy":
        return {"lib": np, "np": np} | {name: x.copy() for name, x in DATA.items()}
    torch = pytest.importorskip("torch", reason="PyTorch is an optional peer")
    tensors = {name: torch.tensor(x, requires_grad=name == "w") for name, x in DATA.items()}
    modules = {"nn": torch.nn, "F": torch.nn.functional, "optim": torch.optim}
    return {"lib": torch, "torch": torch, "np": np, "gl": gl} | modules | tensors


def assert_same(ours, theirs):
    if isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert np.shape(ours) == tuple(np.shape(theirs))
        np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("library", "line", "words"),
    [("numpy", *row) for row in (BOTH | NUMPY).items()]
    + [("torch", *row) for row in (BOTH | PYTORCH).items()],
)
def test_habit(library, line, words):
    names = names_in(library)
    with warnings.catch_warnings(action="ignore"):
        theirs = run(line, dict(names))  # So every row is a line that really works there.
    names |= {"lib": gl, "F": gl, "nn": gl.nn, "optim": gl.nn}
    names |= {name: gl.tensor(x, requires_grad=name == "w") for name, x in DATA.items()}
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            ours = run(line, names)
            said = " ".join(str(warning.message) for warning in caught)
        except gl.Error as error:
            said = str(error)
    assert {warning.filename for warning in caught} <= {"<habit>"}
    if words is SAME:
        assert said == ""
        assert_same(ours, theirs)
    else:
        assert re.search(words, said)


def test_advice_names_only_what_exists():
    tables = [table for name, table in vars(spellings).items() if name.isupper()]
    text = " ".join(str(table) for table in tables)
    assert [name for name in re.findall(r"\bgl\.(\w+)", text) if not hasattr(gl, name)] == []
    assert set(re.findall(r"\bx\.(\w+)", text)) <= set(dir(gl.ones(1)))
    assert spellings.PACKAGE.keys().isdisjoint(gl.__all__)


def test_a_refused_name_is_still_missing():
    x = gl.ones(1)
    assert not hasattr(x, "view") and "view" not in dir(x) and "reshape" in dir(x)


def test_a_mask_made_by_its_type_is_no_list_of_indices(place):
    x = gl.tensor([10.0, -20.0, 30.0], device=place)
    with pytest.raises(TypeError, match=r"gl\.where"):
        x[gl.tensor([True, False, True], dtype=bool, device=place)]


def test_a_mask_stays_one_through_a_function():
    class Signs(gl.Function):
        @staticmethod
        def forward(ctx, mask):
            return 2 * mask - 1, ~mask

    signs, inverse = Signs.apply(gl.tensor([True, False]))
    assert (signs.tolist(), (2 * inverse - 1).tolist()) == ([1, -1], [-1, 1])


def test_two_devices_of_one_adapter_are_told_apart(request):
    x = gl.ones(1)
    request.getfixturevalue("baseline")
    with pytest.raises(ValueError, match="baseline=True") as caught:
        x + gl.ones(1)
    assert str(caught.value).count("baseline") == 1
