"""Finding what each student handed in, and the answers in it. Nothing in it is run or unpacked."""

import io
import os
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from gpulab.course.cells import ExerciseCell, exercise_cells, parse_notebook
from gpulab.course.judging.answer import MAX_CHARACTERS, is_untouched
from gpulab.course.registry import find
from gpulab.errors import ArgumentError, LimitError
from gpulab.files import decode

MAX_FILE_BYTES = 50_000_000
MAX_TOTAL_BYTES = 200_000_000  # Of one student's notebooks and zips, once they are expanded.
MAX_FILES = 20_000
MAX_ZIP_DEPTH = 3

# Some browsers add .json or .txt to a notebook that they download.
_SUFFIX = re.compile(r"\.(zip|ipynb(\.json|\.txt)?)$", re.IGNORECASE)
_CLUTTER = (".", "__macosx", "__pycache__")
_BACKUPS = "backups"  # Where `gpulab lab --restore` keeps a lesson's earlier state.
_MOST_NOTES = 10


class Submission(NamedTuple):
    """A student's name, and their notebook, folder or zip."""

    student: str
    path: Path


class Attempt(NamedTuple):
    """The cell that counts for an exercise. `source` is cut short if `length` is over the limit."""

    source: str
    length: int
    place: str


@dataclass
class Work:
    """A submission's `attempts` by exercise, and `notes` on whatever could not be used.

    `repeated` names the exercises that more than one cell answers.
    """

    attempts: dict[str, Attempt] = field(default_factory=dict)
    repeated: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def could_be_submission(path: Path) -> bool:
    """Whether its name is that of a notebook or a zip."""
    return _SUFFIX.search(path.name) is not None


def find_submissions(folder: Path, skip: Collection[Path]) -> tuple[list[Submission], list[str]]:
    """The submissions in a folder by student, and the names of the other files there."""
    try:
        paths = [path for path in folder.iterdir() if not _is_clutter(path.name)]
    except OSError as error:
        raise ArgumentError(
            f"Cannot read the folder {folder}: {error.strerror}. Name a folder that holds a "
            "notebook, folder or zip for each student; unpack a zip of the whole class first."
        ) from error
    skipped = {os.path.realpath(path) for path in skip}
    names, ignored = {}, []
    for path in sorted(path for path in paths if os.path.realpath(path) not in skipped):
        if os.path.isdir(path):
            names[path] = printable(path.name)
        elif could_be_submission(path):
            names[path] = printable(_SUFFIX.sub("", path.name))
        else:
            ignored.append(printable(path.name))
    # ana.ipynb and ana.zip may be two people, so each keeps a row, under its whole name.
    uses = Counter(name.casefold() for name in names.values())
    found = [
        Submission(name if uses[name.casefold()] == 1 else printable(path.name), path)
        for path, name in names.items()
    ]
    return sorted(found, key=lambda each: each.student.casefold()), ignored


def read_work(submission: Submission) -> Work:
    """The answers in a submission. The last for each exercise counts, as `progress` has it."""
    reader, work = _Reader(), Work()
    notebooks = reader.read(submission.path)
    answered: Counter[str] = Counter()
    unknown: dict[str, None] = {}
    for notebook in sorted(notebooks):
        for name, cells in _by_name(notebook.cells).items():
            try:
                exercise = find(name)
            except ArgumentError:
                unknown[printable(name[:40])] = None
                continue
            is_answer = [not is_untouched(exercise, cell.source) for cell in cells]
            source, place = cells[-1].source, f"{notebook.place}, cell {cells[-1].position + 1}"
            answered[name] += sum(is_answer)
            # A starter in another notebook is a lesson not yet done, and not a change of mind.
            if is_answer[-1] or name not in work.attempts:
                work.attempts[name] = Attempt(source[:MAX_CHARACTERS], len(source), place)
            if answered[name] > 1 or (any(is_answer) and not is_answer[-1]):
                work.repeated.add(name)
    notes = reader.notes + [f"There is no exercise called “{name}”." for name in unknown]
    if not (notes or work.attempts):
        notes = ["No cell starts with %%exercise." if notebooks else "There is no notebook in it."]
    work.notes = notes[:_MOST_NOTES]
    if len(notes) > _MOST_NOTES:
        work.notes.append(f"There are {len(notes) - _MOST_NOTES:,} more such problems.")
    return work


