"""Every file that gpulab writes is whole or untouched, after a real kill or a real failed write."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from classroom import answer, notebook, write

GRADE = "grade class --lessons 0 --seed a --jobs 1"
SWEEP = Path(__file__).parents[1] / "released" / "sweep.json"

# A limit on the size of a file fails a write part of the way through, as a full disk does. If
# its signal is not ignored, the system kills the process at that very moment instead.
LIMITED = """
import os, resource, signal, sys
import gpulab as gl
from gpulab.cli import main
from gpulab.benchmarks import suite
from gpulab.runtime import tuning
from pathlib import Path

def limit(size, is_fatal):
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_fatal else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
"""
# For each writer: what to do first, the writing itself, and a limit that cuts it short.
WRITERS = {
    "sweep": (f"sweep = gl.load_sweep({str(SWEEP)!r})", "sweep.save('old.json')", 100),
    "bench": ("", "suite._save(Path('old.json'), {'rows': [0] * 99}, None)", 100),
    "hand-in": ("work = gl.course.progress('class/ana')", "work.save('old.zip')", 100),
    "tuning": (
        "device = gl.device(); os.environ['GPULAB_CACHE_DIR'] = 'cache'",
        "tuning.store(device, 'key', {'tile': 'x' * 200})",
        100,
    ),
    "release": ("", "main('release week --lessons 0-1'.split())", 12_000),
    "working copy": ("", "main('lab lessons --copy-only'.split())", 12_000),
    "restore": ("", "main('lab class/ana --restore 0'.split())", 100),
    # The limit would stop a worker's driver too, so the marks are made before it is set.
    "grade": (
        "from gpulab.commands import grade; marked = []; real = grade.grade\n"
        "grade.grade = lambda *given: marked or marked.extend(real(*given)) or marked\n"
        f"main('{GRADE} --csv ../first.csv'.split())",
        f"main('{GRADE} --csv old.csv'.split())",
        900,
    ),
}
BEFORE = {
    **dict.fromkeys(["old.json", "old.zip", "old.csv", "old_feedback/ana.html"], b"earlier"),
    "class/ana/00_welcome.ipynb": notebook(answer("to_celsius")),
}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def run(folder, *lines):
    command = [sys.executable, "-B", "-c", "\n".join([LIMITED, *lines])]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_failed_write_or_a_kill_loses_nothing_and_a_rerun_finishes(tmp_path, writer):
    prepare, action, size = WRITERS[writer]
    clean, hurt = (write(tmp_path / name, BEFORE) for name in ("clean", "hurt"))
    failing = f"try: {action}\nexcept gl.Error as error: print(error, file=sys.stderr)"
    ended = run(hurt, prepare, f"limit({size}, False)", failing, f"limit({size}, True)", action)
    assert "File too large" in ended.stderr and ended.returncode == -signal.SIGXFSZ
    left = contents(hurt)

    assert run(hurt, prepare, action, f"os.chdir({str(clean)!r})", action).returncode == 0
    finished = contents(clean)
    assert BEFORE.keys() <= left.keys() and finished != BEFORE
    for name in (name for name in left if not name.endswith(".partial")):
        assert left[name] in (BEFORE.get(name), finished[name]), name
    assert contents(hurt) == finished
