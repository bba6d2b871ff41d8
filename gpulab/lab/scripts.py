"""JavaScript modules, joined into the one that anywidget loads, with no build step."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

from gpulab.files import read_text

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";', re.MULTILINE)


def joined(folder: Path) -> str:
    """The folder's modules as one, each after those that it imports.

    They share one scope, so their top-level names must differ, and an import cannot rename.
    """
    texts = {file.name: read_text(file) for file in sorted(folder.glob("*.js"))}
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in texts.items()})
    return "\n".join(_IMPORT.sub("", texts[name]) for name in order.static_order())
