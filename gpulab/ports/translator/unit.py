"""The file being written: its dialect, its names, and the helpers that it has needed so far."""

import re
from collections.abc import Callable, Sequence
from string import Template
from typing import Any

from gpulab.ports.translator.code import Code, Line, called, lines_of
from gpulab.ports.translator.comments import Comments
from gpulab.ports.translator.dialect import Dialect
from gpulab.ports.translator.naming import Naming
from gpulab.ports.translator.types import Types
from gpulab.ports.translator.usage import Usage


class Unit:
    """Most helpers are written in WGSL, once for all dialects, and translated like any function.

    `write_function` does that, given the unit, the WGSL, the C name and whether it `is_guarded`.
    """

    def __init__(
        self,
        dialect: Dialect,
        usage: Usage,
        comments: Comments,
        write_function: Callable[["Unit", str, str, bool], list[Line]],
    ) -> None:
        self.dialect, self.naming = dialect, Naming(usage, dialect)
        self.helpers: list[Line] = []
        self.types = Types(dialect, usage, self.naming, comments, self.helpers)
        # Set while writing a helper whose own WGSL rules out what C leaves undefined.
        self.is_guarded = False
        self._write_function = write_function
        self._names: dict[str, str] = {}
        self._overloaded: dict[str, str] = {}

    def call_wgsl(
        self, name: str, wgsl: str, result: Any, arguments: Sequence[Code], is_guarded: bool = False
    ) -> Code:
        """A call of the helper that `wgsl` defines."""
        if wgsl not in self._names:
            self._names[wgsl] = spelled = self._name(name, [each.type for each in arguments])
            self.helpers += [*self._write_function(self, wgsl, spelled, is_guarded), Line("")]
        return called(self._names[wgsl], result, arguments)

    def call_formula(self, name: str, formula: str, result: Any, arguments: Sequence[Code]) -> Code:
        """A call of a helper that returns one WGSL expression, in `a`, `b` and so on."""
        parameters = ", ".join(
            f"{p}: {x.type}" for p, x in zip("abcdefgh", arguments, strict=False)
        )
        wgsl = f"fn helper({parameters}) -> {result} {{ return {formula}; }}"
        return self.call_wgsl(name, wgsl, result, arguments)

    def c_helper(self, name: str, text: str, types: Sequence[Any], **words: str) -> str:
        """The name of a helper that is written in C, where `$name` stands for it."""
        text = Template(text).safe_substitute(words, function=self.dialect.function)
        if text not in self._names:
            self._names[text] = spelled = self._name(name, types)
            self.helpers += [*lines_of(text.replace("$name", spelled)), Line("")]
        return self._names[text]

    def type_helper(self, name: str, write: Callable[[str], list[Line]]) -> str:
        """The name of a helper that must follow the module's types. `write` is given that name."""
        if name not in self._names:
            self._names[name] = self.naming.fresh(name)
            lines = write(self._names[name])
            self.types.definitions += [*lines, Line("")]
        return self._names[name]

    def _name(self, name: str, types: Sequence[Any]) -> str:
        if name.startswith("operator"):
            return name
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
        if not self.dialect.has_overloads:
            suffixes = dict.fromkeys(self.types.name(type) for type in types)
            return self.naming.fresh("_".join([name, *suffixes]))
        if name not in self._overloaded:
            self._overloaded[name] = self.naming.fresh(name)
        return self._overloaded[name]
