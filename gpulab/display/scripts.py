"""JavaScript modules, joined into the one that anywidget loads, with no build step."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

from gpulab.files import read_text

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";', re.MULTILINE)


def joined(folder: Path, entry: str | None = None) -> str:
    """The folder's modules, or those that `entry` needs, as one: each after those that it imports.

    They share one scope, so their top-level names must differ, and an import cannot rename.
    """
    texts = {file.name: read_text(file) for file in sorted(folder.glob("*.js"))}
    imports: dict[str, list[str]] = {}
    for name in (wanted := [entry] if entry else list(texts)):
        if name not in imports:
            imports[name] = _IMPORT.findall(texts[name])
            wanted += imports[name]
    order = TopologicalSorter(imports)
    return "\n".join(_IMPORT.sub("", texts[name]) for name in order.static_order())
