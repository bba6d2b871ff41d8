"""The speed of the page's GPU, as `perf.sizing` measures that of a local one."""

from collections.abc import Callable

from gpulab.browser.gpus import PageGpu
from gpulab.browser.link import Link
from gpulab.browser.recording import record
from gpulab.core.creation import ones
from gpulab.core.functions import matmul
from gpulab.perf.sizing import measure_speed
from gpulab.perf.trial import Row

# On an H100, Chrome's compiler makes the measuring kernel this much faster than wgpu's does. It
# does not do that for every kernel, so a size must not count on it.
_COMPILER_GAIN = 2.7

_product_seconds: dict[PageGpu, dict[int, float]] = {}


def with_speed(link: Link, done: Callable[[float], None], failed: Callable[[Row], None]) -> None:
    """Call `done` with the GPU's speed as a share of an H100's: at once, if that is known."""
    assert link.gpu
    known = _product_seconds.setdefault(link.gpu, {})
    try:
        speed = measure_speed(known.__getitem__)
    except KeyError as missing:  # It cannot wait for the page, so it starts again with each answer.
        side = missing.args[0]
    else:
        return done(speed / _COMPILER_GAIN)

    def note(row: Row) -> None:
        if row.timing is None:
            return failed(row)
        known[side] = row.timing.low
        with_speed(link, done, failed)

    x = ones((side, side))
    link.submit(record(lambda: matmul(x, x, kernel="tiled", tile=16), None, link.gpu), 0, note)
