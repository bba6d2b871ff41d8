"""Who handed in what: from a folder or a zip of the whole class to a submission for each."""

import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from gpulab.course.grading.listing import Listing, is_zip, list_folder
from gpulab.course.grading.platforms import METADATA, Owner, owners_of
from gpulab.course.grading.reading import SUFFIX, Entry, printable
from gpulab.course.workspace import BACKUPS, RECORD, RELEASE_MARK
from gpulab.errors import ArgumentError

AUTO, PLAIN, ONE_STUDENT = LAYOUTS = ("auto", "plain", "one-student")

_OTHER_ARCHIVE = re.compile(r"\.(7z|rar|tgz|tar(\.\w+)?)$", re.IGNORECASE)
# What Jupyter, browsers and file managers add to the name of a second copy.
_COPY = re.compile(r"(-Copy\d+| ?\(\d+\)|( -)? copy( \d+)?)$", re.IGNORECASE)
# Names that a student gives their files, and that no class gives its students.
_PART_OF_WORK = re.compile(
    r"(\d{1,2}|(part|week|lesson|lab|hw|homework)[ _-]?\d+)(\D.*)?|untitled\d*|gpulab.*", re.I
)
_LESSONS_OWN_FOLDERS = {"recorded", BACKUPS}
_MOST_WRAPPERS = 5


class Submission(NamedTuple):
    """A student's name and files, their `id` on a `platform` if any, and `notes` about them."""

    student: str
    entries: tuple[Entry, ...]
    platform: str = ""
    id: str = ""
    notes: tuple[str, ...] = ()


class Roster(NamedTuple):
    """The `submissions` by student, and `remarks` on how the folder was read."""

    submissions: list[Submission]
    remarks: list[str]


def find_submissions(
    path: Path, skip: Collection[Path] = (), lessons: Collection[str] = (), layout: str = AUTO
) -> Roster:
    """The class in a folder or a zip. `lessons` names the notebooks that students were given."""
    if layout == ONE_STUDENT:
        if not os.path.exists(path):
            raise ArgumentError(f"There is no {path} to grade.")
        name = printable(SUFFIX.sub("", Path(os.path.abspath(path)).name))
        return Roster([Submission(name, (Entry(path),))], [])
    skipped = {os.path.realpath(each) for each in skip}
    listing, remarks = list_folder(Entry(path), skipped), []
    owners: dict[Entry, list[Owner]] = {}
    if layout == AUTO:
        if _is_lessons_folder(listing, lessons):
            raise ArgumentError(
                f"{path} looks like one student's lessons, and not a class. Name the folder that "
                "holds every student's work, or add --layout one-student."
            )
        if wrapped := _wrapped_class(listing, skipped, lessons):
            wrapper, listing = wrapped
            remarks.append(
                f"Took {printable(wrapper.name)} for the class. If it is one student's work, add "
                "--layout plain."
            )
        owners = owners_of(listing.entries)
    if platforms := sorted({owner.platform for each in owners.values() for owner in each}):
        remarks.append(f"Read as an export from {' and '.join(platforms)}.")
    plain, ignored = _by_file_name(listing, owners)
    remarks += [f"Not graded, since it is no notebook, folder or zip: {name}" for name in ignored]
    submissions = _told_apart(_by_owner(owners) + plain)
    if not submissions:
        raise ArgumentError(f"{path} holds no notebook, folder or zip to grade.")
    return Roster(sorted(submissions, key=lambda each: each.student.casefold()), remarks)


def _candidates(listing: Listing) -> list[Entry]:
    """The entries that could each be a student's work."""
    return sorted(listing.folders + [file for file in listing.files if SUFFIX.search(file.name)])


def _stem(entry: Entry) -> str:
    return SUFFIX.sub("", entry.name)


