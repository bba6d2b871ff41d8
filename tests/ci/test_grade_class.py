"""Grading at full size: a class of 100, oversized submissions, and a release that goes round."""

import os
import random
import re
import subprocess
import sys
from functools import partial

import nbformat
import pytest
from classroom import HOMEWORK, answer, forget_own_exercises, notebook, rows, write, zipped
from exercise_answers import WRONG, edited
from nbclient import NotebookClient

from gpulab import course
from gpulab.course.grading.reading import MAX_FILE_BYTES
from gpulab.course.grading.workers import Limits, Workers
from gpulab.errors import ArgumentError

STUDENTS, ANSWERS = 100, 2


def gpulab(folder, arguments):
    command = [sys.executable, "-m", "gpulab", *arguments.split()]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def personal(source, number):
    """The same kernel in code that no cache has seen: another name for the uniform's type, and
    another constant in the entry point."""
    source = source.replace("Params", f"Params{number}")
    return re.sub(r"(fn main\([^{]*\{)", rf"\1 let student = {number}u;", source)


def test_a_class_of_a_hundred(tmp_path):
    """Prints its time (see it with -s), which the manual quotes."""
    chance, expected, sources = random.Random(0), {}, set()
    for number in range(STUDENTS):
        cells, expected[f"s{number}"] = [], set()
        for exercise in chance.sample(course.exercises(), ANSWERS):
            source = exercise.solution
            if chance.random() < 0.3:
                source = edited(exercise.name, chance.choice(WRONG[exercise.name])[1:])
            else:
                expected[f"s{number}"].add(exercise.name)
            cells.append(answer(exercise.name, personal(source, number)))
        sources.update(cells)
        write(tmp_path, {f"class/s{number}.zip": zipped({"work.ipynb": notebook(*cells)})})
    assert len(sources) == STUDENTS * ANSWERS

    before = os.times()
    gpulab(tmp_path, "grade class --csv grades.csv --jobs 2 --seed class")
    *_, user, system, wall = (now - then for now, then in zip(os.times(), before, strict=True))
    print(f"\n{len(sources)} answers: {wall:.0f} s, and {user + system:.0f} s of CPU time")

    graded = rows(tmp_path / "grades.csv")
    names = [exercise.name for exercise in course.exercises()]
    assert {row["student"]: {n for n in names if row[n] == "1"} for row in graded} == expected
    assert len(list((tmp_path / "grades_feedback").iterdir())) == STUDENTS


def test_oversized_work_gets_its_own_row(tmp_path):
    right = notebook(answer("to_celsius"))
    padded = right + b" " * MAX_FILE_BYTES
    # Each loop is too short to pass for an endless one, and together they take many seconds.
    loops = "for (var k = 0u; k < 5000u; k++) { y[i] = 0.0; } " * 8
    slow = edited("to_celsius", ("y[i] =", loops + "y[i] ="))
    files = {
        "right.ipynb": right,
        "huge.ipynb": padded,
        "bomb.zip": zipped({f"{number}.ipynb": padded for number in range(6)}),
        "greedy.ipynb": b'{"cells": [' + b"{}," * 15_000_000 + b"{}]}",
        "slow.ipynb": notebook(answer("to_celsius", slow)),
    }
    write(tmp_path / "class", files)
    gpulab(tmp_path, "grade class --csv a.csv --memory-limit 500")
    graded = {row["student"]: row for row in rows(tmp_path / "a.csv")}
    assert graded["right"]["total"] == "1"
    assert "limit is 50 MB" in graded["huge"]["notes"]
    assert "expands to more than 200 MB" in graded["bomb"]["notes"]
    assert "500 MB of memory" in graded["greedy"]["notes"]

    write(tmp_path / "two", {name: files[name] for name in ("right.ipynb", "slow.ipynb")})
    printed = gpulab(tmp_path, "grade two --csv b.csv --time-limit 0.5 --jobs 1")
    assert [row["total"] for row in rows(tmp_path / "b.csv")] == ["1", "0"]
    assert "slow: to_celsius: The answer took longer than the limit" in printed


def test_an_instructors_exercise_is_released_solved_and_graded(tmp_path):
    (exercise,) = course.load(write(tmp_path, {"hw.py": HOMEWORK.encode()}) / "hw.py")
    forget_own_exercises()
    gpulab(tmp_path, "release class/student --lessons 0 --no-solutions --exercises hw.py")
    folder = tmp_path / "class" / "student"
    for name, solution in [("hw", exercise), ("00_welcome", course.find("to_celsius"))]:
        lesson = nbformat.read(folder / f"{name}.ipynb", 4)
        (cell,) = (cell for cell in lesson.cells if cell.source.startswith("%%exercise"))
        cell.source = cell.source.replace(solution.starter.rstrip(), solution.solution)
        NotebookClient(lesson, resources={"metadata": {"path": folder}}).execute()
        shown = cell.outputs[0].data["text/html"]
        assert "✓ Passed" in shown and "the solution" not in shown
        nbformat.write(lesson, folder / f"{name}.ipynb")
    gpulab(tmp_path, "grade class --lessons 0 --exercises hw.py --csv grades.csv")
    assert rows(tmp_path / "grades.csv") == [
        {"student": "student", "to_celsius": "1", "leaky_relu": "1", "total": "2", "notes": ""}
    ]


def test_a_task_is_not_blamed_for_the_one_before_it():
    spoil = "setattr(__import__('os'), 'spoilt', True)"
    victim = "1 / (not hasattr(__import__('os'), 'spoilt'))"
    with Workers(1, Limits(), prepare=int) as workers:
        results = dict(workers.map(eval, [spoil, victim, "1 / 0"]))
    assert results[victim] == 1
    assert "ZeroDivisionError" in results["1 / 0"].reason


def test_waiting_is_not_cpu_time_but_is_limited_too():
    naps = [f"__import__('time').sleep({seconds})" for seconds in (0.6, 600)]
    with Workers(1, Limits(seconds=0.3), prepare=int) as workers:
        short, endless = dict(workers.map(eval, naps)).values()
    assert short is None
    assert "took longer" in endless.reason


def test_a_worker_that_cannot_start_stops_the_grading(tmp_path):
    prepare = partial(course.load, tmp_path / "missing.py")
    with (
        pytest.raises(ArgumentError, match="Cannot read"),
        Workers(1, Limits(), prepare) as workers,
    ):
        dict(workers.map(eval, ["1"]))
