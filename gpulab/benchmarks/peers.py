"""Running a case in gpulab and in other libraries. Each gives its results and its time."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from gpulab.benchmarks.cases import Case
from gpulab.core.creation import tensor, to_numpy
from gpulab.core.tensor import backward
from gpulab.perf.sizing import fitting_size
from gpulab.perf.stopwatch import seconds_per_call
from gpulab.runtime.device import device, sync

Arrays = Sequence[np.ndarray]


class Run(NamedTuple):
    """What a library computed, and a function that times it."""

    results: Arrays
    time: Callable[[], float]
    step: Any = None


def _step(case: Case, forward: Any, inputs: list, run_backward: Any) -> Callable[[], Sequence]:
    """The call to time. A backward case takes its own inputs as the upstream gradients."""

    def outputs() -> Sequence:
        result = forward(*inputs)
        return result if isinstance(result, tuple) else (result,)

    if not case.backward:
        return outputs
    kept = outputs()
    upstream = [x.detach().clone() for x in inputs[: len(kept)]]

    def gradients() -> Sequence:
        for x in inputs:
            x.grad = None
        run_backward(kept, upstream, retain_graph=True)
        return [x.grad for x in inputs]

    return gradients


def gpulab(case: Case, arrays: Arrays, place: str = "gpu") -> Run:
    inputs = [tensor(x, device=place, requires_grad=case.backward) for x in arrays]
    step = _step(case, case.ours, inputs, backward)
    return Run(to_numpy(*step()), partial(seconds_per_call, step, sync), step)


def numpy(case: Case, arrays: Arrays) -> Run | None:
    """The ops' NumPy definitions, as device="cpu" runs them."""
    return gpulab(case, arrays, "cpu") if case.theirs else None


def torch_setup() -> tuple[Any, str, Callable[[], Any]]:
    """PyTorch in true float32, the device that it will use, and how to wait for that."""
    import torch

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    if torch.cuda.is_available() and not device().is_software:
        return torch, "cuda", torch.cuda.synchronize
    if torch.backends.mps.is_available():
        return torch, "mps", torch.mps.synchronize
    return torch, "cpu", lambda: None


def pytorch(case: Case, arrays: Arrays, compiled: bool = False) -> Run | None:
    torch, place, wait = torch_setup()
    if case.theirs is None or (compiled and not (case.compiled and place == "cuda")):
        return None
    forward = partial(case.theirs, torch.nn.functional)
    forward = torch.compile(forward, dynamic=False) if compiled else forward
    inputs = [torch.tensor(x, device=place, requires_grad=case.backward) for x in arrays]
    step = _step(case, forward, inputs, torch.autograd.backward)
    return Run([y.detach().cpu().numpy() for y in step()], partial(seconds_per_call, step, wait))


def onnxruntime(case: Case, arrays: Arrays) -> Run | None:
    """Times a chain of products less a single one, so that the transfers cancel."""
    import onnxruntime as ort
    from onnx import TensorProto, helper

    if not case.square_matmul or "WebGpuExecutionProvider" not in ort.get_available_providers():
        return None
    a, b = arrays

    def chain(count: int, right: np.ndarray) -> Callable[[], Arrays]:
        nodes = [helper.make_node("MatMul", [f"x{i}", "b"], [f"x{i + 1}"]) for i in range(count)]
        x, y, out = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, a.shape)
            for name in ("x0", "b", f"x{count}")
        )
        graph = helper.make_graph(nodes, "chain", [x, y], [out])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        providers = ["WebGpuExecutionProvider"]
        session = ort.InferenceSession(model.SerializeToString(), providers=providers)
        return lambda: session.run(None, {"x0": a, "b": right})

    def time() -> float:
        most = int(np.clip(4e12 / case.flops, 4, 200))
        extra = fitting_size([4, most], h100_seconds=most * case.flops / 26e12)
        steady = b / np.float32(len(b) ** 0.5)  # So that the chain's values do not overflow.
        long, short = (seconds_per_call(chain(n, steady), lambda: None) for n in (1 + extra, 1))
        return (long - short) / extra

    return Run(chain(1, b)(), time)


def tinygrad(case: Case, arrays: Arrays) -> Run | None:
    """On its WebGPU backend. `BEAM=2` in the environment turns on its kernel search."""
    if not case.square_matmul:
        return None
    from tinygrad import Tensor, TinyJit

    a, b = (Tensor(x, device="WEBGPU").realize() for x in arrays)
    product = TinyJit(lambda x, y: (x @ y).realize())
    out = [product(a, b) for _ in range(3)][-1]  # The third call replays what the second recorded.
    return Run(
        [out.numpy()], partial(seconds_per_call, lambda: product(a, b), lambda: out[0, 0].item())
    )


# By their name on the command line: the label, the modules needed, and the runner.
PEERS: dict[str, tuple[str, list[str], Callable[[Case, Arrays], Run | None]]] = {
    "numpy": ("NumPy", [], numpy),
    "torch": ("PyTorch", ["torch"], pytorch),
    "compile": ("torch.compile", ["torch"], partial(pytorch, compiled=True)),
    "ort": ("ONNX Runtime", ["onnx", "onnxruntime"], onnxruntime),
    "tinygrad": ("tinygrad BEAM" if "BEAM" in os.environ else "tinygrad", ["tinygrad"], tinygrad),
}


def installed() -> list[str]:
    return [key for key, (_, modules, _) in PEERS.items() if all(map(find_spec, modules))]
