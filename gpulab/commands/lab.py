"""`gpulab lab`: open JupyterLab on a working copy of the lessons."""

import argparse
import os
import shlex
from pathlib import Path

from jupyter_core import paths as jupyter_paths
from jupyter_server.serverapp import flags as server_flags
from jupyterlab.labapp import LabApp

from gpulab.course.workspace import JUPYTER_DATA, Workspace
from gpulab.errors import ArgumentError
from gpulab.files import can_write
from gpulab.paths import cache_dir

DEFAULT_FOLDER = "~/gpulab-lessons"
FIRST_LESSON = "00_welcome.ipynb"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's own flags. DIR and Jupyter's flags arrive in `args.rest`."""
    parser.usage = "%(prog)s [DIR] [--copy-only | --restore LESSON] [Jupyter's flags]"
    parser.epilog = (
        f"DIR is {DEFAULT_FOLDER} unless given. Missing lessons are copied there, and no file is "
        "ever overwritten. Other flags, such as --port 9999 or --no-browser, go to Jupyter."
    )
    parser.allow_abbrev = False  # Otherwise a flag for Jupyter might match one of ours.
    parser.set_defaults(rest=[])
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--copy-only", action="store_true", help="copy the lessons, then stop")
    instead.add_argument(
        "--restore",
        metavar="LESSON",
        help="start a lesson afresh, by number or name; save it first, and DIR/backups keeps yours",
    )


def run(args: argparse.Namespace) -> int:
    """Bring the working copy up to date, then serve it until Jupyter is shut down."""
    folder, jupyter_flags = split_arguments(args.rest)
    workspace = Workspace(folder)
    if args.restore is not None:
        name = workspace.find(args.restore)
        backup = workspace.restore(name)
        print(f"Restored {folder / name}.")
        if backup:
            print(
                f"Your version, as you last saved it, is kept as {backup}.\nIf the lesson is open "
                "with unsaved work, save that first under another name (File > Save Notebook As). "
                "Then choose File > Reload Notebook from Disk."
            )
        return 0
    copied = workspace.fill()
    print(f"Your lessons are in {folder}" + (f" ({len(copied)} new files)." if copied else "."))
    if revised := workspace.revised():
        print(
            f"Revised since you got your copy: {', '.join(revised)}. To take a new version and "
            "keep yours as a backup, save it first, then run: "
            f"gpulab lab {shlex.quote(str(folder))} --restore LESSON"
        )
    if not args.copy_only:
        serve(folder, jupyter_flags)
    return 0


def split_arguments(arguments: list[str]) -> tuple[Path, list[str]]:
    """Tell DIR from Jupyter's flags and their values, as in `--port 9999 --no-browser DIR`."""
    switches = {*LabApp.flags, *server_flags}
    folders: list[str] = []
    flags: list[str] = []
    value_is_next = False
    for argument in arguments:
        is_flag = argument.startswith("-")
        (flags if is_flag or value_is_next else folders).append(argument)
        value_is_next = is_flag and "=" not in argument and argument.lstrip("-") not in switches
    if len(folders) > 1:
        raise ArgumentError(f"Expected one folder, not {folders}. Quote a name that has spaces.")
    return Path(os.path.expanduser(folders[0] if folders else DEFAULT_FOLDER)).absolute(), flags


def serve(folder: Path, flags: list[str]) -> None:
    """Run JupyterLab here, with Jupyter's own defaults of localhost and a token."""
    # Extensions in the user's settings may belong to another Python, one without gpulab.
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    # For this server alone, the kernel named python3 is one that knows the lessons' cells.
    search_path = [str(JUPYTER_DATA), os.environ.get("JUPYTER_PATH")]
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, search_path))
    # Where the home folder is read-only, what would be kept there goes beside the lessons.
    for variable, usual_place in [
        ("JUPYTER_CONFIG_DIR", jupyter_paths.jupyter_config_dir()),
        ("JUPYTER_DATA_DIR", jupyter_paths.jupyter_data_dir()),
        ("GPULAB_CACHE_DIR", str(cache_dir())),
    ]:
        if not can_write(Path(usual_place)):
            os.environ.setdefault(variable, str(folder / ".home" / variable.lower()))

    settings: dict[str, object] = {"ServerApp.root_dir": folder}
    if (folder / FIRST_LESSON).exists():  # An instructor's release may leave it out.
        settings["LabApp.default_url"] = f"/lab/tree/{FIRST_LESSON}"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        settings["ServerApp.allow_root"] = True
    given = {flag.lstrip("-").partition("=")[0] for flag in flags}
    ours = [f"--{name}={value}" for name, value in settings.items() if name not in given]
    LabApp.launch_instance([*ours, *flags])
