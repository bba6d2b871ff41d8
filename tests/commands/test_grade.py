"""`gpulab grade` on one small class that has every kind of student."""

import csv
import io
import json
import re
from html import escape
from types import SimpleNamespace

import pytest
from classroom import HOMEWORK, answer, forget_own_exercises, notebook, rows, write, zipped
from exercise_answers import edited

from gpulab import course
from gpulab.cli import main
from gpulab.course.grading import feedback, sheets
from gpulab.course.grading.marks import Mark, Result
from gpulab.course.grading.roster import Submission

NAME = "to_celsius"
SCRIPT = "<script>alert(1)</script>"
SEED = "kept-secret"


def changed(old, new):
    return answer(NAME, edited(NAME, (old, new)))


def result(student, marks=None, notes=()):
    return Result(Submission(student, ()), marks or {}, {}, list(notes))


def memorised():
    """An answer that knows the first of the students' own test cases by heart."""
    first = course.find(NAME).cases()[0].expected["y"]
    table = f"var known = array({', '.join(f'{value:.5f}' for value in first)});"
    return changed(
        "y[i] =", f"{table} if (p.n == {first.size}u) {{ y[i] = known[i]; return; }} y[i] ="
    )


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    home = write(tmp_path_factory.mktemp("grade"), {"homework.py": HOMEWORK.encode()})
    (leaky,) = course.load(home / "homework.py")
    trap = f"open({str(home / 'ran')!r}, 'w')"
    template = "{{ cycler.__init__.__globals__.__builtins__." + trap + " }}"
    wasteful = leaky.solution.replace("workgroup_size(64)", "workgroup_size(1)")
    files = {
        "Zoë Right.ipynb": notebook(answer(NAME), answer("leaky_relu"), answer("ramp")),
        "wasteful.ipynb": notebook(answer("leaky_relu", wasteful)),
        "unguarded.ipynb": notebook(changed("i >= p.n", "i > p.n")),
        "twice.ipynb": notebook(answer(NAME), changed("32.0", f"23.0 /* {SCRIPT} */")),
        "quotes.ipynb": notebook(changed("32.0", "“32.0”")),
        "spaces.ipynb": notebook(changed("let i", "let\xa0i")),
        "python.ipynb": notebook(trap, changed("32.0", template), f"%%exercise {SCRIPT}\n"),
        "endless.ipynb": notebook(changed("y[i] =", "while (p.n > 0u) {} y[i] =")),
        "long.ipynb": notebook(answer(NAME) + "//" * 30_000, answer("leaky_relu")),
        "corrupt.ipynb": b'{"cells": [',
        "memoriser.ipynb": notebook(memorised()),
        "=1+1.ipynb": notebook(course.find(NAME).cell),
    }
    folder = write(home / "class", files)
    lessons = write(
        home / "lessons", {"0.ipynb": notebook(answer(NAME)), "1.ipynb": files["=1+1.ipynb"]}
    )
    course.progress(lessons).save(folder / "binder.zip")
    flags = ["--csv", folder / "g.csv", "--details", home / "d.csv", "--seed", SEED, "--jobs", "1"]
    choice = ["--exercises", home / "homework.py", "--lessons", "0"]
    assert main(["grade", *map(str, [folder, *flags, *choice])]) == 0
    forget_own_exercises()
    return SimpleNamespace(
        home=home,
        grades={row["student"]: row for row in rows(folder / "g.csv")},
        details={(row["student"], row["exercise"]): row for row in rows(home / "d.csv")},
        pages={path.stem: path.read_text("utf-8") for path in (folder / "g_feedback").iterdir()},
    )


def test_each_student_has_a_row_and_a_page(graded):
    assert list(graded.grades["twice"]) == ["student", NAME, "leaky_relu", "total", "notes"]
    assert len(graded.grades) == len(graded.pages) == 13
    points = {
        who: (row[NAME], row["leaky_relu"], row["total"]) for who, row in graded.grades.items()
    }
    assert {who: got for who, got in points.items() if got != ("0", "0", "0")} == {
        "Zoë Right": ("1", "1", "2"),
        "binder": ("1", "0", "1"),
        "long": ("0", "1", "1"),
    }


