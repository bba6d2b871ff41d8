# ruff: noqa: F821
"""For every lesson: each explorer's larger problem is right, and takes little data to send."""

from functools import partial as _partial

from gpulab.browser.gpus import PageGpu
from gpulab.browser.recording import record as _record
from gpulab.lab.explore import Explorer

for _explorer in [value for value in list(globals().values()) if isinstance(value, Explorer)]:
    if _explorer.in_page and _explorer.in_page.larger:
        _problem, _config = _explorer.in_page.larger(0), _explorer.shown.config
        _space = {name: [value] for name, value in _config.items()}
        _limits = {"rtol": _problem.rtol, "atol": _problem.atol, "seconds": 0, "progress": False}
        (_row,) = gl.sweep(_problem.fn, _space, _problem.reference, **_limits).rows
        assert _row.status == _explorer.shown.status, _row
        if _row.status == "ok":
            _job = _record(_partial(_problem.fn, **_config), None, PageGpu.like(gl.device()))
            assert sum(map(len, _job.blobs.values())) < 1_000_000
