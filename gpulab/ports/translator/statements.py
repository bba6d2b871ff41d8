"""Writing functions and their statements, each with its comments and in its author's layout."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gpulab.ports.translator import operators, places, values
from gpulab.ports.translator.code import PRECEDENCE, WIDTH, Bounds, Code, Line, indented
from gpulab.ports.translator.comments import Comments, last_line
from gpulab.ports.translator.constants import Constants
from gpulab.ports.translator.expressions import ExpressionWriter
from gpulab.ports.translator.naming import Naming
from gpulab.ports.translator.types import is_array_constructor, is_matrix
from gpulab.ports.translator.unit import Unit
from gpulab.ports.translator.usage import Usage
from gpulab.wgsl import syntax as s
from gpulab.wgsl.layout import ArrayType, Numeric
from gpulab.wgsl.types import PointerType, concrete


class Writer(ExpressionWriter):
    """Writes the functions of one module."""

    def __init__(
        self, unit: Unit, usage: Usage, naming: Naming, constants: Constants, comments: Comments
    ) -> None:
        super().__init__(unit, usage, naming, constants)
        self.comments = comments
        self.gotos: dict[s.Node, str] = {}  # The label that a `return` must go to instead.
        self._initial_bounds: dict[s.Declaration, Bounds | None] = {}
        # For each loop around this statement: the loop and its flag, if `continue` must end it.
        self._endings: list[tuple[s.Loop, str] | None] = []

    def write_function(self, node: s.Function, name: str) -> list[Line]:
        self.enter(node)
        types = self.unit.types
        above = self.comments.above(node.line)
        parameters = [self.declarator(parameter) for parameter in node.parameters]
        parameters += map(self.parameter_for, self.usage.variables[node])
        unsigned = types.name(values.U32)
        parameters += (f"{unsigned} {self.lengths[each]}" for each in self.usage.measured[node])
        if self.scratch and node in self.usage.with_subgroups:
            parameters.append(f"{types.qualifier('workgroup')}{unsigned}* {self.scratch}")
        returned = (n.value for n in s.walk(node) if isinstance(n, s.Jump) and n.value)
        result = next((types.name(self.tree.used_as[value]) for value in returned), "void")
        heading = f"{self.unit.dialect.function}{result} {name}({', '.join(parameters)})"
        return [*above, *self._braced(heading, node.line, node.body)]

    def parameter_for(self, variable: s.Declaration) -> str:
        """The parameter by which a function is given one of the module's variables."""
        type, name = self.tree.types[variable], self.naming.of(variable)
        if not self.is_passed_by_pointer(variable):
            return self.unit.dialect.uniform.format(T=self.unit.types.name(type), name=name)
        pointer = PointerType(variable.space, type, variable.writable)  # type: ignore[arg-type]
        return self.unit.types.declare(pointer, name, self._sizes(variable.type))

    def declarator(self, node: s.Declaration) -> str:
        """`float tile[TILE]`."""
        type = concrete(self.tree.types[node])
        return self.unit.types.declare(type, self.naming.of(node), self._sizes(node.type))

    def initial_value(self, node: s.Node | None, type: Any) -> Code:
        """What follows the `=` of a declaration."""
        if node is None:
            is_plain = isinstance(type, Numeric) and not is_matrix(type)
            return values.zero(self.unit, type) if is_plain else Code("{}", type)
        if not (isinstance(node, s.Call) and is_array_constructor(self.usage, node)):
            code = self.value(node)
            return replace(code, text=(code.uncast or code).text)
        if isinstance(type.element, ArrayType):
            parts = [self.initial_value(part, type.element) for part in node.arguments]
        elif self._type(node) != type:  # The numbers take their type from the declaration.
            parts = [self.folded(part, type.element) for part in node.arguments]
        else:
            parts = self.operands(node.arguments)
        inside = ", ".join(part.text for part in parts)
        is_bare = self.unit.types.is_bare_array(type) or not parts
        return Code(f"{{{inside}}}" if is_bare else f"{{{{{inside}}}}}", type)

    def statements(self, block: s.Block) -> list[Line]:
        lines: list[Line] = []
        for node in block.statements:
            lines += self.comments.above(node.line)
            lines += self.statement(node)
        if block.end > block.line:
            lines += self.comments.above(block.end)
        return lines

    def statement(self, node: s.Node) -> list[Line]:
        try:
            match node:
                case s.Block(statements=[*setup, s.Loop(keyword="for") as loop]):
                    return self._for(setup, loop)
                case s.Block():
                    return self._braced("", node.line, node)
                case s.If():
                    return self._if(node.branches, node.otherwise)
                case s.Switch():
                    return self._switch(node)
                case s.Loop():
                    return self._loop(node)
                case s.Jump(keyword="continue") if ending := self._endings[-1]:
                    return [*self._ending(*ending), Line("continue;", node.line)]
            text = self._simple(node)
            lines = [*self.taken(node.line), *([Line(f"{text};", node.line)] if text else [])]
            return self.comments.beside(lines, node.line, last_line(node))
        except s.Refusal as refusal:
            refusal.line = refusal.line or node.line
            raise

    def taken(self, origin: int) -> list[Line]:
        """The statements that must come before the expression that was just written."""
        lines, self.pending = [Line(text, origin) for text in self.pending], []
        return lines

    def _sizes(self, type: s.Node | None) -> list[str]:
        """An array's counts as its author wrote them, such as TILE, outermost first."""
        match self.names.declarations.get(type, type) if isinstance(type, s.Name) else type:
            case s.Alias(type=inner) | s.Name(name="ptr", template=[_, inner, *_]):
                return self._sizes(inner)
            case s.Name(name="array", template=[element, *count]):
                size = self.integer_constant(count[0]).text if count else "1"
                return [
                    size.removesuffix("u") if size[:-1].isdigit() else size,
                    *self._sizes(element),
                ]
        return []

    def _simple(self, node: s.Node) -> str:
        """A statement that has no block, without its semicolon."""
        match node:
            case s.Declaration(name="_", value=s.Node() as value):
                return f"(void){self.value(value):unary}" if self.usage.has_effects(value) else ""
            case s.Declaration():
                return self.declaration(node)
            case s.Assign():
                return self._assignment(node)
            case s.Jump() if node in self.gotos:
                return f"goto {self.gotos[node]}"
            case s.Jump():
                return f"return {self.value(node.value)}" if node.value else node.keyword
        return self.place(node).text

    def declaration(self, node: s.Declaration) -> str:
        type = concrete(self.tree.types[node])
        value = self.initial_value(node.value, type)
        self.bounds[node] = None if node.keyword == "var" else value.bounds
        self._initial_bounds[node] = value.bounds
        is_const = node.keyword != "var" and not isinstance(type, PointerType)
        return f"{'const ' * is_const}{self.declarator(node)} = {value}"

    def _assignment(self, node: s.Assign) -> str:
        unit, usage, operator = self.unit, self.usage, node.operator
        is_ordered = usage.has_effects(node.value) and not usage.is_stable(node.target)
        place = self.place(node.target, pinned=is_ordered or usage.has_effects(node.target))
        if not operator:
            return places.store(unit, place, self.value(node.value))
        old = (
            self.saved(places.load(unit, place), "before")
            if is_ordered
            else places.load(unit, place)
        )
        value = self.value(node.value)
        new = operators.binary(unit, operator, old, value, place.type)
        prefix = f"{place} {operator} "
        is_whole = not place.form and not (place.space == "storage" and is_matrix(place.type))
        if not (
            is_whole and new.text.startswith(prefix) and new.precedence == PRECEDENCE[operator]
        ):
            return places.store(unit, place, new)
        if node.spelling in ("++", "--"):
            return f"{place:atom}{node.spelling}"
        operators.allow_compound(unit, operator, place.type, value.type)
        right = new.text.removeprefix(prefix)
        return f"{place} {operator}= {value if right == f'({value})' else right}"

    def _braced(
        self, heading: str, origin: int, block: s.Block, inside: list[Line] | None = None
    ) -> list[Line]:
        """`heading { block }`, on one line if its author wrote it so."""
        opening = [Line(f"{heading} {{".lstrip(), origin)]
        if block.end > block.line:
            opening = self.comments.beside(opening, origin, block.line)
        inside = self.statements(block) if inside is None else inside
        if block.end == block.line and len(inside) == 1:
            code, mark, comment = inside[0].text.partition("  //")
            if len(text := f"{opening[0].text} {code} }}") < WIDTH - 8:
                return [Line(text + mark + comment, origin)]
        return [*opening, *indented(inside), Line("}", block.end)]

    def _if(self, branches: list[tuple[s.Node, s.Block]], otherwise: s.Block | None) -> list[Line]:
        lines: list[Line] = []
        for at, (condition, block) in enumerate(branches):
            above = self.comments.above(condition.line) if lines else []
            heading = f"if ({self.value(condition)})"
            before = self.taken(condition.line)
            if lines and before:  # These statements must run only if no earlier branch did.
                rest = branches[at + 1 :]
                inner = self._braced(heading, condition.line, block)
                if rest or otherwise:
                    inner = _with_else(inner, self._else(rest, otherwise, block.end))
                opening, closing = Line("{", condition.line), Line("}", block.end)
                return _with_else(lines, [opening, *indented([*above, *before, *inner]), closing])
            branch = self._braced(heading, condition.line, block)
            lines = _with_else([*lines, *above], branch) if lines else [*before, *branch]
        if otherwise:
            lines += self.comments.above(otherwise.line)
            lines = _with_else(lines, self._braced("", otherwise.line, otherwise))
        return self._closed(lines, (otherwise or branches[-1][1]).end)

    def _else(
        self, rest: list[tuple[s.Node, s.Block]], otherwise: s.Block | None, origin: int
    ) -> list[Line]:
        inside = self._if(rest, otherwise) if rest else self.statements(otherwise)  # type: ignore[arg-type]
        return [Line("{", origin), *indented(inside), Line("}", origin)]

    def _closed(self, lines: list[Line], end: int) -> list[Line]:
        """`lines`, with any comment that follows their closing brace."""
        return [*lines[:-1], *self.comments.beside(lines[-1:], end)]

    def _switch(self, node: s.Switch) -> list[Line]:
        heading = Line(f"switch ({self.value(node.value)}) {{", node.line)
        lines = [*self.taken(node.line), heading]
        if node.cases[0][1].line > node.line:
            lines = self.comments.beside(lines, node.line)
        for selectors, block in node.cases:
            lines += indented(self.comments.above(block.line))
            labels = [f"case {self.integer_constant(x)}:" if x else "default:" for x in selectors]
            inside = self.statements(block)
            if not (block.statements and isinstance(block.statements[-1], s.Jump)):
                inside.append(Line("break;", block.end))  # C would go on into the next case.
            lines += indented(self._braced(" ".join(labels), block.line, block, inside))
        return [*lines, Line("}", node.cases[-1][1].end)]

    def _for(self, setup: list[s.Node], loop: s.Loop) -> list[Line]:
        (body,), line = loop.body.statements, loop.line
        assert isinstance(body, s.Block) and loop.continuing
        first = self._simple(setup[0]) if setup else ""
        before = self.taken(line)
        condition = self.value(loop.condition).text if loop.condition else ""
        if setup:
            self._bound_counter(setup[0], loop)
        update = "".join(map(self._simple, loop.continuing.statements))
        if self.taken(line):  # The condition or the update takes several statements.
            self.bounds |= {node: None for node in setup if isinstance(node, s.Declaration)}
            inside = [*before, *([Line(f"{first};", line)] if first else []), *self._loop(loop)]
            return [Line("{", line), *indented(inside), Line("}", body.end)]
        self._endings.append(None)
        heading = f"for ({first}; {condition}; {update})".replace("; ; )", ";;)")
        if setup and self._redeclares(body, setup[0]):  # C++ forbids that without more braces.
            lines = self._braced(heading, line, body, self._braced("", line, body))
        else:
            lines = self._braced(heading, line, body)
        self._endings.pop()
        return [*before, *self._closed(lines, body.end)]

    def _redeclares(self, body: s.Block, counter: s.Node) -> bool:
        declared = (n for n in [counter, *body.statements] if isinstance(n, s.Declaration))
        names = [self.naming.of(node) for node in declared]
        return len(set(names)) < len(names)

    def _bound_counter(self, counter: s.Node, loop: s.Loop) -> None:
        """Note the range of `i` in `for (var i = a; i < b; i += c)`, and its like."""
        updates = loop.continuing.statements if loop.continuing else []
        match counter, loop.condition, updates:
            case (
                s.Declaration(keyword="var") as declared,
                s.Chain(first=s.Name() as tested, rest=[("<" | "<=" | ">" | ">=" as test, end)]),
                [s.Assign(target=s.Name() as stepped, operator="+" | "-" as sign, value=step)],
            ):
                type: Any = self.tree.types[declared]
            case _:
                return
        changed = (
            self.names.variable(n.target) for n in s.walk(loop.body) if isinstance(n, s.Assign)
        )
        is_counter = self.names.variable(tested) is declared is self.names.variable(stepped)
        if not is_counter or declared in {*changed, *self.usage.pointed_at}:
            return
        if type not in (values.I32, values.U32) or self.pending:
            return
        least, most = whole = values.limits(type)
        first, last = self._initial_bounds[declared] or whole, self.value(end).bounds or whole
        steps, gap = self.value(step).bounds or whole, len(test) == 1
        if sign == "+" and test[0] == "<":
            never_wraps = steps[0] >= 0 and last[1] - gap + steps[1] <= most
            low, high = first[0] if never_wraps else least, last[1] - gap
        elif sign == "-" and test[0] == ">":
            never_wraps = steps[0] >= 0 and last[0] + gap - steps[1] >= least
            low, high = last[0] + gap, first[1] if never_wraps else most
        else:
            return
        self.bounds[declared] = (low, high) if low <= high else None

    def _loop(self, loop: s.Loop) -> list[Line]:
        """Any loop, as a `while`. Its `continuing` is written at the end and at each `continue`."""
        heading, inside = "while (true)", []
        if loop.condition:
            condition = self.value(loop.condition)
            if inside := self.taken(loop.line):
                inside.append(Line(f"if (!{condition:unary}) {{ break; }}", loop.line))
            else:
                heading = f"while ({condition})"
        flag = ""
        if loop.break_if and any(_continues(loop.body)):
            # A `break` inside a `switch` would leave only that, so a flag ends this loop.
            flag = self.naming.fresh("finished")
            heading = f"for (bool {flag} = false; !{flag};)"
        opening = self.comments.beside([Line(f"{heading} {{", loop.line)], loop.line)
        self._endings.append((loop, flag) if loop.continuing else None)
        is_cut = loop.continuing and loop.keyword == "loop"
        body = (
            replace(loop.body, end=loop.continuing.line)
            if loop.continuing and is_cut
            else loop.body
        )
        inside += self.statements(body)
        self._endings.pop()
        inside += self._ending(loop, flag)
        return self._closed([*opening, *indented(inside), Line("}", loop.body.end)], loop.body.end)

    def _ending(self, loop: s.Loop, flag: str) -> list[Line]:
        if not (block := loop.continuing):
            return []
        lines = self.comments.within(block.line, block.line)
        lines += self.statements(block)
        if test := loop.break_if:
            lines += self.comments.above(test.line)
            condition = self.value(test)
            text = f"{flag} = {condition};" if flag else f"if ({condition}) {{ break; }}"
            lines += self.comments.beside(
                [*self.taken(test.line), Line(text, test.line)], test.line
            )
        if any(isinstance(node, s.Declaration) for node in block.statements):
            return [Line("{", block.line), *indented(lines), Line("}", block.end)]
        return lines


def _with_else(lines: list[Line], branch: list[Line]) -> list[Line]:
    at = next(n for n, line in enumerate(branch) if not line.text.startswith("//"))
    above, (first, *rest) = branch[:at], branch[at:]
    if lines[-1].text == "}" and not above:
        return [*lines[:-1], Line(f"}} else {first.text}", first.origin), *rest]
    return [*lines, *above, Line(f"else {first.text}", first.origin), *rest]


def _continues(node: s.Node) -> Iterator[s.Node]:
    """The `continue`s inside `node` that belong to the loop around it."""
    for part in s.parts(node):
        if isinstance(part, s.Jump) and part.keyword == "continue":
            yield part
        elif not isinstance(part, s.Loop):
            yield from _continues(part)
