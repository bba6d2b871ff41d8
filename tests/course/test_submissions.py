"""Finding students and their answers, however the files were saved."""

import os
import zipfile

import pytest
from classroom import answer, notebook, write, zipped
from hypothesis import given
from hypothesis import strategies as st

from gpulab import course
from gpulab.course.grading import submissions
from gpulab.course.grading.submissions import Submission, find_submissions, read_work

NAME = "to_celsius"
RIGHT = course.find(NAME).solution
OTHER = RIGHT.replace("32.0", "23.0")
CLEAN, STALE = notebook(answer(NAME)), notebook(answer(NAME, OTHER))
BLANK = notebook(course.find(NAME).cell)


def work_in(folder, files):
    (submission,), _ = find_submissions(write(folder, files), skip=[])
    return read_work(submission)


SAVED = {
    "mark": {"a.ipynb": b"\xef\xbb\xbf" + CLEAN},
    "crlf": {"a.ipynb": notebook(answer(NAME).replace("\n", "\r\n")).replace(b"\n", b"\r\n")},
    "utf-16": {"a.ipynb": CLEAN.decode().encode("utf-16")},
    "utf-16 in a zip": {"a.zip": zipped({"é.ipynb": CLEAN.decode().encode("utf-16-be")})},
    "loose magic": {"a.ipynb": notebook(f"\n \n%%Exercise\xa0TO_Celsius --no-solution\n{RIGHT}")},
    "capitals": {"a.IPYNB": CLEAN},
    "browser's suffix": {"a.ipynb.json": CLEAN},
    "checkpoints": {"a/1.ipynb": CLEAN, "a/z/.ipynb_checkpoints/1-checkpoint.ipynb": STALE},
    "finder's zip": {"a.zip": zipped({"A/1.ipynb": CLEAN, "__MACOSX/A/._1.ipynb": b"\0\5"})},
    "backslashes": {"a.zip": zipped({"A\\1.ipynb": CLEAN, "A\\z\\.old\\1.ipynb": STALE})},
    "dotted zip": {"a.zip": zipped({"./1.ipynb": CLEAN})},
    "zip in a folder": {"a/files/work.zip": zipped({"1.ipynb": CLEAN})},
    "zip in a zip": {"a.zip": zipped({"work.zip": zipped({"1.ipynb": CLEAN})})},
    "later starter": {"a/1.ipynb": CLEAN, "a/2.ipynb": BLANK},
    "earlier starter": {"a/1.ipynb": BLANK, "a/2.ipynb": CLEAN},
    "only a backup": {"a/1.ipynb": BLANK, "a/backups/1.1.ipynb": CLEAN},
}


@pytest.mark.parametrize("files", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_answer(tmp_path, files):
    work = work_in(tmp_path, files)
    assert (work.attempts[NAME].source, work.notes, work.repeated) == (RIGHT, [], set())


TWICE = {
    "one notebook": {"a.ipynb": notebook(answer(NAME, OTHER), answer(NAME))},
    "two notebooks": {"a/1.ipynb": STALE, "a/2.ipynb": CLEAN, "a/3.ipynb": BLANK},
    "a backup": {"a/1.ipynb": CLEAN, "a/backups/1.1.ipynb": STALE},
    "an older zip": {"a/1.ipynb": CLEAN, "a/gpulab-work.zip": zipped({"1.ipynb": STALE})},
}


@pytest.mark.parametrize("files", TWICE.values(), ids=TWICE)
def test_the_last_answer_counts(tmp_path, files):
    work = work_in(tmp_path, files)
    assert (work.attempts[NAME].source, work.repeated) == (RIGHT, {NAME})


UNUSABLE = {
    "not a whole notebook": {"a.ipynb": CLEAN[:-20]},
    "no list of cells": {"a.ipynb": b"[]"},
    "not a zip": {"a.zip": b"Rar!"},
    "unusual way": {"a.zip": zipped({"1.ipynb": CLEAN}, zipfile.ZIP_BZIP2)},
    "only 3 deep": {"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({})})})})},
    "no notebook in it": {"a/essay.pdf": b""},
    "No cell starts with": {"a.ipynb": notebook("print(1)")},
    "no exercise called “celsius”": {"a.ipynb": notebook(f"%%exercise celsius\n{RIGHT}")},
}


@pytest.mark.parametrize("reason", UNUSABLE)
def test_what_cannot_be_used_is_explained(tmp_path, reason):
    work = work_in(tmp_path, UNUSABLE[reason])
    assert not work.attempts
    assert reason in work.notes[0]


def test_one_damaged_notebook_does_not_cost_the_others(tmp_path):
    work = work_in(tmp_path, {"a.zip": zipped({"1.ipynb": b"", "2.ipynb": CLEAN})})
    assert work.attempts[NAME].place == "a.zip/2.ipynb, cell 1"
    assert work.notes[0].startswith("a.zip/1.ipynb cannot be read")


@pytest.mark.parametrize(
    ("limit", "reason"),
    [("MAX_FILE_BYTES", "It is too"), ("MAX_TOTAL_BYTES", "expands to"), ("MAX_FILES", "files")],
)
def test_a_zip_cannot_expand_without_limit(tmp_path, monkeypatch, limit, reason):
    monkeypatch.setattr(submissions, limit, 2 if limit == "MAX_FILES" else 50_000)
    padded = {f"{number}.ipynb": CLEAN + b" " * 50_000 for number in range(3)}
    work = work_in(tmp_path, {"a.zip": zipped(padded)})
    assert not work.attempts
    assert reason in work.notes[0]


def test_a_zip_writes_nothing(tmp_path):
    names = ["../out.ipynb", "../../out.ipynb", str(tmp_path / "out.ipynb")]
    work = work_in(tmp_path / "in" / "class", {"a.zip": zipped(dict.fromkeys(names, CLEAN))})
    assert work.attempts[NAME].source == RIGHT
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["a.zip"]


if hasattr(os, "mkfifo"):  # Windows has no such pipes, and lets few users make links.

    def test_links_and_pipes_are_not_read(tmp_path):
        write(tmp_path, {"b/1.ipynb": CLEAN, "a/notes.txt": b""})
        (tmp_path / "a/1.ipynb").symlink_to(tmp_path / "b/1.ipynb")
        (tmp_path / "a/more").symlink_to(tmp_path / "b")
        os.mkfifo(tmp_path / "a/2.ipynb")
        work = read_work(Submission("a", tmp_path / "a"))
        assert not work.attempts
        assert ["not an ordinary file" in note for note in work.notes] == [True, True]


@given(st.data())
def test_damage_anywhere_in_a_zip_gives_the_answer_or_a_note(tmp_path, data):
    archive = bytearray(zipped({"1.ipynb": CLEAN}))
    archive[data.draw(st.integers(0, len(archive) - 1))] = data.draw(st.integers(0, 255))
    work = work_in(tmp_path, {"a.zip": archive})
    assert work.notes or work.attempts[NAME].source == RIGHT


def test_students_are_named_after_their_files(tmp_path):
    names = ["Zoe\u0308 B.ipynb", "j.r.zip", "c.d/1.ipynb", "al.ipynb", "al.zip", "e.pdf"]
    clutter = [".DS_Store", "__MACOSX/x", ".ipynb_checkpoints/al.ipynb", "pages/al.html"]
    write(tmp_path, dict.fromkeys(names + clutter, b""))
    found, ignored = find_submissions(tmp_path, skip=[tmp_path / "pages"])
    assert [each.student for each in found] == ["al.ipynb", "al.zip", "c.d", "j.r", "Zo\xeb B"]
    assert ignored == ["e.pdf"]
