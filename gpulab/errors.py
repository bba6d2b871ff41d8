"""Every error that gpulab raises on purpose.

Each derives from `Error` and from the built-in exception that a caller would expect to catch.
"""

import linecache
import os
import traceback
from collections.abc import Iterator

_PACKAGE = os.path.dirname(__file__) + os.sep
_PLUMBING = ("IPython", "contextlib", "functools", "decorator")
_MOST_LINES = 6


class Error(Exception):
    """The base of every error that gpulab raises on purpose."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows: the user's own lines, and none of gpulab's, then the message."""
        notes = (f"\n{note}" for note in getattr(self, "__notes__", ()))
        places = [*_users_lines(self), *_users_lines(self.__cause__)][-_MOST_LINES:]
        return [*places, f"\x1b[31m{type(self).__name__}\x1b[0m: {self}", *notes]


def _users_lines(error: BaseException | None) -> Iterator[str]:
    for frame, line in traceback.walk_tb(error.__traceback__ if error else None):
        module, code = frame.f_globals.get("__name__", ""), frame.f_code
        text = linecache.getline(code.co_filename, line).strip()
        is_ours = code.co_filename.startswith(_PACKAGE) or module.partition(".")[0] in _PLUMBING
        # IPython turns a magic into a call, which its author never wrote.
        if not is_ours and "get_ipython()" not in text:
            is_cell = code.co_filename.startswith("<") or "ipykernel_" in code.co_filename
            file = "cell" if is_cell else code.co_filename
            is_top_level = code.co_name.startswith(("<module>", "<cell"))  # Colab has the second.
            function = "" if is_top_level else f", in {code.co_name}"
            yield f"From {file} line {line}{function}: {text}"


class ArgumentError(Error, ValueError):
    """A value of the right type that cannot be used: a shape, an axis, a size, a file."""


class ArgumentTypeError(Error, TypeError):
    """An argument that is missing, unknown or of the wrong type."""


class OutOfRangeError(Error, IndexError, ValueError):
    """An index or an axis that the tensor does not have."""


class UnknownNameError(Error, AttributeError):
    """A name that NumPy or PyTorch has, but that is spelt differently here, or is missing."""


class ReadError(ArgumentError, OSError):
    """A file cannot be read."""


class WriteError(ArgumentError, OSError):
    """A file cannot be written. Whatever was there before is untouched."""


class LimitError(ArgumentError):
    """A configuration that is illegal here: past a device limit, or sizes that do not fit."""


class FeatureError(LimitError, TypeError):
    """The adapter lacks an optional feature, such as float16 or subgroups."""


class OutOfMemoryError(Error, MemoryError):
    """The device has no room for a tensor."""


class DeviceError(Error, RuntimeError):
    """There is no usable device, or it was lost."""


class MissingExtraError(Error, ImportError):
    """An optional dependency is not installed."""


class AutogradError(Error, RuntimeError, ValueError):
    """A gradient cannot be computed, or would be wrong."""


class CaptureError(Error, RuntimeError):
    """A function does something that a replay could not repeat."""


class GradcheckError(Error, AssertionError, ValueError):
    """A backward pass disagrees with finite differences."""


class ShaderError(Error, ValueError):
    """WGSL, or the template around it, that does not compile.

    `line` counts from 1 in the source as its author wrote it, and is None if no line is to blame.
    """

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line
