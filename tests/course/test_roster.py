"""Finding the students in a class, however it was exported."""

import pytest
from classroom import answer, notebook, write, zipped

import gpulab as gl
from gpulab.course.grading import reading
from gpulab.course.grading.assignment import course_lessons
from gpulab.course.grading.roster import ONE_STUDENT, PLAIN, find_submissions
from gpulab.course.grading.submissions import read_work

A, B = (notebook(answer(name)) for name in ("to_celsius", "ramp"))
FIRST, SECOND, BOTH = {"to_celsius"}, {"ramp"}, {"to_celsius", "ramp"}
METADATA = """---
submission_9001:
  :submitters:
  - :name: Zoë O'Neil
    :sid: '0071'
    :email: zoe@example.edu
  - :name: "Bo: Jr"
    :sid:
    :email: bo@example.edu
  :created_at: 2026-01-05 10:00:00.000000000 Z
  :results:
    score: 1.0
""".encode()

# For each: its files, and then each student's name, id and answers.
CLASSES = {
    "plain": (
        {"ana.ipynb": A, "bo/01_threads.ipynb": B, "李.zip": zipped({"a.ipynb": A})},
        [("ana", "", FIRST), ("bo", "", SECOND), ("李", "", FIRST)],
    ),
    "canvas": (
        {
            "lopezmaria_4411_90001_00_welcome.ipynb": A,
            "lopezmaria_LATE_4411_90002_01_threads-1.ipynb": B,
            "müllerjo_12_90003_my work.zip": zipped({"w/a.ipynb": A, "__MACOSX/w/._a.ipynb": b""}),
            "van_damjo_13_text.html": b"",
        },
        [("lopezmaria", "4411", BOTH), ("müllerjo", "12", FIRST), ("van_damjo", "13", set())],
    ),
    "anonymous canvas": (
        {"anon_aB3xZ_90001_a.ipynb": A, "LATE_anon_aB3xZ_90002_b.ipynb": B},
        [("anon_aB3xZ", "anon_aB3xZ", BOTH)],
    ),
    "moodle": (
        {
            "Jane Doe_7001_assignsubmission_file_/a.ipynb": A,
            "Jane Doe_7001_assignsubmission_onlinetext_/onlinetext.html": b"",
            "Jane Doe_7002_assignsubmission_file/b.ipynb": B,
        },
        [("Jane Doe (7001)", "7001", FIRST), ("Jane Doe (7002)", "7002", SECOND)],
    ),
    "moodle without folders": (
        {"Jo_7_assignsubmission_file_a.ipynb": A, "Jo_7_assignsubmission_file_b.ipynb": B},
        [("Jo", "7", BOTH)],
    ),
    "gradescope": (
        {"submission_metadata.yml": METADATA, "submission_9001/a.ipynb": A, "extra/b.ipynb": B},
        [("Bo: Jr", "bo@example.edu", FIRST), ("extra", "", SECOND), ("Zoë O'Neil", "0071", FIRST)],
    ),
    "names with numbers": (
        {"ana_2026_01_threads.ipynb": A, "ana_2026_02_tensors.ipynb": B},
        [("ana_2026_01_threads", "", FIRST), ("ana_2026_02_tensors", "", SECOND)],
    ),
}


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


# For each: what to grade, and how the files get there.
PACKINGS = {
    "folder": (".", lambda files: files),
    "one more folder": (".", lambda files: inside("export", files) | {"read me.txt": b""}),
    "two more folders": (".", lambda files: inside("a/b", files)),
    "zip": ("all.zip", lambda files: {"all.zip": zipped(files)}),
    "zip in a folder": (".", lambda files: {"all.zip": zipped(files)}),
    "finder's zip": (
        "all.ZIP",
        lambda files: {"all.ZIP": zipped(inside("all", files) | inside("__MACOSX/all", files))},
    ),
    "windows's zip": (
        "all.zip",
        lambda files: {"all.zip": zipped({k.replace("/", "\\"): v for k, v in files.items()})},
    ),
}


def found(path, **options):
    return find_submissions(path, lessons=course_lessons(), **options).submissions


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("kind", CLASSES)
def test_every_export_gives_its_students_however_it_is_packed(tmp_path, kind, packing):
    (files, expected), (name, pack) = CLASSES[kind], PACKINGS[packing]
    submissions = found(write(tmp_path, pack(files)) / name)
    assert [(s.student, s.id, set(read_work(s.entries).attempts)) for s in submissions] == expected
    assert any("late" in "".join(each.notes) for each in submissions) == ("canvas" in kind)


