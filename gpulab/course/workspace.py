"""A student's working copy of the lessons. Nothing here ever loses what they wrote."""

import contextlib
import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from gpulab.errors import ArgumentError
from gpulab.files import write_whole
from gpulab.paths import NOTEBOOKS

_RECORD_VERSION = 1

JUPYTER_DATA = Path(__file__).with_name("jupyter")  # Holds the kernel that serves the lessons.

RECORD = ".gpulab.json"
RELEASE_MARK = ".gpulab-release"
BACKUPS = "backups"  # The folder where `restore` keeps a lesson's earlier state.


class Workspace:
    """A folder that holds a copy of each file in `source`: the lessons and their data.

    A hidden record keeps the hash that each file had when it was copied, which tells a lesson that
    has been revised since from one that the student has edited.
    """

    def __init__(self, folder: Path, source: Path = NOTEBOOKS) -> None:
        self.folder = folder
        self.source = source
        self._record = folder / RECORD

    def shipped(self) -> list[str]:
        """The course's files in order, as paths from its folder."""
        files = (path.relative_to(self.source) for path in self.source.rglob("*") if path.is_file())
        return sorted(
            file.as_posix()
            for file in files
            if not any(part.startswith((".", "__")) for part in file.parts)
        )

    def lessons(self) -> list[str]:
        """Those of the course's files that are notebooks."""
        return [name for name in self.shipped() if name.endswith(".ipynb")]

    def fill(self) -> list[str]:
        """Copy the files that are missing, and return their names."""
        if not self._missing():
            return []
        with self._locked():
            missing = self._missing()  # Another process may have held the lock and copied them.
            self._note_copied(missing)  # First, so that after a kill a rerun has only files to add.
            for name in missing:
                self._copy(name)
        return missing

    def revised(self) -> list[str]:
        """The files of which the course now has another version than the one that was copied."""
        hashes = self._read_record()
        return [
            name
            for name in self.shipped()
            if name in hashes and hashes[name] != _hash(self.source / name)
        ]

    def find(self, lesson: str) -> str:
        """The one file with this number, this name, or this text in its name."""
        names = self.shipped()
        wanted = Path(lesson).name.lower()
        if wanted.isdecimal():
            matches = [name for name in names if name.startswith(f"{int(wanted):02}_")]
        else:
            matches = [name for name in names if wanted in name.lower()]
            matches = [name for name in matches if Path(name).stem.lower() == wanted] or matches
        if len(matches) != 1:
            raise ArgumentError(
                f"{lesson!r} does not name one lesson. Choose from {', '.join(matches or names)}."
            )
        return matches[0]

    def restore(self, name: str) -> Path | None:
        """Put the course's version of a file back. Returns where the old one went, if any."""
        if not any((self.folder / lesson).exists() for lesson in self.lessons()):
            raise ArgumentError(
                f"{self.folder} holds no lessons, so there is nothing to restore. Name the folder "
                "that has yours: gpulab lab DIR --restore LESSON"
            )
        with self._locked():
            backup = self._back_up(self.folder / name) if (self.folder / name).exists() else None
            self._copy(name)
            self._note_copied([name])
        return backup

    def _missing(self) -> list[str]:
        if (self.folder / RELEASE_MARK).exists():  # What an instructor left out stays out.
            return []
        return [name for name in self.shipped() if not os.path.lexists(self.folder / name)]

    def _back_up(self, file: Path) -> Path:
        backups = self.folder / BACKUPS
        names = (backups / f"{file.stem}.{number}{file.suffix}" for number in itertools.count(1))
        backup = next(name for name in names if not os.path.lexists(name))
        write_whole(backup, file.read_bytes(), parents=True)
        shutil.copystat(file, backup)
        return backup

    def _copy(self, name: str) -> None:
        write_whole(self.folder / name, (self.source / name).read_bytes(), parents=True)

    def _note_copied(self, names: list[str]) -> None:
        hashes = self._read_record() | {name: _hash(self.source / name) for name in names}
        record = {"version": _RECORD_VERSION, "copied": hashes}
        write_whole(self._record, json.dumps(record, indent=1))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Keep other processes out of the folder."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.folder / ".gpulab.lock"):
                yield
        except OSError as error:
            raise ArgumentError(
                f"The lessons cannot be saved in {self.folder}: {str(error).rstrip('.')}. "
                "Name a folder that you can write to: gpulab lab DIR"
            ) from error

    def _read_record(self) -> dict[str, str]:
        # Without a readable record, all that is lost is the notice of revised lessons.
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(self._record.read_bytes())
            if record["version"] == _RECORD_VERSION:
                return dict(record["copied"])
        return {}


def _hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