@pytest.mark.parametrize(
    ("student", "exercise", "expected"),
    [
        ("Zoë Right", "leaky_relu", ["passed", "1", "1", "1"]),
        ("wasteful", "leaky_relu", ["failed", "1", "1", "0"]),
        ("unguarded", NAME, ["failed", "1", "0", "1"]),
        ("twice", NAME, ["failed", "0", "", ""]),
        ("'=1+1", NAME, ["not solved yet", "", "", ""]),
        ("wasteful", NAME, ["no answer", "", "", ""]),
    ],
)
def test_details_give_the_three_tests_apart(graded, student, exercise, expected):
    row = graded.details[student, exercise]
    assert [row[column] for column in ("outcome", "values", "safety", "budget")] == expected


@pytest.mark.parametrize(
    ("student", "reason"),
    [
        ("corrupt", "not a whole notebook"),
        ("endless", "endless loop"),
        ("long", "too long"),
        ("twice", "cell 1 would pass"),
    ],
)
def test_a_bad_submission_has_its_reason_in_its_row(graded, student, reason):
    assert reason in graded.grades[student]["notes"]


@pytest.mark.parametrize(
    ("student", "words"),
    [
        ("twice", "the one in twice.ipynb, cell 2"),
        ("quotes", "U+201C"),
        ("spaces", "U+00A0"),
        ("corrupt", "not a whole notebook"),
        ("wasteful", "Over budget"),
    ],
)
def test_feedback_explains(graded, student, words):
    assert words in graded.pages[student]


def test_inputs_are_not_the_students_own(graded):
    assert course.find(NAME).judge(memorised().partition("\n")[2]).passed
    assert "Wrong values" in graded.details["memoriser", NAME]["reason"]


def test_no_python_and_no_template_is_run(graded):
    assert graded.details["python", NAME]["outcome"] == "failed"
    assert not (graded.home / "ran").exists()


def test_pages_keep_text_as_text_and_give_nothing_away(graded):
    assert all(escape(SCRIPT) in graded.pages[student] for student in ("twice", "python"))
    assert not any("<script" in page or SEED in page for page in graded.pages.values())
    assert "x[i] - 32.0" not in graded.pages["twice"] + graded.pages["=1+1"]


@pytest.mark.parametrize("text", ["=a", "+a", "-a", "@a", "\t=a", "\r\n=a", 'a;"=b', "a; @b"])
def test_no_cell_is_a_formula(text):
    sheet = sheets.grades_csv([result(text, notes=[text])], {})
    for delimiter in ",;":
        _, row = csv.reader(io.StringIO(sheet), delimiter=delimiter)
        assert not any(cell.strip('" ').startswith(tuple("=+-@")) for cell in row)


def test_every_link_on_a_page_leads_somewhere(graded):
    for page in graded.pages.values():
        assert re.findall(r'href="#?([^"]*)"', page) == re.findall(r' id="([^"]*)"', page)
    assert "href" in graded.pages["wasteful"]


