"""`export`: one HTML file that runs a function's kernels, checks them and times them."""

import base64
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from gpulab.browser.job import Blob, Job
from gpulab.browser.link import PAGE
from gpulab.browser.recording import Reference, record_for_any_gpu
from gpulab.display.html import join, tag
from gpulab.display.scripts import joined
from gpulab.errors import ArgumentError, ArgumentTypeError
from gpulab.files import read_text, write_whole
from gpulab.perf.compare import Tolerance
from gpulab.perf.timing import require_function, require_seconds


def export(
    fn: Callable[[], Any],
    path: str | os.PathLike,
    reference: Any = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    seconds: float = 0.25,
) -> Path:
    """Write a page that runs `fn()`'s kernels, and shows "Right" or "Wrong" and their time.

    It needs only a browser with WebGPU. Without a `reference`, it compares with what the local
    adapter computes. The arguments are as `sweep`'s.

    >>> export(lambda: a @ b, "matmul.html", a.numpy() @ b.numpy())
    """
    require_function("browser.export", fn)
    require_seconds("browser.export", seconds)
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"browser.export takes the path of a file to write, not {path!r}.")
    job = record_for_any_gpu(fn, Reference.given(reference, Tolerance(rtol, atol)))
    if hidden := [shader.name for shader in job.shaders if shader.source.is_hidden]:
        raise ArgumentError(
            f"The course's solution stands in for your {hidden[0]}, and the page would show it. "
            "Pass that exercise first."
        )
    _add_whole_references(job)
    write_whole(Path(path), _document(job, seconds))
    return Path(path)


def _add_whole_references(job: Job) -> None:
    """The page has no Python to judge for it."""
    for output, expected in zip(job.outputs, job.expected, strict=True):
        with np.errstate(all="ignore"):
            short = expected.values.astype(
                np.float32 if expected.dtype.kind == "f" else expected.dtype
            )
        loses_nothing = np.allclose(short, expected.values, expected.rtol / 100, 0, equal_nan=True)
        values = short if loses_nothing else expected.values.astype(np.float64)
        job.blobs.pop(output["sums"], None)
        blob = job.add(Blob.of(values.tobytes()))
        output |= {"sums": None, "expected": {"blob": blob, "dtype": values.dtype.name}}


def _document(job: Job, seconds: float) -> str:
    sources = {(shader.name, shader.source.text): None for shader in job.shaders}
    names = [*dict.fromkeys(name for name, _ in sources)]
    blobs = {name: base64.b64encode(data).decode() for name, data in job.blobs.items()}
    return Markup(read_text(PAGE / "standalone.html")).format(
        title=", ".join(names[:3]) + (" and more" if len(names) > 3 else "") or "Copies",
        style=Markup(read_text(PAGE / "standalone.css")),
        sources=join([tag("h2", name), tag("pre", text)] for name, text in sources),
        script=Markup(joined(PAGE, "standalone.js")),
        job=_json(job.message(seconds)),
        blobs=_json(blobs),
    )


def _json(value: Any) -> Markup:
    """Without a `<`, no text in it can end its script element."""
    return Markup(json.dumps(value, indent=1).replace("<", "\\u003c"))
