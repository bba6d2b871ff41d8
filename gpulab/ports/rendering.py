"""Renders a template in one dialect, and traces compiler errors back to the template's lines."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gpulab.errors import ShaderError
from gpulab.ports.translator import translate
from gpulab.wgsl import template
from gpulab.wgsl.template import Source

# The words that a registered template can use, by dialect.
DIALECTS: dict[str, dict[str, Any]] = {
    dialect: {word: spelling for word, spelling in table.items() if word != "translation"}
    for dialect, table in tomllib.loads(template.shipped("ports/dialects.toml")).items()
}

# In a WGSL template, # starts a statement. In C it belongs to the preprocessor, so these templates
# write {% if %}, and # passes through the renderer as a character that Unicode leaves unused.
_HIDDEN_HASH = "\ufdd0"
# NVRTC writes `file.cu(12): error`. OpenCL compilers write `file:12:5:`, before or after `error`.
_ERROR_PLACE = re.compile(r"\S*(?:\.cu\((\d+)\)|(?<!\.h):(\d+):\d+): ?")


@dataclass(frozen=True)
class KernelSource:
    """A kernel's source in one dialect, ready to compile."""

    name: str
    source: Source

    @property
    def text(self) -> str:
        """What the compiler is given."""
        return self.source.text

    def compile_error(self, log: str) -> ShaderError:
        """The error to raise for a compiler's log. It shows the first line that the log blames."""
        for entry in log.splitlines():
            place = _ERROR_PLACE.search(entry)
            if place and "error:" in entry:
                origin = self.source.origin(int(place[1] or place[2]))
                complaint = entry.replace(place[0], "").partition("error:")[2].strip()
                error = template.error_at(origin, f"{self.name} does not compile: {complaint}")
                if not self.source.is_hidden:
                    error.add_note(f"\nThe compiler's log, with its own line numbers:\n{log}")
                return error
        return ShaderError(f"{self.name} does not compile:\n{log}")


def translated(name: str, wgsl: str, dialect: str, values: Mapping[str, Any]) -> KernelSource:
    """Fills a WGSL template with `values`, and translates it. That takes no device."""
    source = template.render(wgsl, values)
    return KernelSource(name, source if dialect == "wgsl" else translate(source, dialect).source)


def render(name: str, text: str, dialect: str, values: Mapping[str, Any]) -> KernelSource:
    """Fills the template `text` with `values`, and with the dialect's part of dialects.toml."""
    try:
        filled = template.render(text.replace("#", _HIDDEN_HASH), {**DIALECTS[dialect], **values})
    except ShaderError as error:
        raise ShaderError(str(error).replace(_HIDDEN_HASH, "#"), error.line) from None

    lines, places = [], []
    for number, line in enumerate(filled.text.split("\n")[:-1], 1):
        # Drop the empty lines that {% ... %} statements leave behind.
        if line.strip() or "{%" not in filled.origin(number).text:
            lines.append(line.replace(_HIDDEN_HASH, "#") + "\n")
            places.append(filled.places[number - 1])
    return KernelSource(name, Source("".join(lines), text, tuple(places)))
