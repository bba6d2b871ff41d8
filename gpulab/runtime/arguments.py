"""Matching a call's arguments to a kernel's bindings, and refusing what cannot work.

One invalid command would make wgpu drop its whole batch, so all is checked before it is queued.
"""

import operator
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from gpulab.drivers.budgets import MIB
from gpulab.errors import ArgumentError, ArgumentTypeError, LimitError
from gpulab.rounding import ceil_div
from gpulab.runtime.array import Array, common_device
from gpulab.runtime.device import Device
from gpulab.runtime.dtypes import PACKED
from gpulab.runtime.encoder import Grid
from gpulab.runtime.pipeline import Program
from gpulab.wgsl.interface import Binding
from gpulab.wgsl.scalars import WGSL_NAMES

_CALLS_REMEMBERED = 64


def array_of(value: Any) -> Array | None:
    """The array in a tensor, which this layer knows only as something that has one."""
    return value if type(value) is Array else getattr(value, "_array", None)


class Call(NamedTuple):
    """A call that passed the checks, with each tensor known by its place among the arguments."""

    buffers: tuple[tuple[Binding, int], ...]  # Each with its place, in binding order.
    outputs: tuple[int, ...]
    grid: Grid


def check_call(
    name: str,
    program: Program,
    arrays: Sequence[Array | None],
    keywords: Collection[str],
    threads: Any,
    workgroups: Any,
) -> Call:
    """Checking costs as much as launching, so a call that looks like an earlier one skips it."""
    tensors = [None if x is None else (x.size, x.dtype, x.device) for x in arrays]
    key = (threads, workgroups, *keywords, *tensors)
    try:
        call = program.checked_calls.get(key)
    except TypeError:  # A grid that cannot be a key, such as a list.
        return _check(name, program, arrays, keywords, threads, workgroups)
    if call is None:
        call = _check(name, program, arrays, keywords, threads, workgroups)
        if len(program.checked_calls) >= _CALLS_REMEMBERED:
            program.checked_calls.clear()
        program.checked_calls[key] = call
    return call


def _check(
    name: str,
    program: Program,
    arrays: Sequence[Array | None],
    keywords: Collection[str],
    threads: Any,
    workgroups: Any,
) -> Call:
    """Everything that follows from the keywords, the grid and the tensors' sizes and types.

    `arrays` has an entry for each argument, None if it is no tensor. Those with keywords are last.
    """
    _check_keywords(name, program, keywords, "workgroups" if threads is None else "threads")
    positional = len(arrays) - len(keywords)
    by_name = {keyword: place for place, keyword in enumerate(keywords, positional)}
    places = _match_buffers(name, program, positional, by_name)
    _check_buffers(name, program.device, {buffer: arrays[at] for buffer, at in places.items()})
    return Call(
        buffers=tuple(places.items()),
        outputs=tuple(at for buffer, at in places.items() if buffer.writable),
        grid=_grid(name, program, threads, workgroups),
    )


def _check_keywords(name: str, program: Program, keywords: Collection[str], grid: str) -> None:
    """Each keyword must mean exactly one thing: a buffer, a uniform's field, or the grid."""
    meanings = defaultdict(list, {grid: ["the grid"]})
    for buffer in program.interface.buffers:
        meanings[buffer.name].append(f"the buffer {buffer.name}")
    for packer in program.packers:
        if packer.variable in keywords and packer.variable not in packer.fields:  # As p={...}.
            if twice := (packer.fields.keys() & keywords) - meanings.keys():
                raise ArgumentTypeError(f"{name} got {packer.variable}, and also its {min(twice)}.")
            continue
        for field in packer.fields:
            meanings[field].append(f"a field of {packer.variable}")
    fields = program.interface.field_names
    known = {*meanings, *fields, *(uniform.name for uniform in program.interface.uniforms)}
    for keyword in [*keywords, grid]:
        if keyword not in known:
            raise ArgumentTypeError(
                f"{name} has no buffer or uniform field called {keyword}. Its fields are: "
                f"{', '.join(sorted(fields)) or 'none'}. Template values and overrides are set by "
                "with_config()."
            )
        if len(meanings[keyword]) > 1:
            raise ArgumentTypeError(
                f"{name}: the keyword {keyword} could mean {' or '.join(meanings[keyword])}. "
                "Rename one, or give a uniform's fields as a dict under its own name."
            )


