"""Submissions to grade, and the instructor's file that the manual shows."""

import csv
import io
import json
import re
import zipfile
from pathlib import Path

from gpulab import course

MANUAL = (Path(__file__).parents[2] / "docs" / "teaching.md").read_text(encoding="utf-8")
HOMEWORK = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]


def answer(name, source=None):
    """An exercise's cell, by default with its solution."""
    return f"%%exercise {name}\n{course.find(name).solution if source is None else source}"


def notebook(*sources):
    """The bytes of a notebook with these code cells."""
    cells = [
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": text.splitlines(True)}
        for text in sources
    ]
    content = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(content, indent=1, ensure_ascii=False).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def forget_own_exercises():
    course.registry._known.cache_clear()
