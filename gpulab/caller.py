"""The line of the user's own code that called into gpulab."""

import dis
import os
import sys
import warnings
from types import FrameType

_PACKAGE = os.path.dirname(__file__) + os.sep


def warn(message: str) -> None:
    """Warn of something that is allowed but probably not meant, at the user's own line."""
    warnings.warn(message, stacklevel=_user_frame()[1])


def is_calling_attribute() -> bool:
    """Asked by a property: whether its reader wrote `x.name(...)` rather than `x.name`."""
    frame = sys._getframe(2)
    code, at = frame.f_code.co_code, frame.f_lasti
    if sys.version_info < (3, 12):
        return dis.opname[code[at]] == "LOAD_METHOD"
    return dis.opname[code[at]] == "LOAD_ATTR" and code[at + 1] % 2 == 1  # Odd marks a method.


def is_updating_variable() -> bool:
    """Asked during `+=`: whether the user wrote `name += ...` rather than `x[key] += ...`."""
    frame, _ = _user_frame()
    following = (dis.opname[opcode] for opcode in frame.f_code.co_code[frame.f_lasti + 2 :: 2])
    real = (name for name in following if name not in ("CACHE", "EXTENDED_ARG"))
    return next(real, "").startswith("STORE_")  # Storing to x[key] starts with a SWAP.


def _user_frame() -> tuple[FrameType, int]:
    """The innermost frame outside gpulab, and its `stacklevel` for the function that asks."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    return frame, level
