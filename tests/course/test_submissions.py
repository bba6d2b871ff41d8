"""Finding a student's answers however they were saved, and choosing the one that counts."""

import json
import os
import zipfile

import pytest
from classroom import answer, notebook, write, zipped
from hypothesis import given
from hypothesis import strategies as st

from gpulab import course
from gpulab.course.grading import reading
from gpulab.course.grading.reading import Entry
from gpulab.course.grading.roster import PLAIN, find_submissions
from gpulab.course.grading.submissions import MAX_ANSWERS, choose, read_work
from gpulab.course.judging.verdict import Verdict
from gpulab.paths import NOTEBOOKS

NAME = "to_celsius"
RIGHT = course.find(NAME).solution
OTHER = RIGHT.replace("32.0", "23.0")
CLEAN, STALE = notebook(answer(NAME)), notebook(answer(NAME, OTHER))
BLANK = notebook(course.find(NAME).cell)


def work_in(folder, files):
    (submission,), _ = find_submissions(write(folder, files), layout=PLAIN)
    return read_work(submission.entries)


def counted(work):
    """The choice of a judge that passes only the right answer."""

    def judge(attempt):
        return Verdict(NAME, "passed" if attempt.source.split() == RIGHT.split() else "failed")

    return choose(work.attempts[NAME], judge)


def of_kind(kind, text):
    """A notebook with the starter, and then a cell of this kind."""
    content = json.loads(BLANK)
    content["cells"].append({"cell_type": kind, "metadata": {}, "source": text})
    return json.dumps(content).encode()


def commented(sign):
    return "".join(f"{sign} {line}" for line in answer(NAME).splitlines(True))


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
    "starter below": {"a.ipynb": notebook(answer(NAME), course.find(NAME).cell)},
    "the same twice": {"a/1.ipynb": CLEAN, "a/1-Copy1.ipynb": CLEAN},
    "the course's data": {"a/1.ipynb": CLEAN, "a/recorded/stride.json": b"", "a/.DS_Store": b""},
}


