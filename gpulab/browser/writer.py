"""From commands to the steps of a job. runtime/execute.py does the same for a local GPU."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from gpulab.browser.hangs import pilot_code
from gpulab.browser.job import Blob, Job, Shader, repeating_part
from gpulab.browser.verdict import Expected
from gpulab.drivers.budgets import MIB
from gpulab.errors import LimitError
from gpulab.estimator.deferred import Writer as Command
from gpulab.perf.compare import Tolerance, unwritten
from gpulab.perf.shaders import fingerprint
from gpulab.rounding import round_up
from gpulab.runtime.array import Array, Storage
from gpulab.runtime.commands import Copy, Dispatch, Fill, Upload
from gpulab.runtime.execute import is_bindable
from gpulab.runtime.kernel import builtin
from gpulab.runtime.stream import intercept
from gpulab.runtime.transfer import download
from gpulab.wgsl.usage import may_read

MOST_SENT_BYTES, MOST_GPU_BYTES = 128 * MIB, 2048 * MIB

Range = dict[str, int]

_UNWRITTEN = Blob.of(unwritten(1, np.dtype(np.uint32)).tobytes())
_ZEROS = Blob.of(bytes(4))
# For each storage that has been an input: its version then, and what the page needs to fill it.
_patterns: WeakKeyDictionary[Storage, tuple[int, Blob]] = WeakKeyDictionary()


class Writer:
    """Builds a job. Each storage becomes a buffer, marked as unwritten unless it is an input."""

    def __init__(self) -> None:
        self.job = Job()
        self._numbers: WeakKeyDictionary[Storage, int] = WeakKeyDictionary()
        self._inputs: dict[Storage, np.dtype] = {}
        self._stored_first: set[int] = set()  # Buffers that their first kernel does not read.

    def add(self, command: Command) -> None:
        match command:
            case Dispatch():
                self._launch(command)
            case Copy(source, target):
                self._copy(source, target)
            case Fill(value, target):
                self._overwrite(target, Blob.of(np.full(2, value, target.dtype).tobytes()))
            case Upload(values, target):
                self._overwrite(target, repeating_part(values))

    def finish(self, outputs: list[tuple[Array, Expected]], erases_answers: bool) -> Job:
        """Add the outputs, and the inputs' values.

        A kernel that wrote nothing would pass on a right answer that an earlier run left in its
        output. With `erases_answers`, such an answer is not sent.
        """
        job = self.job
        for array, expected in outputs:
            if array.size:
                self._add_output(array, expected)
                if erases_answers and self._holds_answer(array, expected):
                    del self._inputs[array.storage]
        for storage, dtype in self._inputs.items():
            if _patterns.get(storage, (0,))[0] != storage.version:
                whole = Array(storage, (storage.nbytes // dtype.itemsize,), dtype)
                _patterns[storage] = storage.version, repeating_part(download(whole))
            job.buffers[self._numbers[storage]]["pattern"] = job.pattern(_patterns[storage][1])
        _require_within("data to be sent", sum(map(len, job.blobs.values())), MOST_SENT_BYTES)
        return job

    def _add_output(self, array: Array, expected: Expected) -> None:
        words = self._range(array)
        self.job.expected.append(expected)
        self.job.outputs.append({
            "range": words,
            "dtype": array.dtype.name,
            "first": array.offset - words["offset"] // array.dtype.itemsize,
            "count": array.size,
            "rtol": expected.rtol,
            "atol": expected.atol,
            "block": expected.block,
            "returned": expected.returned,
            "sums": None if expected.is_returned_whole else self.job.add(Blob.of(expected.sums)),
        })  # fmt: skip

    def _holds_answer(self, array: Array, expected: Expected) -> bool:
        is_stored_first = self._numbers[array.storage] in self._stored_first
        if not (array.whole_range and is_stored_first and array.storage in self._inputs):
            return False
        held = download(array).reshape(expected.values.shape)
        return not Tolerance(expected.rtol, expected.atol).mismatches(held, expected.values).any()

    def _buffer(self, size: int, pattern: Blob) -> Range:
        size = round_up(max(size, 4), 4)
        self.job.buffers.append({"size": size, "pattern": self.job.pattern(pattern)})
        total = sum(buffer["size"] for buffer in self.job.buffers) if size > MIB else 0
        _require_within("tensors in all", total, MOST_GPU_BYTES)
        return {"buffer": len(self.job.buffers) - 1, "offset": 0, "size": size}

    def _range(self, array: Array, is_replaced: bool = False) -> Range:
        """Where an array lies. If it `is_replaced`, what it held before does not matter."""
        storage = array.storage
        if storage not in self._numbers:
            self._numbers[storage] = self._buffer(storage.nbytes, _UNWRITTEN)["buffer"]
            if storage.version and not (is_replaced and array.whole_range):
                self._inputs[storage] = array.dtype
        _, offset, size = array.word_range()
        return {"buffer": self._numbers[storage], "offset": offset, "size": size}

    def _step(self, kind: str, **fields: Any) -> None:
        self.job.steps.append({"kind": kind, **fields})

    def _overwrite(self, target: Array, pattern: Blob) -> None:
        words = self._range(target, is_replaced=True)
        if pattern.data.strip(b"\0"):
            self._step("copy", source=self._buffer(target.nbytes, pattern), target=words)
        else:
            self._step("clear", target=words)

    def _copy(self, source: Array, target: Array) -> None:
        if source.offset * source.dtype.itemsize % 4 == 0 and target.is_aligned():
            self._step("copy", source=self._range(source), target=self._range(target, True))
            return
        # A buffer copy moves whole words, so float16 at an odd offset needs a kernel.
        wholes = [Array(x.storage, (x.storage.nbytes // 2,), x.dtype) for x in (source, target)]
        sizes = {"source_start": source.offset, "target_start": target.offset, "n": source.size}
        kernel = builtin("index/copy_halves")
        intercept(lambda: kernel(*wholes, **sizes, threads=source.size), self._launch, Dispatch)

    def _launch(self, launch: Dispatch) -> None:
        """A view that WebGPU cannot bind gets a copy to stand in for it."""
        program, ranges, staged = launch.program, [], []
        written = [launch.arrays[name].storage for name in program.outputs]
        for buffer in sorted(program.buffers, key=lambda buffer: buffer.writable):
            view = launch.arrays[buffer.name]
            is_only_stored = buffer.writable and not may_read(launch.source.text, buffer.name)
            if is_only_stored and view.storage not in self._numbers:
                self._stored_first.add(self._range(view)["buffer"])
            self._range(view)
        for buffer in program.buffers:
            view = launch.arrays[buffer.name]
            if is_bindable(buffer, view, written):
                ranges.append(self._range(view))
            elif not view.size:
                ranges.append(self._buffer(buffer.type.size, _ZEROS))
            else:
                self._copy(view, stand_in := view.new())
                ranges.append(self._range(stand_in))
                staged += [(stand_in, view)] if buffer.writable else []
        ranges += [self._buffer(len(data), Blob.of(data)) for data in launch.uniforms.values()]
        kernel, pilot = self._kernel(launch, launch.source.text), pilot_code(launch)
        grid = list(map(int, launch.workgroups))
        pilot_kernel = None if pilot is None else self._kernel(launch, pilot)
        self._step("launch", kernel=kernel, grid=grid, ranges=ranges, pilot=pilot_kernel)
        for stand_in, view in staged:
            self._copy(stand_in, view)

    def _kernel(self, launch: Dispatch, code: str) -> int:
        program, job = launch.program, self.job
        kinds = [(b, "storage" if b.writable else "read-only-storage") for b in program.buffers]
        kinds += [(uniform, "uniform") for uniform in program.uniforms]
        kernel = {
            "name": launch.name,
            "entryPoint": program.interface.entry_point,
            "constants": {key: float(n) for key, n in program.interface.constants.items()},
            "layout": [{"group": b.group, "binding": b.number, "type": kind} for b, kind in kinds],
            "code": code,
        }
        if kernel not in job.kernels:
            job.kernels.append(kernel)
            job.shaders.append(Shader(launch.name, launch.source, program.interface))
            job.fingerprints.add(fingerprint(launch))
        return job.kernels.index(kernel)


def _require_within(what: str, nbytes: int, limit: int) -> None:
    if nbytes > limit:
        raise LimitError(
            f"This has {nbytes / MIB:,.0f} MiB of {what}, and the limit for a browser is "
            f"{limit // MIB:,} MiB. Use a smaller input, or make inputs with gl.browser.noise."
        )
