"""Any `Kernel`, translated and called on NumPy arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulab.core.creation import tensor
from gpulab.core.tensor import Tensor
from gpulab.errors import ArgumentError
from gpulab.ports.backend import Backend, NativeBackend
from gpulab.ports.launch import Launch
from gpulab.ports.measure import Measurement, measure_stages
from gpulab.ports.rendering import KernelSource
from gpulab.ports.translator import Parameter, Translation, translate
from gpulab.rounding import round_up
from gpulab.runtime.arguments import array_of
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.kernel import Kernel
from gpulab.runtime.stream import intercept, issue
from gpulab.runtime.transfer import download
from gpulab.wgsl.layout import StructType, fitted


def translation_of(kernel: Kernel, dialect: str) -> Translation:
    """Raises what a launch would, if the WGSL is wrong."""
    entry_point = kernel.compile().interface.entry_point
    return translate(kernel._source, dialect, kernel.name, entry_point, kernel._key)


def translation_for(dispatch: Dispatch, dialect: str) -> Translation:
    entry_point, overrides = dispatch.program.interface.entry_point, dispatch.constants.items()
    return translate(dispatch.source, dialect, dispatch.name, entry_point, tuple(sorted(overrides)))


def argument_for(parameter: Parameter, dispatch: Dispatch) -> np.ndarray:
    """What the host holds for a parameter: an array for a buffer, and bytes for anything else."""
    name, type = parameter.variable, parameter.type
    if parameter.kind == "length":
        array: Any = fitted(type, dispatch.arrays[name].nbytes)
        array = [*array.member_types.values()][-1] if isinstance(array, StructType) else array
        return np.array([array.count], np.uint32).view(np.uint8)
    if name in dispatch.arrays:
        return download(dispatch.arrays[name])
    return np.frombuffer(dispatch.uniforms[name][: round_up(type.size, type.align)], np.uint8)


class Prepared:
    """One launch, compiled for a native backend, with its buffers on the device."""

    def __init__(self, backend: NativeBackend, dispatch: Dispatch) -> None:
        self._backend, translation = backend, translation_for(dispatch, backend.name)
        given = {each: argument_for(each, dispatch) for each in translation.parameters}
        self.arrays = {each.variable: x for each, x in given.items() if each.kind == "buffer"}
        # An array that is bound under two names is still one buffer.
        distinct = {id(dispatch.arrays.get(name, x)): x for name, x in self.arrays.items()}
        uploaded = {key: backend.upload(x) for key, x in distinct.items()}
        self._buffers = {n: uploaded[id(dispatch.arrays.get(n, x))] for n, x in self.arrays.items()}
        arguments = tuple(
            self._buffers[each.variable] if each.kind == "buffer" else x.view(f"V{x.size}")
            for each, x in given.items()
        )
        launch = Launch(translation.workgroup_size, dispatch.workgroups)
        backend.check_limits(dispatch.name, launch)
        program = KernelSource(dispatch.name, translation.source)
        kernel = backend.compiled_entry(program, translation.name)
        self.step = backend.launcher(dispatch.name, kernel, launch, arguments)

    def download(self, name: str) -> np.ndarray:
        like = self.arrays[name]
        return self._backend.download(self._buffers[name], like.shape, like.dtype)


@dataclass(frozen=True)
class KernelCall:
    """A call that the kernel has checked. `dispatch` is None if it launches nothing."""

    name: str
    dispatch: Dispatch | None
    returned: Tensor | tuple[Tensor, ...] | None

    @classmethod
    def of(cls, kernel: Kernel, inputs: tuple[Any, ...], named: dict[str, Any]) -> "KernelCall":
        """Call `kernel` on copies of the arrays, and catch the launch before it reaches the GPU."""
        copies: dict[int, Tensor] = {}  # An array that is given twice is still one buffer.

        def copied(value: Any) -> Any:
            if not isinstance(value, np.ndarray | list | Tensor):
                return value
            if id(value) not in copies:
                copies[id(value)] = tensor(value.numpy() if isinstance(value, Tensor) else value)
            return copies[id(value)]

        buffers = {buffer.name for buffer in kernel.compile().interface.buffers}
        tensors = [*map(copied, inputs)]
        named = {key: copied(value) if key in buffers else value for key, value in named.items()}
        caught: list[Dispatch] = []
        returned = intercept(lambda: kernel(*tensors, **named), caught.append, Dispatch)
        return cls(kernel.name, caught[0] if caught else None, returned)

    def launched(self) -> Dispatch:
        if self.dispatch is None:
            raise ArgumentError(
                f"{self.name} launches nothing here: its grid is empty, or it is an answer that "
                "runs in the simulator until it passes."
            )
        return self.dispatch

    def run(self, backend: Backend) -> Any:
        """The outputs after one launch, as new arrays."""
        if self.dispatch is None:
            return self._outputs(Tensor.numpy)
        with backend.own_errors(self.name):
            step, _, results = self._stages(backend)
            step()
            return results()

    def measure(self, backend: Backend) -> Measurement:
        with backend.own_errors(self.name):
            return measure_stages(backend, *self._stages(backend))

    def _stages(
        self, backend: Backend
    ) -> tuple[Callable[[], Any], list[np.ndarray], Callable[[], Any]]:
        """A function that launches, the arrays that were uploaded, and one that downloads."""
        dispatch = self.launched()
        if not isinstance(backend, NativeBackend):
            arrays = [*map(download, dispatch.arrays.values())]
            return lambda: issue(dispatch), arrays, lambda: self._outputs(Tensor.numpy)
        prepared = Prepared(backend, dispatch)
        names = {id(x): name for name, x in dispatch.arrays.items() if name in prepared.arrays}

        def result(output: Tensor) -> np.ndarray:
            name = names.get(id(array_of(output)))
            return prepared.download(name) if name else output.numpy()

        return prepared.step, [*prepared.arrays.values()], lambda: self._outputs(result)

    def _outputs(self, read: Callable[[Tensor], np.ndarray]) -> Any:
        if isinstance(self.returned, tuple):
            return tuple(map(read, self.returned))
        return None if self.returned is None else read(self.returned)