@pytest.mark.parametrize("files", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_answer(tmp_path, files):
    work = work_in(tmp_path, files)
    attempt, note = counted(work)
    assert (attempt.source, work.notes, note) == (RIGHT, [], "")


NOTED = {
    "one notebook": {"a.ipynb": notebook(answer(NAME, OTHER), answer(NAME))},
    "two notebooks": {"a/1.ipynb": STALE, "a/2.ipynb": CLEAN, "a/3.ipynb": BLANK},
    "a right copy": {"a/12.ipynb": STALE, "a/12-Copy1.ipynb": CLEAN},
    "a right download": {"a/12.ipynb": STALE, "a/12 (1).ipynb": CLEAN},
    "a wrong copy": {"a/12.ipynb": CLEAN, "a/12-Copy1.ipynb": STALE},
    "a backup": {"a/1.ipynb": CLEAN, "a/backups/1.1.ipynb": STALE},
    "only a backup": {"a/1.ipynb": BLANK, "a/backups/1.1.ipynb": CLEAN},
    "an older zip": {"a/1.ipynb": CLEAN, "a/gpulab-work.zip": zipped({"1.ipynb": STALE})},
    "only in the zip": {"a/1.ipynb": STALE, "a/gpulab-work.zip": zipped({"1.ipynb": CLEAN})},
    "a comment first": {"a/1.ipynb": notebook(f"# My answer\n{answer(NAME)}")},
    "a WGSL comment first": {"a/1.ipynb": notebook(f"// Mine\n\n{answer(NAME)}")},
    "Colab's title": {"a/1.ipynb": notebook(f"#@title Mine\n{answer(NAME)}")},
    "Python first": {"a/1.ipynb": notebook(f"%load_ext gpulab\n{answer(NAME)}")},
    "its line commented": {"a/1.ipynb": notebook(f"# {answer(NAME)}")},
    "all commented": {"a/1.ipynb": notebook(commented("#"))},
    "all commented as WGSL": {"a/1.ipynb": notebook(commented("//"))},
    "one percent sign": {"a/1.ipynb": notebook(answer(NAME)[1:])},
    "merged cells": {"a/1.ipynb": notebook(f"{course.find('ramp').cell}\n\n{answer(NAME)}")},
    "raw": {"a/1.ipynb": of_kind("raw", answer(NAME))},
    "markdown": {"a/1.ipynb": of_kind("markdown", answer(NAME))},
    "fenced": {"a/1.ipynb": of_kind("markdown", f"Mine:\n```wgsl\n{answer(NAME)}```\nDone.")},
    "a wrong draft below": {"a/1.ipynb": notebook(answer(NAME), f"# {answer(NAME, OTHER)}")},
}


@pytest.mark.parametrize("files", NOTED.values(), ids=NOTED)
def test_a_right_answer_in_an_odd_place_counts_with_a_note(tmp_path, files):
    attempt, note = counted(work_in(tmp_path, files))
    assert attempt.source.split() == RIGHT.split() and attempt.place in note


OVERRULED = {
    "followed by another": {"a/1.ipynb": notebook(answer(NAME), answer(NAME, OTHER))},
    "in a backup": {"a/1.ipynb": STALE, "a/backups/1.1.ipynb": CLEAN},
    "checkpoints": {"a/1.ipynb": b"{", "a/.ipynb_checkpoints/1-checkpoint.ipynb": CLEAN},
    "%%wgsl": {"a/1.ipynb": notebook(f"%%wgsl {NAME}\n{RIGHT}")},
}


@pytest.mark.parametrize("reason", OVERRULED)
def test_a_right_answer_that_does_not_count_is_pointed_out(tmp_path, reason):
    attempt, note = counted(work_in(tmp_path, OVERRULED[reason]))
    assert attempt.source != RIGHT and "would pass" in note and reason in note


@pytest.mark.parametrize(
    "name", [name for name in NOTED | OVERRULED if "a.ipynb" not in (NOTED | OVERRULED)[name]]
)
def test_progress_and_its_download_agree_with_the_grader(tmp_path, name):
    work = work_in(tmp_path / "class", (NOTED | OVERRULED)[name])
    progress = course.progress(tmp_path / "class" / "a")
    assert progress.passed == (name in NOTED) and counted(work).note in repr(progress)
    handed_in = read_work((Entry(progress.save(tmp_path / "work.zip")),))
    is_right = (
        NAME in handed_in.attempts and counted(handed_in).attempt.source.split() == RIGHT.split()
    )
    assert is_right == (name in NOTED)


@pytest.mark.parametrize("name", ["answer.py", "answer.wgsl", "work.7z", "more/essay.pdf"])
def test_a_file_that_is_not_read_is_named(tmp_path, name):
    work = work_in(tmp_path, {"a.zip": zipped({"1.ipynb": CLEAN, name: b""})})
    assert work.notes == [f"a.zip/{name} was not read: only notebooks and zips are."]


def test_an_instructors_file_is_named_only_if_it_was_changed(tmp_path):
    write(tmp_path, {"1.ipynb": CLEAN, "hw.py": b"a = 1\r\n"})
    assert read_work((Entry(tmp_path),), {"hw.py": b"a = 1\n"}).notes == []
    assert "hw.py" in read_work((Entry(tmp_path),), {"hw.py": b"a = 2\n"}).notes[0]


def test_the_untouched_course_gets_no_note():
    work = read_work((Entry(NOTEBOOKS),))
    assert work.notes == [] and len(work.attempts) == len(course.exercises())
    assert {each.standing for found in work.attempts.values() for each in found} == {"starter"}


def test_only_so_many_answers_are_judged(tmp_path):
    guesses = {f"a/{n}.ipynb": notebook(answer(NAME, f"{OTHER};" + ";" * n)) for n in range(30)}
    work = work_in(tmp_path, guesses)
    assert len(work.attempts[NAME]) == MAX_ANSWERS and "has 30 answers" in work.notes[0]


UNUSABLE = {
    "not a whole notebook": {"a.ipynb": CLEAN[:-20]},
    "no list of cells": {"a.ipynb": b"[]"},
    "not a zip": {"a.zip": b"Rar!"},
    "unusual way": {"a.zip": zipped({"1.ipynb": CLEAN}, zipfile.ZIP_BZIP2)},
    "only 3 deep": {"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({})})})})},
    "No notebook in it": {"a.7z": b""},
    "has an %%exercise cell": {"a.ipynb": notebook("print(1)")},
    "no %%exercise line": {"a.ipynb": notebook(f"%%excercise {NAME}\n{RIGHT}")},
    "no exercise called “celsius”": {"a.ipynb": notebook(f"%%exercise celsius\n{RIGHT}")},
}


@pytest.mark.parametrize("reason", UNUSABLE)
def test_what_cannot_be_used_is_explained(tmp_path, reason):
    work = work_in(tmp_path, UNUSABLE[reason])
    assert not work.attempts
    assert reason in work.notes[0]


def test_one_damaged_notebook_does_not_cost_the_others(tmp_path):
    work = work_in(tmp_path, {"a.zip": zipped({"1.ipynb": b"", "2.ipynb": CLEAN})})
    assert counted(work).attempt.place == "a.zip/2.ipynb, cell 1"
    assert work.notes[0].startswith("a.zip/1.ipynb cannot be read")


@pytest.mark.parametrize(
    ("limit", "reason"),
    [("MAX_FILE_BYTES", "It is too"), ("MAX_TOTAL_BYTES", "expands to"), ("MAX_FILES", "files")],
)
def test_a_zip_cannot_expand_without_limit(tmp_path, monkeypatch, limit, reason):
    monkeypatch.setattr(reading, limit, 2 if limit == "MAX_FILES" else 50_000)
    padded = {f"{number}.ipynb": CLEAN + b" " * 50_000 for number in range(3)}
    work = work_in(tmp_path, {"a.zip": zipped(padded)})
    assert not work.attempts
    assert reason in work.notes[0]


def test_a_zip_writes_nothing(tmp_path):
    names = ["../out.ipynb", "../../out.ipynb", str(tmp_path / "out.ipynb")]
    work = work_in(tmp_path / "in" / "class", {"a.zip": zipped(dict.fromkeys(names, CLEAN))})
    assert counted(work).attempt.source == RIGHT
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["a.zip"]


if hasattr(os, "mkfifo"):  # Windows has no such pipes, and lets few users make links.

    def test_links_and_pipes_are_not_read(tmp_path):
        write(tmp_path, {"b/1.ipynb": CLEAN, "a/.hidden": b""})
        (tmp_path / "a/1.ipynb").symlink_to(tmp_path / "b/1.ipynb")
        (tmp_path / "a/more").symlink_to(tmp_path / "b")
        os.mkfifo(tmp_path / "a/2.ipynb")
        work = read_work((Entry(tmp_path / "a"),))
        assert not work.attempts
        assert ["not an ordinary file" in note for note in work.notes] == [True, True, False]
        assert work.notes[2].startswith("more was not read")
        assert course.progress(tmp_path / "a").passed == 1  # A student's own links are followed.


@given(st.data())
def test_damage_anywhere_in_a_zip_gives_the_answer_or_a_note(tmp_path, data):
    archive = bytearray(zipped({"1.ipynb": CLEAN}))
    archive[data.draw(st.integers(0, len(archive) - 1))] = data.draw(st.integers(0, 255))
    work = work_in(tmp_path, {"a.zip": archive})
    assert work.notes or counted(work).attempt.source == RIGHT
