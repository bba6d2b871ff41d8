"""What each name is called in C: the same, with a `_` added where C would misread it."""

import functools
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable

from gpulab.ports.translator.dialect import Dialect
from gpulab.ports.translator.usage import Usage
from gpulab.wgsl import syntax as s
from gpulab.wgsl.builtins import FUNCTIONS
from gpulab.wgsl.template import shipped


class Naming:
    """The C names of one module's declarations, and fresh ones for whatever we add."""

    def __init__(self, usage: Usage, dialect: Dialect) -> None:
        self._usage, self._dialect = usage, dialect
        declared = [n for n in usage.nodes if isinstance(n, s.Declared)]
        self._uses = Counter(node.name for node in declared)
        self._taken = set(self._uses)
        self._renamed: dict[str, str] = {}
        self._clashing = {node for function in usage.functions for node in self._hiding(function)}

    def of(self, node: s.Declared) -> str:
        """The C name of a function, a struct, a variable or a constant."""
        if node in self._clashing:
            return self._rename(node.name, key=str(id(node)))
        is_outside = self._usage.names.is_global(node) and getattr(node, "keyword", "") != "var"
        # A constant becomes a macro, which would replace a member or a local of the same name.
        is_captor = isinstance(node, s.Declaration) and self._uses[node.name] > 1
        if is_outside and (is_captor or _reserved("outside").fullmatch(node.name)):
            return self._rename(node.name, key=str(id(node)))
        return self.member(node.name)

    def member(self, name: str) -> str:
        """The C name of a struct's member."""
        return self._rename(name, key=name) if self._is_reserved(name) else name

    def fresh(self, wanted: str) -> str:
        """A name like `wanted` that nothing else has."""
        if self._is_reserved(f"{wanted}0"):  # A whole family is, such as M_PI_2 and M_PI_4.
            wanted = f"my_{wanted}"
        name, number = wanted, 1
        while name in self._taken or self._is_reserved(name):
            number += 1
            name = f"{wanted}{number}"
        self._taken.add(name)
        return name

    def release(self, names: Iterable[str]) -> None:
        """Let `fresh` give these out again."""
        self._taken.difference_update(names)

    def of_kernel(self, entry: s.Function, wanted: str) -> str:
        """C keeps `main` for the host, so such a kernel takes the name of its file or exercise."""
        if entry.name != "main":
            return self.of(entry)
        name = re.sub(r"\W+", "_", _ascii(wanted)).strip("_")
        is_free = name not in self._taken and not _reserved("outside").fullmatch(name)
        if not name[:1].isalpha():
            return self.fresh(f"kernel_{name}")
        return self.fresh(name if is_free and not self._is_reserved(name) else f"{name}_kernel")

    def _rename(self, name: str, key: str) -> str:
        if key not in self._renamed:
            self._renamed[key] = self.fresh(_ascii(name).lstrip("_") + "_")
        return self._renamed[key]

    def _is_reserved(self, name: str) -> bool:
        is_keyword = name in _words(self._dialect.keywords) or _reserved("always").fullmatch(name)
        return bool(is_keyword) or not name.isascii()

    def _hiding(self, function: s.Function) -> set[s.Declaration]:
        """The locals that would hide, in C, something that WGSL can still see."""
        usage, hiding = self._usage, set()
        passed = {variable.name for variable in usage.variables[function]}
        for node in s.walk(function):
            if isinstance(node, s.Declaration):
                # In C a name is in scope in its own initial value, and types are written out.
                mentioned = {n.name for n in s.walk(node) if isinstance(n, s.Name)}
                if node.name in mentioned | passed | usage.struct_names:
                    hiding.add(node)
            elif isinstance(node, s.Loop) and (
                node.keyword == "loop" or usage.may_need_statements(node.continuing)
            ):
                hiding |= self._hiding_from_ending(node)
        return hiding

    def _hiding_from_ending(self, loop: s.Loop) -> set[s.Declaration]:
        """A loop's `continuing` is repeated at each `continue`, where other names are in scope."""
        parts = [n for part in (loop.continuing, loop.break_if) if part for n in s.walk(part)]
        used = [node for node in parts if isinstance(node, s.Name)]
        meant = self._usage.names.declarations
        return {
            node
            for node in s.walk(loop.body)
            if isinstance(node, s.Declaration)
            and any(name.name == node.name and meant.get(name) is not node for name in used)
        }


def _ascii(name: str) -> str:
    """Not every compiler takes letters such as é."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return "".join(c if c.isascii() else f"u{ord(c):04x}" for c in letters)


@functools.cache
def _words(text: str) -> frozenset[str]:
    # A local that hides a function of C's, such as `min`, hides WGSL's too, so it does no harm.
    return frozenset(text.split()) - FUNCTIONS


@functools.cache
def _reserved(where: str) -> re.Pattern[str]:
    return re.compile("|".join(tomllib.loads(shipped("ports/reserved.toml"))[where].split()))
