"""Writing a file whole. tests/ci/test_interrupted_writes.py kills each command that does so."""

import ast
import os
import stat
from pathlib import Path

import pytest
from classroom import write

import gpulab as gl
from gpulab.files import check_writable, write_whole

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits, links and permissions")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@posix
def test_a_write_that_fails_halfway_leaves_the_earlier_file(tmp_path):
    import resource

    file, limits = write(tmp_path, {"a": b"old"}) / "a", resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(gl.Error, match="File too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
            write_whole(file, bytes(1000))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == {"a": b"old"}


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