def _match_buffers(
    name: str, program: Program, positional: int, named: dict[str, int]
) -> dict[Binding, int]:
    """Each buffer's place among the arguments. Another entry point's buffers may be left out."""
    buffers: Sequence[Binding] = program.interface.buffers
    by_name = {b: named[b.name] for b in buffers if b.name in named}
    if program.interface.has_other_entry_points and positional + len(by_name) < len(buffers):
        buffers = [buffer for buffer in buffers if buffer.used or buffer in by_name]
    given = dict(zip(buffers, range(positional), strict=False))
    takes = f"{name} takes {len(buffers)} tensors ({', '.join(b.name for b in buffers)})"
    if positional > len(buffers):
        raise ArgumentTypeError(f"{takes} but got {positional}. Uniform fields go by name.")
    if twice := [buffer.name for buffer in by_name if buffer in given]:
        raise ArgumentTypeError(f"{takes}, and got {twice[0]} both by position and by name.")
    given |= by_name
    if missing := [buffer.name for buffer in buffers if buffer not in given]:
        raise ArgumentTypeError(f"{takes}, and is missing {', '.join(missing)}.")
    return {buffer: given[buffer] for buffer in buffers}


def _check_buffers(name: str, device: Device, given: dict[Binding, Array | None]) -> None:
    limit = device.limits["max-storage-buffer-binding-size"]
    for buffer, array in given.items():
        if array is None:
            raise ArgumentTypeError(
                f"{name}: {buffer.name} must be a tensor. Make one with gl.tensor(...)."
            )
        if array.device is not device:
            common_device(name, given.values())
            raise ArgumentError(
                f'{name} runs on the GPU, but {buffer.name} is on the CPU: use .to("gpu").'
            )
        if array.dtype not in buffer.dtypes and array.dtype != PACKED:
            wanted = " or ".join(f"{dtype} ({WGSL_NAMES[dtype]})" for dtype in buffer.dtypes)
            raise ArgumentTypeError(
                f"{name}: {buffer.name} must hold {wanted}, but the tensor holds {array.dtype}. "
                "A kernel never converts: use .astype()."
            )
        nbytes = array.nbytes
        if nbytes > limit:
            raise LimitError(
                f"{name}: {buffer.name} takes {nbytes / MIB:,.1f} MiB, but {device.name} binds at "
                f"most {limit / MIB:,.1f} MiB. Work on ranges of rows, such as x[:1000]."
            )
        if 0 < nbytes < buffer.type.size and array.dtype != PACKED:
            raise ArgumentError(
                f"{name}: the type of {buffer.name} needs at least {buffer.type.size} bytes, "
                f"but the tensor has {nbytes}."
            )


def check_aliasing(name: str, program: Program, arrays: dict[str, Array]) -> None:
    """Threads run in no fixed order, so an output that overlaps an input would be a race."""
    if len({array.storage for array in arrays.values()}) == len(arrays):
        return
    for output in arrays.keys() & {b.name for b in program.interface.buffers if b.writable}:
        for other, array in arrays.items():
            if other != output and array.overlaps(arrays[output]):
                raise ArgumentError(
                    f"{name}: {output} is written, and overlaps {other} in memory (aliasing). "
                    "Use a separate output, or one read_write buffer to work in place."
                )


def _grid(name: str, program: Program, threads: Any, workgroups: Any) -> Grid:
    """The workgroups to launch, from a count of either threads or workgroups."""
    if (threads is None) == (workgroups is None):
        raise ArgumentTypeError(
            f"{name} needs exactly one of threads= and workgroups=, as in threads=x.size."
        )
    x, y, z = _three_counts(name, workgroups if threads is None else threads)
    if threads is not None:
        width, height, depth = program.interface.workgroup_size
        x, y, z = ceil_div(x, width), ceil_div(y, height), ceil_div(z, depth)
    limit = program.device.limits["max-compute-workgroups-per-dimension"]
    if x > limit or y > limit or z > limit:
        raise LimitError(
            f"{name}: a grid of {(x, y, z)} workgroups is past the limit of {limit} along each "
            f"axis. Use a 2-D grid, workgroups={fold(x * y * z, limit)}, and number a workgroup "
            "as workgroup_id.y * num_workgroups.x + workgroup_id.x."
        )
    return x, y, z


def fold(count: int, limit: int) -> tuple[int, int]:
    """A 2-D grid of at least `count` workgroups, with few to spare."""
    rows = ceil_div(count, limit)
    return ceil_div(count, rows), rows


def _three_counts(name: str, counts: Any) -> Grid:
    sides = list(counts) if isinstance(counts, tuple | list) else [counts]
    try:
        x, y, z = map(operator.index, sides + [1] * (3 - len(sides)))
    except (TypeError, ValueError):
        raise ArgumentTypeError(
            f"{name}: a grid is a whole number or up to three of them, not {counts!r}."
        ) from None
    if x < 0 or y < 0 or z < 0 or not sides:
        raise ArgumentError(f"{name}: a grid needs counts of 0 or more, not {counts!r}.")
    return x, y, z
