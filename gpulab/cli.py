"""The `gpulab` command.

Each subcommand is a module with `add_arguments(parser)` and `run(args)`, which returns the exit
status. One that sets a default for `args.rest` is given the arguments it did not declare there.
"""

import argparse
import importlib
import importlib.metadata
import io
import sys

from gpulab.errors import Error

COMMANDS = {
    "lab": ("gpulab.commands.lab", "Open JupyterLab on your own copy of the lessons."),
    "doctor": ("gpulab.commands.doctor", "List the adapters, test one, and explain any problem."),
    "bench": ("gpulab.commands.bench", "Run benchmarks, beside the peers that are installed."),
    "release": ("gpulab.commands.release", "Write a students' copy of the course."),
    "grade": ("gpulab.commands.grade", "Grade a folder of submissions."),
}


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv`, or on the command line, and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or an old locale, cannot encode every name and symbol.
        sys.stdout.reconfigure(errors="backslashreplace")
    name = _overview().parse_args(argv[:1] or ["--help"]).command
    module, summary = COMMANDS[name]
    try:
        command = importlib.import_module(module)
        parser = argparse.ArgumentParser(f"gpulab {name}", description=summary)
        command.add_arguments(parser)
        args, rest = parser.parse_known_args(argv[1:])
        if "rest" in args:
            args.rest = rest
        elif rest:
            parser.error(f"unrecognized arguments: {' '.join(rest)}")
        return command.run(args)
    except Error as error:
        print(f"gpulab {name}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _overview() -> argparse.ArgumentParser:
    """A parser for the first argument alone, so that only the chosen command's module is loaded."""
    parser = argparse.ArgumentParser(
        "gpulab", description="A GPU kernel lab.", epilog="`gpulab COMMAND --help` says more."
    )
    installed = next(iter(importlib.metadata.distributions(name="gpulab")), None)
    version = installed.version if installed else "(not installed)"
    parser.add_argument("--version", action="version", version=f"gpulab {version}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
