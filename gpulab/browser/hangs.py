"""Keeping a kernel that could hang away from the GPU that draws the reader's screen."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gpulab.checker import Finding, check
from gpulab.display.units import format_time
from gpulab.errors import LimitError, ShaderError
from gpulab.estimator import sampling
from gpulab.estimator.card import find_card
from gpulab.estimator.result import of_launch
from gpulab.estimator.steering import steering_variables
from gpulab.perf.shaders import fingerprint
from gpulab.runtime.array import Array
from gpulab.runtime.commands import Dispatch
from gpulab.runtime.stream import issue
from gpulab.runtime.transfer import upload
from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.hazards import hazards

DANGEROUS = ("runaway-loop", "barrier-divergence")

# A launch within these is simulated whole. Of a larger one, only some workgroups are.
_MOST_THREADS, _MOST_BYTES = 1 << 13, 1 << 22
_LONGEST_H100_SECONDS = 0.5
_SIDE_BY_SIDE = 16  # Workgroups. So few take hardly longer than one.
# A rough count of one thread's instructions, where the launch is not simulated at all.
_STRAIGHT_INSTRUCTIONS, _LOOPING_INSTRUCTIONS = 30, 1000

_LOOP = re.compile(r"\b(?:for|while|loop)\b")
_GRID_SIZE = re.compile(r"@builtin\s*\(\s*num_workgroups\s*,?\s*\)\s*(\w+)")


class HangError(ShaderError):
    """A kernel was not sent to the page, because it might never finish."""


def _refusal(name: str, reason: object) -> HangError:
    return HangError(f"{name} was not sent to the browser: it could hang the GPU. {reason}")


def refuse_if_dangerous(findings: Iterable[Finding]) -> None:
    if finding := next((f for f in findings if f.kind in DANGEROUS), None):
        raise _refusal(finding.kernel, finding)


def vet(launch: Dispatch, values: Callable[[Array], np.ndarray], must_count: bool) -> float:
    """Raise unless the launch will end, and return about how many instructions it takes.

    gpulab's own shaders are simulated only if the caller `must_count` their instructions well.
    """
    text, interface = launch.source.text, launch.program.interface
    threads = math.prod(launch.workgroups) * math.prod(interface.workgroup_size)
    has_loop, path = bool(_LOOP.search(strip_comments(text))), fingerprint(launch)[0]
    rough = threads * (_LOOPING_INSTRUCTIONS if has_loop else _STRAIGHT_INSTRUCTIONS)
    is_shipped = path.endswith(".wgsl")
    if not is_shipped or path.startswith("lessons/"):  # Some of the lessons' are faulty on purpose.
        for hazard in hazards(launch.source, interface):
            if hazard.kind in DANGEROUS:
                raise _refusal(launch.name, hazard)
    if not (has_loop and must_count if is_shipped else has_loop or "Barrier" in text):
        return rough

    steering = steering_variables(text, interface.entry_point)
    contents = {name: values(x) for name, x in launch.arrays.items() if name in steering}
    nbytes = sum(array.nbytes for array in launch.arrays.values())
    if not is_shipped and threads <= _MOST_THREADS and nbytes <= _MOST_BYTES:
        _check_whole(launch, contents)
    if not has_loop:
        return rough
    card = find_card("H100")
    try:
        use = sampling.measure(launch, contents, card)
    except (ShaderError, LimitError) as error:
        raise _refusal(launch.name, error) from None
    if (seconds := of_launch(launch, use, card).seconds) > _LONGEST_H100_SECONDS:
        raise _refusal(launch.name, f"Even an H100 would take about {format_time(seconds)}.")
    return sum(line.total["lanes"] for line in use.lines.values())


def _check_whole(launch: Dispatch, contents: dict[str, np.ndarray]) -> None:
    copies = {
        name: upload(contents[name] if name in contents else np.zeros(x.shape, x.dtype), x.device)
        for name, x in launch.arrays.items()
    }
    with suppress(LimitError):  # It is too much work, and the sample will have to do.
        refuse_if_dangerous(check(lambda: issue(replace(launch, arrays=copies))).findings)


def pilot_code(launch: Dispatch) -> str | None:
    """The WGSL that the page tries on part of the grid first, or None if that would tell nothing.

    It takes the grid to be the whole one, or a grid-stride loop would do all the work regardless.
    """
    code = strip_comments(launch.source.text)
    if not _LOOP.search(code) or math.prod(launch.workgroups) <= _SIDE_BY_SIDE:
        return None
    if not _GRID_SIZE.search(code):
        return launch.source.text
    grid, entry_point = (
        f"vec3u{tuple(map(int, launch.workgroups))}",
        launch.program.interface.entry_point,
    )
    start = re.search(rf"\bfn\s+{entry_point}\b[^{{]*\{{", code)
    assert start
    if parameter := _GRID_SIZE.search(code, *start.span()):
        header = code[: parameter.start(1)] + "unused_grid" + code[parameter.end(1) : start.end()]
        return f"{header} let {parameter[1]} = {grid};{code[start.end() :]}"
    members = "|".join(_GRID_SIZE.findall(code))  # It comes in a struct.
    structs = "|".join(re.findall(r"(\w+)\s*:", start[0]))
    return re.sub(rf"\b(?:{structs})\.(?:{members})\b", grid, code)
