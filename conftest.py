"""Keeps the tests and the notebooks away from the user's own tuning results."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

from gpulab.drivers.adapters import list_adapters
from gpulab.paths import cache_dir


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # An xdist worker inherits the environment.
        return
    # A background job ignores Ctrl-C, and so would the processes that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    list_adapters()  # Any download goes to the real cache, once.
    scratch = Path(tempfile.mkdtemp(prefix="gpulab-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    for driver in cache_dir().glob("lavapipe-*"):
        (scratch / driver.name).symlink_to(driver.absolute())
    os.environ["GPULAB_CACHE_DIR"] = str(scratch)
