"""The widget that hands traces to the JavaScript in page/, which draws them."""

import secrets
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from gpulab.display.scripts import joined
from gpulab.display.still import Still
from gpulab.files import read_text

_PAGE = Path(__file__).with_name("page")
_START = {"workgroup": 0, "who": "workgroup", "number": 0, "by": "access", "event": -1}


class TraceViewer(Still, anywidget.AnyWidget):
    """Shows the first of its `traces`. If `folded`, it waits for a button that has its `token`."""

    _esm = joined(_PAGE)
    _css = read_text(_PAGE / "viewer.css")

    traces: Any = traitlets.List().tag(sync=True)
    position: Any = traitlets.Dict().tag(sync=True)
    folded = traitlets.Bool().tag(sync=True)
    token = traitlets.Unicode().tag(sync=True)

    def __init__(self, traces: list[dict[str, Any]], folded: bool = False) -> None:
        super().__init__(traces=traces, folded=folded, position=_START, token=secrets.token_hex(8))
