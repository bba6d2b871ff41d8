"""Reading and writing users' files."""

import codecs
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpulab.errors import ArgumentError


def read_text(path: str | Path) -> str:
    try:
        return decode(Path(path).read_bytes())
    except OSError as error:
        raise ArgumentError(f"Cannot read {path}: {error.strerror}.") from error


def decode(data: bytes) -> str:
    """Text however an editor saved it: UTF-8 or UTF-16, with or without a byte-order mark."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif 0 in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")  # What older Windows editors write.


@contextmanager
def writing(path: str | Path) -> Iterator[Path]:
    """A block that writes to `path`. If the system refuses, the error says where and why."""
    try:
        yield Path(path)
    except OSError as error:
        raise ArgumentError(f"Cannot write {path}: {error.strerror}.") from error


def write_whole(file: Path, content: bytes) -> None:
    """Replace a file in one step. An interruption, or another writer, cannot leave half of it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        draft.write_bytes(content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def can_write(folder: Path) -> bool:
    """Whether files can be made in a folder, or the folder itself if it is missing."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.exists(place))
    return nearest.is_dir() and os.access(nearest, os.W_OK)
