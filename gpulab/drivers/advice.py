"""What to install when a machine has no driver, or has a GPU that no adapter reaches."""

import contextlib
import os
import platform
import re
import sys
from pathlib import Path

# By the ID or ID_LIKE of /etc/os-release.
_INSTALL_COMMANDS = {
    "debian": "sudo apt install mesa-vulkan-drivers libvulkan1",
    "fedora": "sudo dnf install mesa-vulkan-drivers vulkan-loader",
    "arch": "sudo pacman -S vulkan-swrast vulkan-icd-loader",
    "suse": "sudo zypper install libvulkan_lvp libvulkan1",
}

_NVIDIA_COMMANDS = {
    "ubuntu": "sudo apt update && sudo apt install libvulkan1 libnvidia-gl-{branch}",
    "debian": "sudo apt install libvulkan1 nvidia-vulkan-icd",
    "fedora": "sudo dnf install vulkan-loader xorg-x11-drv-nvidia-libs",
    "arch": "sudo pacman -S vulkan-icd-loader nvidia-utils",
}


def install_advice() -> str:
    """How to get a driver on this operating system."""
    if sys.platform == "darwin":
        return "Metal is part of macOS: update it with `softwareupdate --install --all`."
    if sys.platform == "win32":
        return (
            "Install the graphics driver from your GPU's maker, "
            "or from Windows Update: `start ms-settings:windowsupdate`."
        )
    if command := _for_this_linux(_INSTALL_COMMANDS):
        return f"To install a Vulkan driver, run `{command}`."
    return "Install the Vulkan loader and Mesa's Vulkan drivers with your package manager."


def unreached_nvidia(root: Path = Path("/")) -> str | None:
    """Advice for a Linux machine with no GPU adapter, if it has an NVIDIA card all the same."""
    if (root / "usr/lib/wsl/lib/libcuda.so.1").exists():
        return (
            "There is an NVIDIA GPU, but WSL offers no Vulkan driver for it. "
            "To use it, install gpulab in Windows itself."
        )
    if not (root / "dev/nvidiactl").exists():
        return None
    command = _for_this_linux(_NVIDIA_COMMANDS)
    example = f", as with `{command.format(branch=_nvidia_branch(root))}`" if command else ""
    return (
        "There is an NVIDIA GPU, but its Vulkan driver was not found. Install the Vulkan loader "
        f"and the graphics part of NVIDIA's driver{example}, and restart Python. If you start the "
        "container yourself, set NVIDIA_DRIVER_CAPABILITIES=all."
    )


def unreached_gpu(root: Path = Path("/")) -> str | None:
    """The same for any maker's GPU. Many servers have a device file that is only a display."""
    if advice := unreached_nvidia(root):
        return advice
    for node in root.glob("dev/dri/renderD*"):
        if not os.access(node, os.R_OK | os.W_OK):
            return f"You may not use {node}. Run `sudo usermod -aG render $USER` and log in again."
        return f"There is a GPU at {node}, but no Vulkan driver for it. {install_advice()}"
    return None


def _for_this_linux(commands: dict[str, str]) -> str | None:
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        for family in [release["ID"], *release.get("ID_LIKE", "").split()]:
            if family in commands:
                return commands[family]
    return None


def _nvidia_branch(root: Path) -> str:
    """The 550 of driver 550.54.15. The graphics part must match the kernel's module."""
    with contextlib.suppress(OSError):
        report = (root / "proc/driver/nvidia/version").read_text("utf-8")
        if version := re.search(r"\b(\d{3,})\.\d+", report):
            return version[1]
    return "VERSION"
