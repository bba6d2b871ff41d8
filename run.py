"""Run gpulab from a checkout, installing it into .venv on first use.

python run.py               open the lab
python run.py test [ARGS]   run the tests and the notebooks; ARGS go to pytest
python run.py COMMAND ...   any gpulab command, such as doctor
"""

from __future__ import annotations  # So that an old Python gets as far as being told so.

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import IO, NoReturn

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
STAMP = VENV / "gpulab.installed"
LOCK = VENV / "gpulab.lock"
OLDEST_PYTHON = (3, 11)

PYTEST = [
    *("-m", "pytest", "--nbval-lax", "--nbval-current-env"),
    *("-n", "2", "--dist", "loadscope"),  # loadscope keeps a notebook's cells on one worker.
    "--ignore=notebooks/14_gpt2.ipynb",  # These two download a model.
    "--ignore=notebooks/21_chat_model.ipynb",
]


def main(args: list[str]) -> NoReturn:
    """Install if need be, then become the command."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"gpulab needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    try:
        ensure_installed()
    except OSError as error:
        sys.exit(f"Cannot install into {VENV}: {error}\nCopy gpulab to a folder you can write to.")
    except subprocess.CalledProcessError:
        sys.exit(
            "Installing failed; the cause is above. The first start needs the network, and on "
            "Debian and Ubuntu the package python3-venv. Run this again to retry."
        )
    os.environ["PATH"] = os.pathsep.join([str(PYTHON.parent), os.environ.get("PATH", os.defpath)])
    if args[:1] == ["test"]:
        os.chdir(ROOT)
    become([str(PYTHON), *python_arguments(args)])


def python_arguments(args: list[str]) -> list[str]:
    """What to hand the environment's Python for this script's arguments."""
    if args[:1] == ["test"]:
        return [*PYTEST, *args[1:]]
    if not args or (args[0].startswith("-") and args[0] not in ("-h", "--help", "--version")):
        args = ["lab", *args]
    return ["-P", "-m", "gpulab", *args]  # -P: a stray random.py here must not be imported.


def ensure_installed() -> None:
    """Bring .venv up to date, one process at a time. Only a finished install leaves a stamp."""
    if is_installed():
        return
    VENV.mkdir(exist_ok=True)
    with LOCK.open("w") as lock:
        wait_for(lock)
        if is_installed():
            return
        print(f"Installing gpulab into {VENV}. This takes a minute or two.", file=sys.stderr)
        # An environment that uv made has no pip, and one whose Python was removed cannot start.
        if not (succeeds("-m", "pip", "--version") or succeeds("-m", "ensurepip")):
            for programs_or_packages in filter(Path.is_dir, list(VENV.iterdir())):
                shutil.rmtree(programs_or_packages, ignore_errors=True)
            subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=True)
        install = [str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", ".[test]"]
        subprocess.run([*install, "--disable-pip-version-check"], cwd=ROOT, check=True)
        STAMP.write_text(fingerprint())


def is_installed() -> bool:
    """Whether .venv was made for this checkout as it is now."""
    return PYTHON.exists() and STAMP.exists() and STAMP.read_text() == fingerprint()


def fingerprint() -> str:
    """A hash of all that an editable install copies or records, the checkout's place included."""
    copied = [ROOT / "pyproject.toml", *sorted((ROOT / "labextension").rglob("*.js*"))]
    return hashlib.sha256(bytes(ROOT) + b"".join(path.read_bytes() for path in copied)).hexdigest()


def succeeds(*args: str) -> bool:
    """Whether the environment's Python exists and runs these arguments without an error."""
    try:
        return subprocess.run([str(PYTHON), *args], capture_output=True).returncode == 0
    except OSError:
        return False


def wait_for(lock: IO[str]) -> None:
    """Lock a file. The system unlocks it when it is closed, even if this process is killed."""
    if sys.platform == "win32":
        import msvcrt

        while True:
            try:
                return msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
            except PermissionError:
                time.sleep(1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX)


def become(command: list[str]) -> NoReturn:
    """Hand the terminal, Ctrl-C and the exit status to another program."""
    if sys.platform == "win32":  # There, exec returns to the prompt without waiting.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run this again to carry on.")
