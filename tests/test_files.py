"""Every file that gpulab writes is whole or untouched, after a real kill or a real failed write."""

import ast
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from classroom import answer, notebook, write

import gpulab as gl
from gpulab.files import check_writable, write_whole

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits, links and permissions")
SWEEP = Path(__file__).parent / "released" / "sweep.json"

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
    "grade": ("", "main('grade class --csv old.csv --lessons 0 --seed a --jobs 1'.split())", 900),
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


@posix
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


@posix
def test_links_and_permissions_are_kept(tmp_path):
    real, link, plain = tmp_path / "real", tmp_path / "link", tmp_path / "plain"
    link.symlink_to(real)
    write_whole(link, "é")
    plain.write_text("")
    assert real.stat().st_mode == plain.stat().st_mode
    real.chmod(0o640)
    write_whole(link, b"again")
    assert link.is_symlink() and real.read_bytes() == b"again"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


@posix
def test_a_read_only_file_is_refused_just_when_a_plain_write_is(tmp_path):
    file = write(tmp_path, {"a": b"old"}) / "a"
    file.chmod(0o444)
    if os.access(file, os.W_OK):  # As it is for root.
        write_whole(file, b"new")
        assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"new", 0o444)
    else:
        with pytest.raises(gl.Error, match="Permission denied"):
            write_whole(file, b"new")
        assert contents(tmp_path) == {"a": b"old"}


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        check_writable(pipe)
        write_whole(pipe, b"through")
        assert reader.read() == b"through" and pipe.is_fifo()


@pytest.mark.parametrize("name", ["folder", "missing/a", "folder/file/a"])
def test_a_place_that_cannot_be_written_is_named(tmp_path, name):
    write(tmp_path, {"folder/file": b""})
    with pytest.raises(OSError, match="Cannot write") as caught:
        write_whole(tmp_path / name, b"")
    assert isinstance(caught.value, gl.Error) and contents(tmp_path) == {"folder/file": b""}


def test_nothing_else_writes_a_file():
    package = Path(gl.__file__).parent
    # The driver is put together in a scratch folder, which is then renamed.
    exempt = {"files.py", "lavapipe_fetch.py"}
    writers = {"write_text", "write_bytes", "copy2", "copyfile", "dump", "tofile", "save_file"}
    calls = [
        f"{path.name}:{node.lineno}"
        for path in package.rglob("*.py")
        if path.name not in exempt
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr in writers
    ]
    assert not calls, "Use gpulab.files.write_whole."
