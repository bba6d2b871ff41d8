"""Whose file it is, from the way that Canvas, Moodle and Gradescope name their exports."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import yaml

from gpulab.course.grading.listing import read_entry
from gpulab.course.grading.reading import Entry, printable
from gpulab.errors import ArgumentError
from gpulab.files import decode

CANVAS, MOODLE, GRADESCOPE = "Canvas", "Moodle", "Gradescope"
METADATA = "submission_metadata.yml"

# NAME_[LATE_]USER_ATTACHMENT_FILE. When grading is anonymous there is no name, and USER is a code.
_CANVAS = re.compile(
    r"(?:(?!LATE_|anon_)(?P<name>[^\sA-Z.]*?)_)?(?P<late>LATE_)?(?P<id>[1-9]\d*|anon_[^\W_]{5})_"
    r"(?:[1-9]\d{2,}_.+|text\.html|link\.html)"
)
# NAME_PARTICIPANT_assignsubmission_PLUGIN, as a folder or as the start of a file's name.
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_.+")


class Owner(NamedTuple):
    """A student as a `platform` knows them."""

    platform: str
    id: str
    name: str
    is_late: bool = False


def owners_of(entries: list[Entry]) -> dict[Entry, list[Owner]]:
    """Those of a folder's entries that a platform has named. A group's work has several owners."""
    if metadata := next((entry for entry in entries if entry.name == METADATA), None):
        submitters = _submitters(metadata)
        return {entry: submitters[entry.name] for entry in entries if submitters.get(entry.name)}
    return {entry: [owner] for entry in entries if (owner := _named_in(printable(entry.name)))}


def holds_several_students(places: Iterable[str]) -> bool:
    """Whether the paths of one submission's files look like those of a whole export."""
    parts = {part for place in places for part in place.split("/")}
    ids = {owner.id for owner in map(_named_in, parts) if owner}
    return len(ids) > 1 or METADATA in parts


def _named_in(name: str) -> Owner | None:
    if match := _MOODLE.fullmatch(name):
        return Owner(MOODLE, match["id"], match["name"])
    if (match := _CANVAS.fullmatch(name)) and (match["name"] or not match["id"].isdecimal()):
        return Owner(CANVAS, match["id"], match["name"] or match["id"], bool(match["late"]))
    return None


def _submitters(metadata: Entry) -> dict[str, list[Owner]]:
    """Gradescope's record of who handed in each folder."""
    # This loader keeps every value as text, so an id such as 0071 survives, and builds no object.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        records = yaml.load(decode(read_entry(metadata)), loader)
        if not isinstance(records, dict):
            raise ValueError("it lists no submissions")
        return {
            folder: [_submitter(person, folder) for person in record.get(":submitters") or []]
            for folder, record in records.items()
        }
    except Exception as error:  # The zip, the YAML or its shape may each be at fault.
        raise ArgumentError(
            f"{METADATA} cannot be read as Gradescope writes it: {printable(str(error))[:200]}. "
            "Export the submissions again, or grade them by folder with --layout plain."
        ) from error


def _submitter(person: dict[str, str], folder: str) -> Owner:
    name, sid, email = (printable(person.get(key, "")) for key in (":name", ":sid", ":email"))
    return Owner(GRADESCOPE, sid or email or f"{folder} {name}", name or email or folder)