def _is_lessons_folder(listing: Listing, lessons: Collection[str]) -> bool:
    """A class's folder may hold the instructor's copy of a lesson too, so one is not enough."""
    stems = [re.sub(r"-Copy\d+$", "", _stem(entry)) for entry in _candidates(listing)]
    stems = [stem for stem in stems if stem not in _LESSONS_OWN_FOLDERS]
    count = sum(stem in lessons for stem in stems)
    is_marked = bool(listing.names & {RECORD, RELEASE_MARK})
    return count > (0 if is_marked else len(stems) / 2)


def _wrapped_class(
    listing: Listing, skip: set[str], lessons: Collection[str]
) -> tuple[Entry, Listing] | None:
    """If all that a folder holds is a folder or zip with a class in it: that, and its listing."""
    for _ in range(_MOST_WRAPPERS):
        only = _candidates(listing)
        if len(only) != 1 or not (only[0] in listing.folders or is_zip(only[0])):
            return None
        if owners_of(listing.entries):
            return None
        try:
            listing = list_folder(only[0], skip)
        except ArgumentError:  # Then it is a submission, whose row will say what is wrong with it.
            return None
        if _is_class(listing, lessons):
            return only[0], listing
    return None


def _is_class(listing: Listing, lessons: Collection[str]) -> bool:
    if METADATA in listing.names or owners_of(listing.entries):
        return True
    if _is_lessons_folder(listing, lessons):
        return False
    stems = {_COPY.sub("", _stem(entry)) for entry in _candidates(listing)}
    parts = {
        s for s in stems if s in {*lessons, *_LESSONS_OWN_FOLDERS} or _PART_OF_WORK.fullmatch(s)
    }
    return len(stems - parts) > max(1, len(parts))


def _by_owner(owners: dict[Entry, list[Owner]]) -> list[Submission]:
    """One submission for each id, however many files it has."""
    files: dict[tuple[str, str], dict[Entry, Owner]] = {}
    for entry, group in owners.items():
        for owner in group:
            files.setdefault((owner.platform, owner.id), {})[entry] = owner
    submissions = []
    for (platform, identifier), own in files.items():
        late = [printable(entry.name) for entry, owner in own.items() if owner.is_late]
        notes = (f"Handed in late: {', '.join(late)}.",) if late else ()
        name = next(iter(own.values())).name
        submissions.append(Submission(name, tuple(own), platform, identifier, notes))
    return submissions


def _by_file_name(listing: Listing, taken: Collection[Entry]) -> tuple[list[Submission], list[str]]:
    """A submission for each notebook, folder or archive, and the names of the files left over."""
    names = {folder: printable(folder.name) for folder in listing.folders if folder not in taken}
    others = []
    for file in (file for file in listing.files if file not in taken and file.name != METADATA):
        if SUFFIX.search(file.name):
            names[file] = printable(_stem(file))
        else:
            others.append(file)
    entries = {entry: [entry] for entry in names}
    by_name = {name.casefold(): entry for entry, name in names.items()}
    ignored = []
    for file in others:
        stem = printable(os.path.splitext(file.name)[0].removesuffix(".tar"))
        if stem.casefold() in by_name:  # Reading it with ana.ipynb puts ana.py in her notes.
            entries[by_name[stem.casefold()]].append(file)
        elif _OTHER_ARCHIVE.search(file.name):
            names[file], entries[file] = stem, [file]
        else:
            ignored.append(printable(file.name))
    return [Submission(name, tuple(entries[entry])) for entry, name in names.items()], ignored


def _told_apart(submissions: list[Submission]) -> list[Submission]:
    """Two of one name may be two people, so each keeps a row, under a longer name."""

    def person(submission: Submission) -> str:
        return _COPY.sub("", submission.student).casefold()

    uses = Counter(each.student.casefold() for each in submissions)
    unidentified = Counter(person(each) for each in submissions if not each.id)
    distinct = []
    for each in submissions:
        if not each.id and unidentified[person(each)] > 1:
            note = "Another submission has much the same name, and was graded apart."
            each = each._replace(notes=(note,))
        if uses[each.student.casefold()] > 1:
            longer = f"{each.student} ({each.id})" if each.id else printable(each.entries[0].name)
            each = each._replace(student=longer)
        distinct.append(each)
    return distinct
