"""A private copy of lavapipe, Mesa's software Vulkan driver, for Linux machines with no GPU."""

import contextlib
import ctypes
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from gpulab.errors import DeviceError
from gpulab.files import can_write
from gpulab.paths import cache_dir

_FETCH_SCRIPT = Path(__file__).with_name("lavapipe_fetch.py")
_TIMEOUT_MINUTES = 20


def folder() -> Path:
    """Where the driver is kept. `v1` is the version of the folder's layout."""
    return cache_dir().absolute() / f"lavapipe-v1-{platform.machine()}"


def is_installed() -> bool:
    """Whether the driver has been downloaded. The folder never exists half made."""
    return sys.platform == "linux" and os.path.isdir(folder())


def install() -> None:
    """Download the driver unless it is there. Any number of processes may call this at once."""
    if is_installed():
        return
    if os.environ.get("GPULAB_NO_DOWNLOAD", "0") not in ("", "0"):
        raise DeviceError("GPULAB_NO_DOWNLOAD is set, so no software driver was downloaded.")
    if not can_write(folder().parent):
        raise DeviceError(
            f"No software driver was downloaded, because {folder().parent} cannot be written to. "
            "Set GPULAB_CACHE_DIR to a folder that can."
        )
    print(
        f"gpulab: no usable GPU, so downloading a software driver (80 MB, once) to {folder()}",
        file=sys.stderr,
    )
    # -P keeps the script's neighbours from shadowing modules of the same name.
    command = [sys.executable, "-P", str(_FETCH_SCRIPT), str(folder())]
    try:
        subprocess.run(command, capture_output=True, check=True, timeout=60 * _TIMEOUT_MINUTES)
    except subprocess.TimeoutExpired:
        reason = f"it was not done in {_TIMEOUT_MINUTES} minutes"
    except subprocess.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip() or "it was interrupted"
    else:
        return
    raise DeviceError(
        f"Downloading a software driver from conda-forge failed: {reason}\n"
        "Check the network and the free disk space. The next start tries again."
    )


@contextlib.contextmanager
def offered() -> Iterator[None]:
    """Show the driver, beside the system's own, to a Vulkan instance created in this block."""
    _load_libraries()
    # A list of drivers in one of these variables, even an empty one, turns the search off.
    lists = [name for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES") if name in os.environ]
    if lists:
        name = lists[0]
        places = [os.environ[name], str(folder() / "vulkan" / "icd.d" / "gpulab_lavapipe.json")]
    else:
        # VK_ADD_DRIVER_FILES would be plainer, but loaders before 1.3.207 ignore it.
        name = "XDG_DATA_DIRS"
        places = [os.environ.get(name) or "/usr/local/share:/usr/share", str(folder())]
    before = os.environ.get(name)
    os.environ[name] = ":".join(filter(None, places))
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


def _load_libraries() -> None:
    """Load the driver, to learn why if it fails, and a Vulkan loader for wgpu to find."""
    try:
        ctypes.CDLL(str(folder() / "ownvulkan_lvp.so"))
        try:
            ctypes.CDLL("libvulkan.so.1")  # The system's knows best where its GPUs' drivers are.
        except OSError:
            ctypes.CDLL(str(folder() / "libvulkan.so.1"))
    except OSError as error:
        raise DeviceError(
            f"The downloaded software driver does not load: {error}\n"
            f"Delete {folder()} to have it downloaded again."
        ) from error