def test_students_are_named_after_their_files(tmp_path):
    names = ["Zoe\u0308 B.ipynb", "j.r.zip", "c.d/1.ipynb", "al.ipynb", "al.zip", "e.pdf", "f.7z"]
    clutter = [".DS_Store", "__MACOSX/x", ".ipynb_checkpoints/al.ipynb", "pages/al.html"]
    write(tmp_path, dict.fromkeys(names + clutter, b""))
    submissions, (remark,) = find_submissions(tmp_path, skip=[tmp_path / "pages"])
    students = [each.student for each in submissions]
    assert students == ["al.ipynb", "al.zip", "c.d", "f", "j.r", "Zo\xeb B"]
    assert remark.endswith("e.pdf")


def test_a_name_that_macos_zipped_keeps_its_accents(tmp_path):
    archive = zipped({"Zo??.ipynb": A, "bo.ipynb": A}).replace(b"Zo??", "Zoë".encode())
    _, zoe = found(write(tmp_path, {"all.zip": archive}) / "all.zip")
    assert zoe.student == "Zoë" and read_work(zoe.entries).attempts


def test_a_resubmission_under_another_name_and_a_file_beside_a_notebook_are_noted(tmp_path):
    files = {"ana.ipynb": A, "ana (1).ipynb": B, "bo.ipynb": A, "Bo.wgsl": b""}
    first, second, bo = found(write(tmp_path, files))
    assert first.notes == second.notes != bo.notes
    assert "Bo.wgsl was not read" in read_work(bo.entries).notes[0]


OWN_WORK = {
    "lessons": {"00_welcome.ipynb": A, "01_threads.ipynb": B, "recorded/a.json": b""},
    "a copy": {"12_autograd.ipynb": A, "12_autograd-Copy1.ipynb": B},
    "marked": {".gpulab.json": b"", "00_welcome.ipynb": A, "a.ipynb": B, "b.ipynb": B},
}


@pytest.mark.parametrize("files", OWN_WORK.values(), ids=OWN_WORK)
def test_one_students_lessons_are_not_taken_for_a_class(tmp_path, files):
    write(tmp_path, inside("class/ana", files) | {"ana.zip": zipped(files)})
    for path in (tmp_path / "class/ana", tmp_path / "ana.zip"):
        with pytest.raises(gl.Error, match="one student's lessons"):
            found(path)
        (ana,) = found(path, layout=ONE_STUDENT)
        assert (ana.student, set(read_work(ana.entries).attempts)) == ("ana", BOTH)
    assert [each.student for each in found(tmp_path / "class")] == ["ana"]


def test_the_instructors_own_copy_does_not_spoil_a_class(tmp_path):
    assert len(found(write(tmp_path, {"00_welcome.ipynb": A, "a.ipynb": A, "b.zip": b""}))) == 3


@pytest.mark.parametrize("kind", ["canvas", "moodle", "gradescope"])
def test_an_export_that_is_taken_for_one_student_is_noted(tmp_path, kind):
    write(tmp_path, {"section a.zip": zipped(CLASSES[kind][0]), "ana.ipynb": A})
    ana, section = (read_work(each.entries) for each in found(tmp_path))
    assert ana.notes == [] and "several students" in section.notes[0]


def test_the_plain_layout_guesses_nothing(tmp_path):
    write(tmp_path, {"cs_101_2026001_ana.ipynb": A, "cs_101_2026002_bo.ipynb": B})
    assert len(found(tmp_path, layout=PLAIN)) == 2


@pytest.mark.parametrize("text", [b"", b"[1]", b"a: [", b"a: b", b"a: {':submitters': [[]]}"])
def test_damaged_metadata_is_named(tmp_path, text):
    write(tmp_path, {"submission_metadata.yml": text, "submission_1/a.ipynb": A})
    with pytest.raises(gl.Error, match=r"submission_metadata\.yml cannot be read"):
        found(tmp_path)


def test_one_students_bomb_in_the_classs_zip_costs_nobody_else(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_TOTAL_BYTES", 50_000)
    bomb = {f"ana/{number}.ipynb": b" " * 30_000 for number in range(9)}
    archive = write(tmp_path, {"all.zip": zipped(bomb | {"ana2/a.ipynb": A})}) / "all.zip"
    ana, other = (read_work(each.entries) for each in found(archive))
    assert "too large" in ana.notes[0] and (set(other.attempts), other.notes) == (FIRST, [])
