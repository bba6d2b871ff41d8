"""What a folder holds, whether it is on the disk or in a zip."""

import os
import zipfile
from pathlib import Path
from typing import NamedTuple

from gpulab.course.grading.reading import MAX_TOTAL_BYTES, Entry, is_clutter, member_name
from gpulab.errors import ArgumentError, LimitError


class Listing(NamedTuple):
    """The `folders` and the `files` in a folder, without clutter, and the names of all in it."""

    folders: list[Entry]
    files: list[Entry]
    names: set[str]

    @property
    def entries(self) -> list[Entry]:
        return sorted(self.folders + self.files)


def is_zip(entry: Entry) -> bool:
    """Whether it is a zip on the disk, which can be listed like a folder."""
    return not entry.member and entry.name.lower().endswith(".zip") and entry.path.is_file()


def list_folder(folder: Entry, skip: set[str]) -> Listing:
    """What is in a folder or a zip, but for the real paths in `skip`."""
    try:
        found = _in_zip(folder) if folder.member or is_zip(folder) else _on_disk(folder.path, skip)
    except (OSError, ValueError, zipfile.BadZipFile, NotImplementedError) as error:
        raise ArgumentError(
            f"Cannot read the folder {folder.path}: {getattr(error, 'strerror', None) or error}. "
            "Name a folder or a zip that holds a notebook, folder or zip for each student."
        ) from error
    kept = sorted(entry for entry in found if not is_clutter(entry.name))
    return Listing(
        [entry for entry in kept if found[entry]],
        [entry for entry in kept if not found[entry]],
        {entry.name for entry in found},
    )


def read_entry(file: Entry) -> bytes:
    """The contents of a file, up to the limit on one submission."""
    if file.member:
        with zipfile.ZipFile(file.path) as archive:
            member = next(each for each in archive.infolist() if member_name(each) == file.member)
            data = archive.open(member).read(MAX_TOTAL_BYTES + 1)
    else:
        with file.path.open("rb") as stream:
            data = stream.read(MAX_TOTAL_BYTES + 1)
    if len(data) > MAX_TOTAL_BYTES:
        raise LimitError(f"it is larger than {MAX_TOTAL_BYTES // 10**6} MB")
    return data


def _on_disk(folder: Path, skip: set[str]) -> dict[Entry, bool]:
    """Each entry, and whether it is a folder."""
    paths = (path for path in folder.iterdir() if os.path.realpath(path) not in skip)
    return {Entry(path): os.path.isdir(path) for path in paths}


def _in_zip(folder: Entry) -> dict[Entry, bool]:
    """The same for a zip, which need not list its folders themselves."""
    prefix, found = f"{folder.member}/" if folder.member else "", {}
    with zipfile.ZipFile(folder.path) as archive:
        for member in archive.infolist():
            name = member_name(member)
            if name and name.startswith(prefix):
                child, slash, _ = name.removeprefix(prefix).partition("/")
                found[Entry(folder.path, prefix + child)] = bool(slash) or member.is_dir()
    return found