def printable(text: str) -> str:
    """Text on one line, with its accents composed and no control character or undecodable byte."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    return re.sub(r"[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "\ufffd", text)


def _is_clutter(name: str) -> bool:
    return name.lower().startswith(_CLUTTER) and name not in (".", "..")


def _by_name(cells: list[ExerciseCell]) -> dict[str, list[ExerciseCell]]:
    groups: dict[str, list[ExerciseCell]] = {}
    for cell in cells:
        groups.setdefault(cell.name, []).append(cell)
    return groups


class _Notebook(NamedTuple):
    """These sort so that the later counts: backups, then zips beside loose files, then by name."""

    is_current: bool
    looseness: int
    place: str
    cells: list[ExerciseCell]


class _TooMuch(Exception):
    """A limit on the whole submission is passed, so no more of it is read."""


class _Reader:
    """Reads one submission within the limits, and keeps `notes` on what it leaves out."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._notebooks: list[_Notebook] = []
        self._files = self._bytes = 0

    def read(self, path: Path) -> list[_Notebook]:
        try:
            if path.is_dir():
                for file in self._walk(path):
                    self._file(file.relative_to(path).as_posix(), partial(_open, file), 0)
            else:
                self._file(path.name, partial(_open, Path(os.path.realpath(path))), 0)
        except _TooMuch as error:
            self.notes.insert(0, f"The submission is too large: {error}. The rest was not read.")
        return self._notebooks

    def _walk(self, folder: Path) -> Iterator[Path]:
        def note(error: OSError) -> None:
            self.notes.append(printable(f"{Path(error.filename).name}: {error.strerror}."))

        for parent, folders, files in os.walk(folder, onerror=note):
            self._count(len(folders) + len(files), 0)
            folders[:] = sorted(name for name in folders if not _is_clutter(name))
            yield from (Path(parent, name) for name in sorted(files))

    def _file(self, place: str, opener: Callable[[], IO[bytes]], depth: int) -> None:
        """Take in a notebook or a zip, `depth` zips down. Any other file is passed over."""
        parts = PurePosixPath(place).parts
        if not _SUFFIX.search(place) or any(map(_is_clutter, parts)):
            return
        try:
            with opener() as file:
                data = self._contents(file)
            if place.lower().endswith(".zip"):
                self._zip(place, data, depth + 1)
            else:
                is_current, label = _BACKUPS not in parts[:-1], printable(place[-200:])
                cells = exercise_cells(parse_notebook(decode(data), "It"))
                self._notebooks.append(_Notebook(is_current, -depth, label, cells))
        except (_TooMuch, MemoryError):
            raise
        except Exception as error:  # Each decompressor has its own errors for a damaged file.
            reason = str(getattr(error, "strerror", None) or error)[:200].rstrip(".")
            self.notes.append(printable(f"{place[-200:]} cannot be read. {reason}."))

    def _zip(self, place: str, data: bytes, depth: int) -> None:
        if depth > MAX_ZIP_DEPTH:
            raise LimitError(f"Zips may lie only {MAX_ZIP_DEPTH} deep")
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            self._count(len(archive.infolist()), 0)
            for member in archive.infolist():
                name = member.filename.replace("\\", "/")
                self._file(f"{place}/{name}", partial(_open_member, archive, member), depth)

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


def _open(path: Path) -> IO[bytes]:
    # A link could lead to someone else's work, and a pipe or a device might never end.
    if path.is_symlink() or not path.is_file():
        raise ArgumentError("It is a link, or not an ordinary file")
    return path.open("rb")


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise ArgumentError("It has a password")
    # zipfile expands the rarer methods a whole block at a time, however little is asked for.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ArgumentError("It is compressed in an unusual way. Make a plain zip")
    return archive.open(member)
