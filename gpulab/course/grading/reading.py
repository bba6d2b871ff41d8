"""The notebooks in files, folders and zips, read within limits. Nothing is run or unpacked."""

import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from gpulab.course.cells import parse_notebook
from gpulab.errors import ArgumentError, LimitError
from gpulab.files import decode

MAX_FILE_BYTES = 50_000_000
MAX_TOTAL_BYTES = 200_000_000  # Of one student's notebooks and zips, once they are expanded.
MAX_FILES = 20_000
MAX_ZIP_DEPTH = 3

# Some browsers add .json or .txt to a notebook that they download.
SUFFIX = re.compile(r"\.(zip|ipynb(\.json|\.txt)?)$", re.IGNORECASE)
CHECKPOINTS = ".ipynb_checkpoints"

_CLUTTER = (".", "__macosx", "__pycache__", "thumbs.db", "desktop.ini")
_COURSE_DATA = re.compile(r"(^|/)recorded/\w+\.json$")
_HAS_PASSWORD, _IS_UTF8 = 0x1, 0x800  # Flags of a zip's member.


class Entry(NamedTuple):
    """A file or a folder: the one at `path`, or the one called `member` in the zip at `path`."""

    path: Path
    member: str = ""

    @property
    def name(self) -> str:
        """The last part of its path."""
        return PurePosixPath(self.member).name if self.member else self.path.name


class Notebook(NamedTuple):
    """A notebook's `content`, its `place` in the submission, and how many `zips` down it lay."""

    place: str
    zips: int
    content: dict[str, Any]


