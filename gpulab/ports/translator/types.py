"""Spelling WGSL's types in C, with the same layout wherever the host can see it."""

from collections.abc import Iterator, Sequence
from typing import Any

from gpulab.ports.translator.code import INDENT, Line, indented, lines_of
from gpulab.ports.translator.comments import Comments
from gpulab.ports.translator.dialect import Dialect
from gpulab.ports.translator.naming import Naming
from gpulab.ports.translator.usage import Usage
from gpulab.rounding import round_up
from gpulab.wgsl import syntax as s
from gpulab.wgsl.expressions import Stage
from gpulab.wgsl.layout import ArrayType, Numeric, StructType, scalars_in
from gpulab.wgsl.scalars import FLOAT16
from gpulab.wgsl.types import UNKNOWN_COUNT, PointerType, concrete


def is_vector(type: Any) -> bool:
    return isinstance(type, Numeric) and len(type.shape) == 1


def is_matrix(type: Any) -> bool:
    return isinstance(type, Numeric) and len(type.shape) == 2


def is_vec3(type: Any) -> bool:
    return isinstance(type, Numeric) and type.shape == (3,)


def scalar_name(type: Numeric) -> str:
    """WGSL's name for the scalars inside, which keys the dialect's table."""
    return str(Numeric(type.dtype))


def is_table(type: Any) -> bool:
    """Whether a constant of this type can be written as numbers between braces."""
    while isinstance(type, ArrayType) and isinstance(type.element, ArrayType):
        type = type.element
    element = type.element if isinstance(type, ArrayType) else None
    return isinstance(element, Numeric) and not element.shape and element.dtype != FLOAT16


def has_padding(type: Any) -> bool:
    """Whether some bytes of a value in memory belong to none of its scalars."""
    if getattr(type, "count", 0) > 1 and not isinstance(type, Numeric):
        return has_padding(type.element) or type.stride != type.element.size
    return sum(dtype.itemsize for _, dtype in scalars_in(type)) != type.size


