"""Run this after changing an exercise's task or starter: it brings the lessons' cells in line."""

import nbformat

from gpulab import course
from gpulab.course.cells import exercise_cells
from gpulab.paths import NOTEBOOKS


def refreshed(notebook):
    """The notebook with each exercise's cell as its starter, and its task in the cell above."""
    cells = [cell for cell in notebook.cells if not cell.id.startswith("task-")]
    for found in reversed(exercise_cells({"cells": cells})):
        exercise = course.find(found.name)
        task = nbformat.v4.new_markdown_cell(exercise.task_cell, id=f"task-{exercise.name}")
        starter = nbformat.from_dict(cells[found.position] | {"source": exercise.cell})
        cells[found.position : found.position + 1] = [task, starter]
    return nbformat.from_dict(notebook | {"cells": cells})


if __name__ == "__main__":
    for path in sorted(NOTEBOOKS.glob("*.ipynb")):
        nbformat.write(refreshed(nbformat.read(path, 4)), path)
