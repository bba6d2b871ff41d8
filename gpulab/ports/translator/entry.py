"""The kernel function: its parameters, the thread's ids, and the module's own variables."""

import math
from typing import Any, NamedTuple

from gpulab.ports.translator import places, values
from gpulab.ports.translator.code import INDENT, Code, Line, indented, lines_of
from gpulab.ports.translator.filling import Filling, builtin_of
from gpulab.ports.translator.statements import Writer
from gpulab.ports.translator.subgroups import WARP, Divergence, Team
from gpulab.rounding import ceil_div
from gpulab.wgsl import syntax as s
from gpulab.wgsl.builtins import SUBGROUP_FUNCTIONS, WAITING_FUNCTIONS
from gpulab.wgsl.layout import StructType, dtypes_in

SUBGROUP_NOTE = "// Stands in for subgroups."
_INDEX = "local_invocation_index"


class Parameter(NamedTuple):
    """One parameter of the kernel function, which is made from the WGSL variable `variable`.

    `kind` is "buffer" for a pointer, "uniform" for a value, or "length" for a buffer's count.
    """

    name: str
    kind: str
    variable: str
    space: str
    type: Any


class Entry:
    """Writes the entry point. Making one tells `writer` what the other functions are passed."""

    def __init__(self, writer: Writer, size: tuple[int, int, int]) -> None:
        self._writer, self._size, self._threads = writer, size, math.prod(size)
        self._unit, self._dialect, self._node = writer.unit, writer.unit.dialect, writer.usage.entry
        self._variables = writer.usage.variables[self._node]
        self._ids: dict[str, Code] = {}  # The built-in values that have a name so far.
        self._id_parameters: list[Line] = []
        self.parameters: list[Parameter] = []
        for buffer in writer.usage.measured[self._node]:
            writer.lengths[buffer] = writer.naming.fresh(f"{writer.naming.of(buffer)}_length")
        if self._node in writer.usage.with_subgroups:
            self._plan_subgroups()

    def write(self, name: str) -> list[Line]:
        writer, node = self._writer, self._node
        writer.enter(node)
        above = writer.comments.above(node.line)
        bindings = self._bindings()
        ids = [line for parameter in node.parameters for line in self._input(parameter)]
        variables = self._own_variables()
        notes = writer.comments.within(
            node.line, node.body.line - (node.body.end == node.body.line)
        )
        ending = self._closing_barrier()
        body = writer.statements(node.body)
        clearing = self._clearing()
        paragraphs = [part for part in (variables, ids, clearing, [*notes, *body], ending) if part]
        inside = [line for part in paragraphs for line in [Line(""), *part]][1:]
        x, y, z = self._size
        heading = self._dialect.kernel.format(name=name, x=x, y=y, z=z, threads=self._threads)
        parameters = _with_commas([*bindings, *self._id_parameters])
        launch = " x ".join(map(str, self._size)).removesuffix(" x 1").removesuffix(" x 1")
        return [
            *above,
            Line(f"// Launch it with {launch} threads in each {self._dialect.inputs['group']}."),
            *lines_of(f"{heading}(", node.line),
            *indented(parameters),
            Line(") {", node.line),
            *indented(inside),
            Line("}", node.body.end),
        ]

    def _plan_subgroups(self) -> None:
        writer, usage = self._writer, self._writer.usage
        divergent = Divergence(usage, self._size).divergent
        if "scratch" in self._dialect.subgroups:
            writer.scratch = writer.naming.fresh(self._dialect.subgroups["scratch"])
        for call in usage.nodes:
            if not (isinstance(call, s.Call) and usage.builtin(call) in SUBGROUP_FUNCTIONS):
                continue
            if writer.scratch and call in divergent:
                raise s.Refusal(
                    f"it has no subgroups, so `{call.callee.name}` needs a barrier, and the "
                    f"{divergent[call][0]} before it may keep some threads away; let every thread "
                    "of the workgroup make the call, with a neutral value if it has none",
                    call.line,
                )
            is_whole = call not in divergent and self._threads % WARP == 0
            writer.teams[call] = Team(is_whole, writer.scratch)

    def _bindings(self) -> list[Line]:
        writer, lines = self._writer, []

        def add(declaration: str, name: str, kind: str, variable: s.Declaration) -> list[Line]:
            binding = self._dialect.binding.format(len(self.parameters))
            self.parameters.append(
                Parameter(name, kind, variable.name, variable.space, writer.tree.types[variable])
            )
            return [Line(declaration + binding, variable.line)]

        for variable in (v for v in self._variables if v.space in ("storage", "uniform")):
            kind = "buffer" if writer.is_passed_by_pointer(variable) else "uniform"
            line = add(writer.parameter_for(variable), writer.naming.of(variable), kind, variable)
            lines += [each for each in writer.comments.around(line, variable) if each.text]
        for buffer in writer.usage.measured[self._node]:
            name, unsigned = writer.lengths[buffer], self._unit.types.name(values.U32)
            lines += add(
                self._dialect.uniform.format(T=unsigned, name=name), name, "length", buffer
            )
        return lines

    def _input(self, parameter: s.Declaration) -> list[Line]:
        """The lines that give a parameter of the entry point its built-in value."""
        writer, type = self._writer, self._writer.tree.types[parameter]
        name = writer.naming.of(parameter)
        if builtin_of(parameter) == "global_invocation_id" and (uses := self._axes(parameter)):
            return self._global_ids(parameter, uses)
        if isinstance(type, StructType):
            members = writer.names.module[type.name].members  # type: ignore[union-attr]
            parts = [
                self._builtin(builtin_of(m), type.member_types[m.name], m.line) for m in members
            ]
            value = values.construct(self._unit, type, parts)
        else:
            builtin = builtin_of(parameter)
            value = self._builtin(builtin, type, parameter.line, name)
            self._ids[builtin] = Code(name, type)
            writer.bounds[parameter] = self._bounds(builtin)
        if value.text == name:
            return []
        return lines_of(f"const {writer.declarator(parameter)} = {value};", parameter.line)

    def _axes(self, parameter: s.Declaration) -> dict[str, list[s.Node]]:
        """Each `id.x`, by its letter, if the dialect counts by axis and `id` has no other use."""
        meant, nodes = self._writer.names.declarations, list(s.walk(self._node))
        names = {n for n in nodes if isinstance(n, s.Name) and meant.get(n) is parameter}
        members = [n for n in nodes if isinstance(n, s.Member) and n.base in names]
        uses: dict[str, list[s.Node]] = {
            axis: [*found] for axis in "xyz" if (found := [n for n in members if n.name == axis])
        }
        is_all = sum(map(len, uses.values())) == len(names)
        return uses if is_all and "global_axis" in self._dialect.inputs else {}

    def _global_ids(self, parameter: s.Declaration, uses: dict[str, list[s.Node]]) -> list[Line]:
        """`let i = id.x` takes the formula itself. Otherwise the axis gets a name."""
        writer, lines = self._writer, []
        initial = {n.value for n in s.walk(self._node) if isinstance(n, s.Declaration)}
        for axis, nodes in uses.items():
            text = self._dialect.inputs["global_axis"].format(axis=axis, n="xyz".index(axis))
            if nodes[1:] or nodes[0] not in initial:
                name = writer.naming.of(parameter)
                name = name if len(uses) == 1 else writer.naming.fresh(f"{name}_{axis}")
                unsigned = self._unit.types.name(values.U32)
                lines.append(Line(f"const {unsigned} {name} = {text};", parameter.line))
                text = name
            writer.thread_ids |= dict.fromkeys(nodes, Code(text, values.U32))
        return lines

    def _builtin(self, builtin: str, type: Any, origin: int, name: str = "") -> Code:
        if builtin in self._ids:
            return self._ids[builtin]
        if (pattern := self._dialect.inputs.get(builtin)) is None:
            raise s.Refusal(f"it has nothing for @builtin({builtin})", origin)
        if pattern.startswith("[["):  # As in WGSL, the value arrives as a parameter.
            name = name or self._writer.naming.fresh(builtin)
            self._id_parameters.append(
                Line(f"{self._unit.types.name(type)} {name} {pattern}", origin)
            )
            self._ids[builtin] = Code(name, type)
            return self._ids[builtin]
        x, y, z = (self._dialect.inputs[axis] for axis in "xyz")
        width, height, depth = self._size
        terms = [x, *[f"{width} * {y}"] * (height > 1), *[f"{width * height} * {z}"] * (depth > 1)]
        index = " + ".join(terms)
        words = {"index": index, "grouped": f"({index})" if terms[1:] else index}
        text = pattern.format(**words, warps=ceil_div(self._threads, WARP))
        return Code(text.replace("\t", INDENT), type)

    def _bounds(self, builtin: str) -> tuple[int, int] | None:
        return {
            _INDEX: (0, self._threads - 1),
            "local_invocation_id": (0, max(self._size) - 1),
            "subgroup_id": (0, self._threads - 1),
            "subgroup_invocation_id": (0, 127),
            "subgroup_size": (4, 128),
            "num_subgroups": (1, self._threads),
        }.get(builtin)

    def _own_variables(self) -> list[Line]:
        writer, lines = self._writer, []
        for variable in self._variables:
            if variable.space == "workgroup":
                text = f"{self._dialect.shared} {writer.declarator(variable)};"
            elif variable.space == "private":
                text = f"{writer.declaration(variable)};"
            else:
                continue
            declared = [*writer.taken(variable.line), Line(text, variable.line)]
            lines += [line for line in writer.comments.around(declared, variable) if line.text]
        if writer.scratch:
            scratch = f"{self._unit.types.name(values.U32)} {writer.scratch}[{self._threads}]"
            lines.append(Line(f"{self._dialect.shared} {scratch};  {SUBGROUP_NOTE}"))
        return lines

    def _closing_barrier(self) -> list[Line]:
        """Where a `return` may skip a barrier, PoCL takes one thread's last `if` for everyone's."""
        writer, statements = self._writer, self._node.body.statements
        if "closing" not in self._dialect.barriers:
            return []
        barriers = frozenset(WAITING_FUNCTIONS | SUBGROUP_FUNCTIONS)
        last = max(
            (n for n, x in enumerate(statements) if writer.usage.waits(x, barriers)), default=-1
        )
        early, late = (
            [n for x in part for n in s.walk(x) if isinstance(n, s.Jump) and n.keyword == "return"]
            for part in (statements[: last + 1], statements[last + 1 :])
        )
        if not early:
            return []
        label = writer.naming.fresh("finish")
        writer.gotos |= dict.fromkeys(late, label)
        return [*[Line(f"{label}:")] * bool(late), *lines_of(self._dialect.barriers["closing"])]

    def _clearing(self) -> list[Line]:
        writer, types = self._writer, self._unit.types
        kernel = writer.usage, writer.constants.overrides, self._size
        shared = [
            variable
            for variable in self._variables
            if variable.space == "workgroup"
            and not Filling(*kernel, variable, writer.reached).comes_first()
        ]
        if not shared:
            return []
        first, i = self._builtin(_INDEX, values.U32, 0), writer.naming.fresh("word")
        unsigned = types.name(values.U32)
        lines = [
            "// WGSL zeroes workgroup memory. A kernel that writes before it reads can skip this."
        ]
        if not first.is_simple:
            start, first = first, Code(writer.naming.fresh("rank"), values.U32)
            lines.append(f"const {unsigned} {first} = {start};")
        for variable in shared:
            place = writer.variable(variable)
            has_words = all(dtype.itemsize == 4 for dtype in dtypes_in(place.type))
            word, count = (
                (unsigned, f"sizeof({place}) / 4") if has_words else ("char", f"sizeof({place})")
            )
            memory = f"({types.qualifier('workgroup')}{word}*){places.address(self._unit, place)}"
            lines += [
                f"for ({unsigned} {i} = {first}; {i} < {count}; {i} += {self._threads})",
                f"{INDENT}({memory})[{i}] = 0;",
            ]
        return [*map(Line, lines), Line(f"{self._dialect.barriers['workgroup']};")]


def _with_commas(lines: list[Line]) -> list[Line]:
    """A list of parameters, of which some lines are comments and some end in one."""
    last = max((n for n, line in enumerate(lines) if not line.text.startswith("//")), default=0)
    listed = []
    for n, line in enumerate(lines):
        code, mark, comment = line.text.partition("  //")
        comma = "," if n < last and not code.startswith("//") else ""
        listed.append(Line(code + comma + mark + comment, line.origin))
    return listed