class Types:
    """Names types, and defines each when it is first named.

    WGSL's own types are defined among the `helpers`, and the module's in `definitions`.
    """

    def __init__(
        self,
        dialect: Dialect,
        usage: Usage,
        naming: Naming,
        comments: Comments,
        helpers: list[Line],
    ) -> None:
        self._dialect, self._naming, self._comments = dialect, naming, comments
        self._module, self._helpers = usage.names.module, helpers
        self.definitions: list[Line] = []
        self._names: dict[Any, str] = {}
        bound = [v for v in usage.variables[usage.entry] if v.space in ("storage", "uniform")]
        uniforms = [usage.tree.types[v] for v in bound if v.space == "uniform"]
        self._host_shared = {part for v in bound for part in _inside(usage.tree.types[v])}
        self._copied = {*_copied_arrays(usage), *uniforms}
        size = sum(type.size for type in uniforms if not isinstance(type, PointerType))
        self.passes_uniforms_by_value = size <= dialect.most_uniform_bytes

    def is_bare_array(self, type: Any) -> bool:
        """C cannot copy an array, so one that WGSL copies is wrapped in a struct, as `at`."""
        return isinstance(type, ArrayType) and type not in self._copied

    def qualifier(self, space: str) -> str:
        if space == "uniform" and not self.passes_uniforms_by_value:
            space = "storage"
        return self._dialect.spaces[space]

    def name(self, type: Any) -> str:
        """The C name of any type but a pointer or a bare array."""
        if type not in self._names:
            self._names[type] = self._define(type)
        return self._names[type]

    def declare(self, type: Any, name: str, sizes: Sequence[str] = ()) -> str:
        """`float tile[8][8]`. Any `sizes` spell the array's counts, outermost first."""
        if isinstance(type, PointerType):
            target, before = type.target, self.qualifier(type.space)
            before += "" if type.writable else "const "
            if not self.is_bare_array(target):
                return f"{before}{self.name(target)}* {name}"
            if self.is_bare_array(target.element):  # type: ignore[union-attr]
                return before + self.declare(target.element, f"(*{name})", sizes[1:])  # type: ignore[union-attr]
            return f"{before}{self.element_name(target.element)}* {name}"  # type: ignore[union-attr]
        return (
            self._array(type, name, sizes)
            if self.is_bare_array(type)
            else f"{self.name(type)} {name}"
        )

    def element_name(self, type: Any) -> str:
        """As `name`, in an array, where a vec3 takes the room of a vec4."""
        if not (is_vec3(type) and (pattern := self._dialect.vec3.get("padded"))):
            return self.name(type)
        if ("padded", type) not in self._names:
            plain = self.name(type)
            self._names["padded", type] = name = self._naming.fresh(f"padded_{plain}")
            self._add_helper(pattern.format(name=name, T=plain, align=type.align))
        return self._names["padded", type]

    def is_packed(self, struct: StructType, member: str) -> bool:
        """Whether the next member lies where this dialect's vec3 has its unused fourth part."""
        offset, type = struct.members[member]
        if not (is_vec3(type) and struct in self._host_shared and "packed" in self._dialect.vec3):
            return False
        return any(offset < other < offset + type.align for other, _ in struct.members.values())

    def gaps(self, struct: StructType) -> dict[str, int]:
        """The bytes of padding that must follow a member, where C would leave too few."""
        if struct not in self._host_shared:
            return {}
        starts = [(offset, self._c_align(struct, m)) for m, (offset, _) in struct.members.items()]
        gaps = {}
        for (member, (offset, type)), (start, align) in zip(
            struct.members.items(), [*starts[1:], (struct.size, struct.align)], strict=True
        ):
            is_wide = is_vec3(type) and self._c_align(struct, member) == type.align
            end = offset + (type.align if is_wide else type.size)
            if round_up(end, align) < start:
                gaps[member] = start - end
        return gaps

    def _c_align(self, struct: StructType, member: str) -> int:
        type = struct.member_types[member]
        is_tight = self.is_packed(struct, member) or "padded" in self._dialect.vec3
        return type.narrowest if is_vec3(type) and is_tight else type.align

    def _array(self, type: ArrayType, name: str, sizes: Sequence[str]) -> str:
        if type.count == UNKNOWN_COUNT and not sizes:
            raise s.Refusal("it cannot work out the size of this array; write it as a number")
        # A buffer's last member has as many elements as the buffer has room for.
        name += f"[{sizes[0] if sizes else max(type.count, 1)}]"
        if self.is_bare_array(type.element):
            return self.declare(type.element, name, sizes[1:])
        return f"{self.element_name(type.element)} {name}"

    def _define(self, type: Any) -> str:
        if isinstance(type, StructType):
            return self._define_struct(type)
        if isinstance(type, ArrayType):
            member = self._array(type, "at", ())
            name = self._naming.fresh(f"{member.split()[0]}_array{type.count}")
            self.definitions += [*lines_of(self._struct(name, f" {member}; ")), Line("")]
            return name
        dialect, scalar = self._dialect, scalar_name(type)
        if type.is_atomic:
            return dialect.atomics["type"].format(T=dialect.scalars[scalar])
        if not type.shape:
            if type.dtype == FLOAT16 and "header" in dialect.half:
                self._helpers[:0] = [*lines_of(dialect.half["header"]), Line("")]
            return dialect.scalars[scalar]
        if is_matrix(type):
            name = self._naming.fresh(f"mat{type.shape[0]}x{type.shape[1]}_{scalar}")
            columns = f" {self.element_name(type.element)} columns[{type.count}]; "
            self._add_helper(self._struct(name, columns))
            return name
        name, letters = f"{dialect.vectors[scalar]}{type.count}", "xyzw"[: type.count]
        if pattern := dialect.own_vectors.get(scalar):
            element = self.name(type.element)
            words = {
                "letters": ", ".join(letters),
                "parameters": ", ".join(f"{element} {letter}" for letter in letters),
                "align": type.narrowest if type.count == 3 else type.align,
            }
            self._add_helper(pattern.format(name=name, n=type.count, **words))
        return name

    def _define_struct(self, type: StructType) -> str:
        node, gaps = self._module.get(type.name), self.gaps(type)
        if not isinstance(node, s.Struct):  # What a built-in such as `frexp` returns.
            first = self.name(next(iter(type.member_types.values())))
            name = self._naming.fresh(f"{type.name.replace(' ', '_')}_{first}")
            inside = "".join(f" {self._member(type, member)}" for member in type.members)
            self._add_helper(self._struct(name, inside + " "))
            return name
        name, members = self._naming.of(node), []
        is_one_line = node.members[-1].line == node.line
        above = self._comments.above(node.line)
        beside = self._comments.within(node.line, node.line)
        for member in node.members:
            line = Line(self._member(type, member.name), member.line)
            members += self._comments.around([line], member)
            if member.name in gaps:
                padding = self._naming.fresh("padding")
                members.append(Line(f"char {padding}[{gaps[member.name]}];", member.line))
        natural = max(self._c_align(type, member) for member in type.members)
        align = type.align if type in self._host_shared and type.align > natural else 0
        if is_one_line and len(inside := " ".join(line.text for line in members)) < 70:
            lines = lines_of(self._struct(name, f" {inside} ", align), node.line)
        else:
            opening, closing = lines_of(self._struct(name, "\n", align), node.line)
            lines = [opening, *indented(members), closing]
        self.definitions += [*above, *beside, *lines, Line("")]
        return name

    def _member(self, struct: StructType, member: str) -> str:
        type, name = struct.member_types[member], self._naming.member(member)
        if not self.is_packed(struct, member):
            return f"{self.declare(type, name)};"
        words = {"T": self.name(type), "S": self.name(type.element), "name": name}  # type: ignore[union-attr]
        return f"{self._dialect.vec3['packed'].format(**words)};"

    def _struct(self, name: str, members: str, align: int = 0) -> str:
        aligned = self._dialect.aligned.format(align) if align else ""
        return self._dialect.struct.format(name=name, members=members, aligned=aligned)

    def _add_helper(self, text: str) -> None:
        self._helpers += [*lines_of(text.replace("\t", INDENT)), Line("")]


