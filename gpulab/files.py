"""Reading and writing users' files."""

import codecs
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gpulab.errors import ArgumentError, WriteError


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


def write_whole(path: str | Path, content: str | bytes, *, parents: bool = False) -> None:
    """Write a file in one step: a kill, a full disk or another writer cannot leave half of it.

    As with a plain write, a link is followed, a file keeps its permissions, and a read-only one is
    refused. Text is written as UTF-8. With `parents`, missing folders are made.
    """
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with _explained(path):
        if parents:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        if _is_stream(path):
            Path(path).write_bytes(data)
            return
        file = Path(os.path.realpath(path))
        with _draft_of(file) as draft:
            with draft.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())  # Some disks admit only now that they are full.
            draft.replace(file)


def check_writable(path: str | Path) -> None:
    """Make a file's folder, and raise now if `write_whole` would be refused after long work."""
    with _explained(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        if not _is_stream(path):
            with _draft_of(Path(os.path.realpath(path))):
                pass


def can_write(folder: Path) -> bool:
    """Whether files can be made in a folder, or the folder itself if it is missing."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.exists(place))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror}.") from error


def _is_stream(path: str | Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/stdout, which must not be replaced."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextmanager
def _draft_of(file: Path) -> Iterator[Path]:
    """An empty, hidden file beside `file`, with its owner and permissions."""
    _remove_abandoned_drafts(file.parent)
    draft = file.with_name(f".gpulab-{os.getpid()}-{uuid.uuid4().hex}.partial")
    try:
        draft.touch()
        if os.path.lexists(file):
            file.open("ab").close()  # Renaming alone would replace even a read-only file.
            _copy_permissions(file, draft)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(file: Path, draft: Path) -> None:
    """Copy as much as the system allows. Only root may give a file away, and FAT has no modes."""
    status = file.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(status.st_mode))


def _remove_abandoned_drafts(folder: Path) -> None:
    """A process that was killed could not remove its own."""
    for draft in folder.glob(".gpulab-*-*.partial"):
        import psutil  # It is slow to load, and seldom needed here.

        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(draft.name.split("-")[1])):
                draft.unlink()
