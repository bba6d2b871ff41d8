"""The names that users' programs and notebooks rely on, each with its parameters.

`python tests/support/promised.py` adds the new ones to released/interface.txt.
"""

import ast
import inspect
import json
import pkgutil
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LIST = ROOT / "tests" / "released" / "interface.txt"

PACKAGES = [
    "gpulab",
    *(f"gpulab.{name}" for name in ("browser", "checker", "course", "lab", "nn", "ports")),
]
# What the tools return. Users call their methods without ever importing them.
RESULTS = [
    "gpulab.browser.benching:Bench",
    "gpulab.estimator:Advice",
    "gpulab.estimator:Estimate",
    "gpulab.lab.explore:Explorer",
    "gpulab.lab.explore:View",
    "gpulab.perf.profile:Profile",
    "gpulab.perf.roofline:Roofline",
    "gpulab.perf.sweep:Row",
    "gpulab.perf.sweep:Sweep",
    "gpulab.perf.timing:Timing",
]


def released():
    """Each name in the list, with its parameters as `parameters` writes them."""
    lines = LIST.read_text("utf-8").splitlines()
    return {name: rest for name, _, rest in (line.partition(" ") for line in lines)}


def offered():
    """The same for what the packages export, and what the lessons and the manual import."""
    exported = [f"{p}:{name}" for p in PACKAGES for name in pkgutil.resolve_name(p).__all__]
    names = {*exported, *imported_by_examples()}
    for name in [*names, *RESULTS]:
        names |= {f"{name}.{member}" for member in members(pkgutil.resolve_name(name))}
    return {name: parameters(pkgutil.resolve_name(name)) for name in sorted(names)}


def imported_by_examples():
    texts = [page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md")]
    texts += ["\n".join(code_cells(lesson)) for lesson in (ROOT / "notebooks").glob("*.ipynb")]
    for text in texts:
        for statement in re.findall(r"(?m)^from gpulab\.\S+ import (?:\([^)]*\)|.*)", text):
            (node,) = ast.parse(statement).body
            for alias in node.names:
                try:
                    module = pkgutil.resolve_name(f"{node.module}.{alias.name}:").__name__
                except ImportError:
                    yield f"{node.module}:{alias.name}"
                else:
                    used = re.findall(rf"\b{alias.asname or alias.name}\.(\w+)", text)
                    yield from (f"{module}:{name}" for name in used)


def code_cells(notebook):
    cells = json.loads(notebook.read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def members(value):
    """A class's public methods and properties, apart from those of other libraries."""
    ours = [base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("gpulab")]
    return {
        name
        for base in ours
        for name, member in vars(base).items()
        if not name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property))
    }


def parameters(value):
    """Such as "(x, axis=-1)", or "" for what is not called. Only plain defaults are spelt out."""
    try:
        signature = inspect.signature(value)
    except (TypeError, ValueError):
        return ""
    bare = [p.replace(annotation=p.empty, default=plain(p)) for p in signature.parameters.values()]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def plain(parameter):
    default = parameter.default
    is_plain = default is parameter.empty or isinstance(default, int | float | str | tuple | None)
    return default if is_plain else ...


if __name__ == "__main__":
    lines = [f"{name} {rest}".rstrip() for name, rest in sorted((offered() | released()).items())]
    LIST.write_text("\n".join(lines) + "\n", "utf-8")