def _inside(type: Any) -> Iterator[Any]:
    yield type
    if isinstance(type, StructType):
        for member in type.member_types.values():
            yield from _inside(member)
    elif isinstance(type, ArrayType):
        yield from _inside(type.element)


def is_array_constructor(usage: Usage, node: s.Node | None) -> bool:
    """Whether this is `array(...)`, which as an initial value can be written between braces."""
    if not isinstance(node, s.Call) or not isinstance(usage.tree.types.get(node), ArrayType):
        return False
    is_function = isinstance(usage.names.declarations.get(node.callee), s.Function)
    return not is_function and usage.builtin(node) != "workgroupUniformLoad"


def _copied_arrays(usage: Usage) -> Iterator[Any]:
    """The types of the arrays that are assigned, passed or returned whole."""
    tree, in_braces = usage.tree, set()
    for node in usage.nodes:  # Each node comes before its parts.
        if isinstance(node, s.Declaration):
            is_macro = node.keyword == "const" and usage.names.is_global(node)
            if is_macro and not is_table(concrete(tree.types[node])):
                yield from _inside(concrete(tree.types[node]))
            elif is_array_constructor(usage, node.value):
                in_braces.add(node.value)
        elif node in in_braces:
            in_braces.update(part for part in s.parts(node) if is_array_constructor(usage, part))
        elif node in tree.used_as or (isinstance(node, s.Call) and node in tree.types):
            type = concrete(tree.used_as.get(node) or tree.types[node])
            if tree.stages.get(node) != Stage.RUNTIME and node in tree.used_as:
                yield from _inside(type)  # A constant may be written out, part by part.
            yield type
