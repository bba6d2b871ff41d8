"""`gpulab release`: write a students' copy of the course, with an instructor's own exercises."""

import argparse
from pathlib import Path

from gpulab.course.grading import assignment
from gpulab.course.release import release


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("folder", metavar="DIR", type=Path, help="where to write the copy")
    assignment.add_arguments(parser)
    parser.add_argument(
        "--no-solutions",
        action="store_true",
        help="take out the button that reveals a solution (the built-in ones are still public)",
    )


def run(args: argparse.Namespace) -> int:
    """Write the copy, or nothing at all if there is any problem with it."""
    work = assignment.choose(args.lessons, args.exercises)
    notebooks = release(work, args.folder, reveal=not args.no_solutions)
    print(f"Wrote {', '.join(notebooks)} to {args.folder}")
    print(f"Exercises to grade: {len(work.exercises)}")
    return 0