def test_platforms_exports_go_round_to_their_imports_with_points(tmp_path, monkeypatch, capsys):
    both, one = notebook(answer(NAME), answer("ramp")), notebook(answer("ramp"))
    export = {
        "lopezmaria_4411_90001_00_welcome.ipynb": notebook(answer(NAME)),
        "lopezmaria_LATE_4411_90002_01_threads-1.ipynb": one,
        "lopezmaria_4412_90003_work.zip": zipped({"01_threads.ipynb": one}),
        "Zoë Doe_7001_assignsubmission_file_/work.ipynb": both,
        "wrong week.ipynb": notebook(answer("row_sum")),
    }
    monkeypatch.chdir(write(tmp_path, {"submissions.zip": zipped(export)}))
    flags = "--csv week1.csv --details d.csv --canvas c.csv --moodle m.csv --lessons 0-1 --jobs 1"
    assert main(f"grade submissions.zip {flags} --points ramp=3 --out-of 5".split()) == 0

    first, second, astray, zoe = rows(tmp_path / "week1.csv")
    assert list(first)[-5:] == ["total", "notes", "student id", "points earned", "points possible"]
    assert [(row["student"], row["total"], row["points earned"]) for row in (first, second)] == [
        ("lopezmaria (4411)", "2", "2"),
        ("lopezmaria (4412)", "1", "1.5"),
    ]
    assert "late" in first["notes"] and not second["notes"] + zoe["notes"]
    assert "not set, such as row_sum" in astray["notes"]
    assert (tmp_path / "c.csv").read_text("utf-8").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,week1",
        "Points Possible,,,,,5",
        "lopezmaria (4411),4411,,,,2",
        "lopezmaria (4412),4412,,,,1.5",
    ]
    assert (tmp_path / "m.csv").read_text("utf-8").splitlines() == [
        "Identifier,Full name,Grade,Last modified (grade)",
        "Participant 7001,Zoë Doe,2,",
    ]
    assert sum(float(row["points earned"]) for row in rows(tmp_path / "d.csv")) == 5.5
    assert "wrong week has no Canvas id" in capsys.readouterr().out
    assert "for 2 of 5 points" in (tmp_path / "week1_feedback/Zoë Doe.html").read_text("utf-8")


def test_gradescope_gets_one_submissions_results(tmp_path, monkeypatch):
    homework = HOMEWORK.replace('threads="n",', 'threads="n", points=2.5,').encode()
    (leaky,) = course.load(write(tmp_path, {"hw.py": homework}) / "hw.py")
    work = {"00_welcome.ipynb": notebook(changed("32.0", "23.0")), "x.py": b""}
    write(tmp_path / "in", work | {"hw.ipynb": notebook(answer(leaky.name))})
    monkeypatch.chdir(tmp_path)
    flags = f"--gradescope out/results.json --lessons 0 --exercises hw.py --seed {SEED} --jobs 1"
    assert main(f"grade in {flags}".split()) == 0
    forget_own_exercises()
    report = json.loads(text := (tmp_path / "out/results.json").read_text("utf-8"))
    scores = [(test["name"], test["score"], test["max_score"]) for test in report["tests"]]
    assert (report["score"], scores) == (2.5, [(NAME, 0, 1), ("leaky_relu", 2.5, 2.5)])
    assert "Wrong values" in report["tests"][0]["output"] and "x.py" in report["output"]
    assert SEED not in text


def test_no_page_overwrites_another():
    students = ["a:b", "A?b", "a_b (2)", "é" * 200, "é" * 201]
    names = feedback.page_names([result(student) for student in students])
    assert len({name.casefold() for name in names}) == len(students)
    assert max(len(name.encode()) for name in names) < 255


def test_an_answer_that_cannot_be_judged_is_never_a_silent_zero():
    mark = Mark.of(course.Verdict(NAME, "cannot judge here", error="It has no subgroups."))
    assert "Cannot judge here" in sheets.grades_csv([result("a", {NAME: mark})], {})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing --csv g.csv", "Cannot read the folder"),
        ("class/a.ipynb --csv g.csv", "Cannot read the folder"),
        ("empty --csv g.csv", "holds no notebook"),
        ("class --csv class/../b.ipynb", "could be a student's work"),
        ("class --csv empty", "Cannot write"),
        ("class --csv g.csv --details ./g.csv", "different place"),
        ("class --csv g.csv --lessons none", "nothing to grade"),
        ("class", "with --csv"),
        ("class --csv g.csv --canvas c.csv", "needs each student's id"),
        ("class --csv g.csv --points nonsense=2", "exercise that is set"),
        ("class --csv g.csv --points ramp=-1", "exercise that is set"),
        ("class --csv g.csv --lessons 0 --points to_celsius=0 --out-of 5", "worth 0"),
    ],
)
def test_a_mistaken_command_is_refused(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(write(tmp_path, {"class/a.ipynb": b"", "empty/a.txt": b""}))
    assert main(["grade", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["class", "empty"]
