"""gpulab's optional packages, and how to install them where this Python runs."""

import sys
from importlib.util import find_spec

# As in pyproject.toml. The advice names them one by one, since a student may have no clone.
PACKAGES = {
    "cuda": ["cuda-toolkit[crt]==13.*", "cupy-cuda13x[ctk]>=14,<15"],
    "opencl": ["pyopencl>=2025.1,<2027"],
    "gpt2": ["huggingface_hub>=0.34,<3", "tokenizers>=0.21,<2"],
}


def how_to_install(extra: str) -> str:
    """Advice whose last line is a notebook cell that installs the extra."""
    # An environment that uv made has no pip.
    command = "%pip install" if find_spec("pip") else f'!uv pip install -p "{sys.executable}"'
    packages = " ".join(f'"{package}"' for package in PACKAGES[extra])
    return f"To install gpulab[{extra}], run this in a cell, and try again:\n{command} {packages}"
