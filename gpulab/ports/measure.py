"""Times a kernel apart from its transfers."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpulab.perf.stopwatch import FEWEST_SAMPLES, laps, samples
from gpulab.ports.backend import Backend
from gpulab.ports.port import Job
from gpulab.runtime.array import Shape

# A sample lasts long enough that the one wait at its end hardly counts.
_SAMPLE_SECONDS, _SAMPLES = 0.01, 20


@dataclass(frozen=True)
class Measurement:
    """What `ports.bench` found. Times are in seconds.

    Attributes:
        backend: "wgpu", "opencl" or "cuda".
        device: the device's name.
        is_software: whether that device is a CPU.
        median: one launch, with the inputs already on the device.
        low: the lower quartile of the same.
        high: the upper quartile of the same.
        upload: copying all the inputs to the device.
        download: copying the output back.
        result: what `run` would return, to check before the times are believed.
    """

    backend: str
    device: str
    is_software: bool
    median: float
    low: float
    high: float
    upload: float
    download: float
    result: Any = field(repr=False, compare=False)


def measure(backend: Backend, job: Job) -> Measurement:
    """Runs `job` once for its result, which also compiles it, and then times each stage."""
    with backend.own_errors(job.port.name):
        step = backend.bind(job, [backend.upload(array) for array in job.inputs])
        return measure_step(backend, step, job.inputs, job.output_shape)


def measure_step(
    backend: Backend, step: Callable[[], object], inputs: list[np.ndarray], shape: Shape
) -> Measurement:
    """Times `step`, which queues work on copies of `inputs` and returns a buffer of `shape`."""
    latest: deque[object] = deque(maxlen=1)
    return measure_stages(
        backend, lambda: latest.append(step()), inputs, lambda: backend.download(latest[0], shape)
    )


def measure_stages(
    backend: Backend,
    step: Callable[[], object],
    inputs: list[np.ndarray],
    download: Callable[[], Any],
) -> Measurement:
    """Times `step`, the upload of `inputs`, and `download`, which fetches the step's result."""

    def typical(transfer: Callable[[], object]) -> float:
        return float(np.median(laps(transfer, backend.wait, calls=1, count=FEWEST_SAMPLES)))

    step()
    result = download()
    times = samples(step, backend.wait, _SAMPLE_SECONDS, _SAMPLES)
    low, median, high = np.percentile(times, [25, 50, 75]).tolist()
    upload = typical(lambda: [backend.upload(array) for array in inputs])
    where = backend.name, backend.device, backend.is_software
    return Measurement(*where, median, low, high, upload, typical(download), result)