def printable(text: str) -> str:
    """Text on one line, with its accents composed and no control character or undecodable byte."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    return re.sub(r"[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "\ufffd", text)


def is_clutter(name: str) -> bool:
    """Whether a file or folder of this name is one that some program left behind."""
    return name.lower().startswith(_CLUTTER) and name not in (".", "..")


def member_name(member: zipfile.ZipInfo) -> str:
    """Its path with forward slashes. macOS writes names in UTF-8 without saying so."""
    name = member.filename
    if not member.flag_bits & _IS_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return "/".join(part for part in re.split(r"[/\\]", name) if part not in ("", "."))


class _TooMuch(Exception):
    """A limit on the whole submission is passed, so no more of it is read."""


class Reader:
    """Reads one submission. It keeps `notes` on what is damaged, and lists files left `unread`.

    `handed_out` holds the instructor's files by name. An unchanged copy of one is not listed.
    `follow_links` is for one's own folder: in a submission, a link could lead to another's work.
    """

    def __init__(
        self, handed_out: Mapping[str, bytes] | None = None, follow_links: bool = False
    ) -> None:
        self.notes: list[str] = []
        self.unread: list[str] = []
        self.places: list[str] = []  # Of every file, whether it was read or not.
        self._handed_out = handed_out or {}
        self._follow_links = follow_links
        self._files = self._bytes = 0

    def notebooks(self, entries: tuple[Entry, ...]) -> Iterator[Notebook]:
        """Each notebook in the entries. They come one at a time, since outputs can be large."""
        try:
            for entry in entries:
                if entry.member:
                    yield from self._part_of_zip(entry)
                elif entry.path.is_dir():
                    yield from self._folder(entry.path)
                else:
                    opener = partial(_open, Path(os.path.realpath(entry.path)))
                    yield from self._file(entry.name, opener, 0)
        except _TooMuch as error:
            self.notes.insert(0, f"The submission is too large: {error}. The rest was not read.")

    def _folder(self, folder: Path) -> Iterator[Notebook]:
        def note(error: OSError) -> None:
            self.notes.append(printable(f"{Path(error.filename).name}: {error.strerror}."))

        for parent, folders, files in os.walk(folder, onerror=note):
            self._count(len(folders) + len(files), 0)
            folders[:] = sorted(name for name in folders if not _is_passed_over(name))
            for path in (Path(parent, name) for name in [*sorted(files), *folders]):
                place = path.relative_to(folder).as_posix()
                if not os.path.isdir(path):
                    file = Path(os.path.realpath(path)) if self._follow_links else path
                    yield from self._file(place, partial(_open, file), 0)
                elif path.is_symlink():
                    self.unread.append(printable(place[-200:]))

    def _part_of_zip(self, entry: Entry) -> Iterator[Notebook]:
        """One student's file or folder in a zip of the whole class."""
        with zipfile.ZipFile(entry.path) as archive:
            for member in archive.infolist():
                name = member_name(member)
                if f"{name}/".startswith(f"{entry.member}/") and not member.is_dir():
                    self._count(1, 0)
                    place = name[len(entry.member) + 1 :] or entry.name
                    yield from self._file(place, partial(_open_member, archive, member), 0)

    def _file(self, place: str, opener: Callable[[], IO[bytes]], zips: int) -> Iterator[Notebook]:
        """The notebooks in a file that lies so many `zips` down."""
        path = PurePosixPath(place)
        if any(map(_is_passed_over, path.parts)) or _COURSE_DATA.search(place):
            return
        self.places.append(place[-400:])
        is_checkpoint = CHECKPOINTS in path.parts
        try:
            if not SUFFIX.search(place):
                if not (is_checkpoint or self._was_handed_out(path.name, opener)):
                    self.unread.append(printable(place[-200:]))
                return
            with opener() as file:
                data = self._contents(file)
            if place.lower().endswith(".zip"):
                yield from self._zip(place, data, zips + 1)
            else:
                yield Notebook(printable(place[-200:]), zips, parse_notebook(decode(data), "It"))
        except (_TooMuch, MemoryError):
            raise
        except Exception as error:  # Each decompressor has its own errors for a damaged file.
            reason = str(getattr(error, "strerror", None) or error)[:200].rstrip(".")
            if not is_checkpoint:
                self.notes.append(printable(f"{place[-200:]} cannot be read. {reason}."))

    def _was_handed_out(self, name: str, opener: Callable[[], IO[bytes]]) -> bool:
        if name not in self._handed_out:
            return False
        with opener() as file:
            return self._contents(file).split() == self._handed_out[name].split()

    def _zip(self, place: str, data: bytes, zips: int) -> Iterator[Notebook]:
        if zips > MAX_ZIP_DEPTH:
            raise LimitError(f"Zips may lie only {MAX_ZIP_DEPTH} deep")
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            self._count(len(archive.infolist()), 0)
            for member in archive.infolist():
                if not member.filename.endswith(("/", "\\")):
                    opener = partial(_open_member, archive, member)
                    yield from self._file(f"{place}/{member_name(member)}", opener, zips)

    def _contents(self, file: IO[bytes]) -> bytes:
        """The size that a zip declares may be a lie, so it is the reading that is limited."""
        data = file.read(MAX_FILE_BYTES + 1)
        self._count(0, len(data))
        if len(data) > MAX_FILE_BYTES:
            raise LimitError(
                f"It is too large: the limit is {MAX_FILE_BYTES // 10**6} MB. "
                "Clear the outputs and save it again"
            )
        return data

    def _count(self, files: int, size: int) -> None:
        self._files += files
        self._bytes += size
        if self._files > MAX_FILES:
            raise _TooMuch(f"it has more than {MAX_FILES:,} files")
        if self._bytes > MAX_TOTAL_BYTES:
            raise _TooMuch(f"it expands to more than {MAX_TOTAL_BYTES // 10**6} MB")


def _is_passed_over(name: str) -> bool:
    return is_clutter(name) and name != CHECKPOINTS


def _open(path: Path) -> IO[bytes]:
    # A link could lead to someone else's work, and a pipe or a device might never end.
    if path.is_symlink() or not path.is_file():
        raise ArgumentError("It is a link, or not an ordinary file")
    return path.open("rb")


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & _HAS_PASSWORD:
        raise ArgumentError("It has a password")
    # zipfile expands the rarer methods a whole block at a time, however little is asked for.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ArgumentError("It is compressed in an unusual way. Make a plain zip")
    return archive.open(member)
