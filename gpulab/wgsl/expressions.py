"""Working out the type of an expression from the types of its parts."""

import abc
import enum
import math
from dataclasses import dataclass, field, replace

from gpulab.wgsl import builtins
from gpulab.wgsl import syntax as s
from gpulab.wgsl.builtins import Overload
from gpulab.wgsl.layout import VECTOR_OR_MATRIX, ArrayType, Numeric, StructType, vector_or_matrix
from gpulab.wgsl.names import Names
from gpulab.wgsl.scalars import ABSTRACT_FLOAT, ABSTRACT_INT, UINT32
from gpulab.wgsl.syntax import Fault, spell
from gpulab.wgsl.types import (
    UNKNOWN_COUNT,
    ExpressionType,
    PointerType,
    common_dtype,
    concrete,
    converts,
)


class Stage(enum.IntEnum):
    """When a value is known: at compilation, once the overrides are set, or as the kernel runs."""

    CONSTANT = 0
    OVERRIDE = 1
    RUNTIME = 2


@dataclass(frozen=True)
class TypedTree:
    """A module, and what is known of its nodes. Whatever depends on a fault has no entry.

    `types` has each expression's own type, and the type of what each declaration holds. `used_as`
    has an expression's type once it is loaded and converted: in `x[i] * 2`, the types of the
    operands are `ref<storage, f32>` and an abstract integer, and both are used as `f32`.
    `operations` has an entry for each operator of a chain or a compound assignment.
    """

    names: Names
    types: dict[s.Node, ExpressionType] = field(default_factory=dict)
    used_as: dict[s.Node, ExpressionType] = field(default_factory=dict)
    stages: dict[s.Node, Stage] = field(default_factory=dict)
    operations: dict[s.Node, list[Overload]] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)  # In the order of their lines.


class ExpressionTyper(abc.ABC):
    """Fills in a `TypedTree` for expressions, and raises a `Fault` at one that has no type."""

    def __init__(self, names: Names) -> None:
        self.tree = TypedTree(names)

    @abc.abstractmethod
    def declared_type(self, declaration: s.Declaration) -> ExpressionType:
        """The type of what a declaration holds."""

    @abc.abstractmethod
    def named_type(self, name: s.Name) -> ExpressionType:
        """The type that `name` spells."""

    def own_type(self, node: s.Node) -> ExpressionType:
        """The type of `node`, which is a reference if it can be loaded from."""
        if node not in self.tree.types:
            type = self.call(node) if isinstance(node, s.Call) else self._infer(node)
            if type is None:
                raise Fault("no-result", f"`{spell(node)}` gives no value", node)
            # Only a constant can stay abstract.
            stage = self.tree.stages.setdefault(node, self._stage(*s.parts(node)))
            self.tree.types[node] = concrete(type) if stage else type
        return self.tree.types[node]

    def value(self, node: s.Node) -> ExpressionType:
        """The type of `node` where its value is wanted, so that a reference is loaded from."""
        type = self.own_type(node)
        if isinstance(type, PointerType) and type.is_reference:
            type = type.target
        if isinstance(type, Numeric) and type.is_atomic:
            raise Fault("atomic", f"`{spell(node)}` is an {type}: use atomicLoad", node, type)
        self.tree.used_as[node] = type
        return type

    def expect(self, node: s.Node, wanted: ExpressionType) -> None:
        if not converts(found := self.value(node), wanted):
            problem = f"`{spell(node)}` has the type {found}, where {wanted} is needed"
            raise Fault("mismatch", problem, node, found, wanted)
        self.tree.used_as[node] = wanted

    def integer(self, node: s.Node) -> Numeric:
        """The type of an index, a size or a selector."""
        type = self.value(node)
        if not isinstance(type, Numeric) or type.shape or type.dtype.kind not in "iu":
            problem = f"`{spell(node)}` has the type {type}, where i32 or u32 is needed"
            raise Fault("not-an-integer", problem, node, type)
        return type

    def operation(
        self, node: s.Node, operator: str, left: ExpressionType, right: s.Node, stage: Stage
    ) -> Overload:
        """Apply one operator of `node`. `stage` is when its left operand is known."""
        given = left, self.value(right)
        chosen = builtins.binary_overload(operator, *given)
        if chosen and max(stage, self._stage(right)):
            chosen = builtins.binary_overload(operator, *map(concrete, chosen.parameters))
        if not chosen:
            problem = f"`{operator}` cannot combine {given[0]} with {given[1]}"
            raise Fault("operands", problem, node, *given, line=right.line)
        self.tree.used_as[right] = chosen.parameters[1]
        self.tree.operations.setdefault(node, []).append(chosen)
        return chosen

    def call(self, node: s.Call) -> ExpressionType | None:
        """The type that a call gives, or None if it gives nothing."""
        name, declared = node.callee.name, self.tree.names.declarations.get(node.callee)
        given = [self.value(argument) for argument in node.arguments]
        stage, chosen = self._stage(*node.arguments), None
        if isinstance(declared, s.Function):
            result = self.named_type(declared.result) if declared.result else None
            stage, chosen = (
                Stage.RUNTIME,
                Overload([*map(self.declared_type, declared.parameters)], result),
            )
        elif isinstance(declared, s.Declaration):
            raise Fault("not-a-function", f"`{name}` is not a function", node)
        elif declared or name not in builtins.FUNCTIONS:
            chosen = self._constructor(node.callee, given, stage)
        else:
            stage = stage if name in builtins.CONSTANT_FUNCTIONS else Stage.RUNTIME
            chosen = self._builtin(node.callee, given, stage)
        if not chosen or len(chosen.parameters) != len(given):
            listed = ", ".join(map(str, given))
            raise Fault("arguments", f"`{spell(node.callee)}` cannot take ({listed})", node, *given)
        for argument, parameter in zip(node.arguments, chosen.parameters, strict=True):
            self.expect(argument, parameter)
        self.tree.stages[node] = stage
        return chosen.result

    def _stage(self, *nodes: s.Node) -> Stage:
        return max((self.tree.stages.get(n, Stage.CONSTANT) for n in nodes), default=Stage.CONSTANT)

    def _infer(self, node: s.Node) -> ExpressionType | None:
        match node:
            case s.Name():
                return self._name(node)
            case s.Unary():
                return self._unary(node)
            case s.Chain():
                return self._chain(node)
            case s.Index() | s.Member():
                return self._access(node)
        assert isinstance(node, s.Literal)
        return Numeric(node.value.dtype)

    def _name(self, node: s.Name) -> ExpressionType:
        declared = self.tree.names.declarations.get(node)
        if not declared and not builtins.is_predeclared(node.name):
            raise Fault("unknown-name", f"`{node.name}` is not declared", node)
        if not isinstance(declared, s.Declaration) or node.template:
            raise Fault("not-a-value", f"`{spell(node)}` is not a value", node)
        type = self.declared_type(declared)
        stages = {"const": Stage.CONSTANT, "override": Stage.OVERRIDE}
        self.tree.stages[node] = stages.get(declared.keyword, Stage.RUNTIME)
        if declared.keyword == "var" and not isinstance(type, PointerType):
            return PointerType(declared.space, type, declared.writable, is_reference=True)
        return type

    def _unary(self, node: s.Unary) -> ExpressionType:
        operator = node.operator
        type = self.own_type(node.operand) if operator == "&" else self.value(node.operand)
        if isinstance(type, PointerType) and operator == ("&" if type.is_reference else "*"):
            return replace(type, is_reference=not type.is_reference)
        kinds = builtins.UNARY_KINDS.get(operator, "")
        if isinstance(type, Numeric) and len(type.shape) < 2 and type.dtype.kind in kinds:
            return type
        problem = f"`{operator}` cannot be applied to `{spell(node.operand)}`, of the type {type}"
        raise Fault("operands", problem, node, type)

    def _chain(self, node: s.Chain) -> ExpressionType | None:
        type: ExpressionType | None = self.value(node.first)
        stage = self._stage(node.first)
        for operator, operand in node.rest:
            assert type is not None
            type = self.operation(node, operator, type, operand, stage).result
            stage = max(stage, self._stage(operand))
        self.tree.used_as[node.first] = self.tree.operations[node][0].parameters[0]
        return type

    def _access(self, node: s.Index | s.Member) -> ExpressionType:
        """A part of a reference or of a pointer is a reference, unless it is a longer swizzle."""
        base = self.own_type(node.base)
        whole = base.target if isinstance(base, PointerType) else base
        part = None
        if isinstance(node, s.Index):
            self.tree.used_as[node.index] = concrete(self.integer(node.index))
            if isinstance(whole, ArrayType) or (isinstance(whole, Numeric) and whole.shape):
                part = whole.element
        elif isinstance(whole, StructType):
            part = whole.member_types.get(node.name)
        elif isinstance(whole, Numeric) and _is_swizzle(node.name, whole):
            if len(node.name) > 1:
                self.tree.used_as[node.base] = whole
                return Numeric(whole.dtype, (len(node.name),))
            part = whole.element
        if part is None:
            lacks = f"no member `{node.name}`" if isinstance(node, s.Member) else "no elements"
            problem = f"`{spell(node.base)}` has the type {whole}, which has {lacks}"
            raise Fault("no-such-part", problem, node, whole)
        if isinstance(base, PointerType):
            return replace(base, target=part, is_reference=True)
        return part

    def _builtin(self, name: s.Name, given: list[ExpressionType], stage: Stage) -> Overload | None:
        match name.name, name.template, given:
            case "arrayLength", [], [PointerType(target=ArrayType(count=0))]:
                return Overload(given, Numeric(UINT32))
            case "workgroupUniformLoad", [], [PointerType(space="workgroup", target=target)]:
                loaded = (
                    Numeric(target.dtype, target.shape) if isinstance(target, Numeric) else target
                )
                return Overload(given, loaded)  # An atomic is loaded as its plain scalar.
            case "bitcast", [s.Name() as spelled], [Numeric() as source]:
                result = self.named_type(spelled)
                fits = isinstance(result, Numeric) and result.size == source.size
                return Overload([concrete(source)], result) if fits else None
            case function, [], _ if function in builtins.SIGNATURES:
                return builtins.choose_overload(function, given, not stage)
        return None

    def _constructor(
        self, name: s.Name, given: list[ExpressionType], stage: Stage
    ) -> Overload | None:
        type = self._constructed_type(name, given)
        type = concrete(type) if type and stage else type
        if type is None or isinstance(type, PointerType):
            return None
        if not given:
            return Overload([], type)
        if isinstance(type, StructType):
            return Overload([*type.member_types.values()], type)
        if isinstance(type, ArrayType):
            count = len(given) if type.count == UNKNOWN_COUNT else type.count
            return Overload([type.element] * count, type) if count == len(given) else None
        shapes = [part.shape for part in given if isinstance(part, Numeric)]
        if shapes == [type.shape]:  # A conversion, such as `f32(i)`, which takes any scalar type.
            return Overload(given, type)
        is_splat = shapes == [()] and len(type.shape) == 1
        fills = sum(map(math.prod, shapes)) == math.prod(type.shape)
        parts = [Numeric(type.dtype, shape) for shape in shapes]
        return Overload([*parts], type) if is_splat or fills else None

    def _constructed_type(self, name: s.Name, given: list[ExpressionType]) -> ExpressionType | None:
        """`array(1, 2)` and `vec2(1, 2)` take their element type from their arguments."""
        if not name.template and name not in self.tree.names.declarations:
            if name.name == "array":
                fitting = (to for to in dict.fromkeys(given) if all(converts(g, to) for g in given))
                element = next((to for to in fitting if not isinstance(to, PointerType)), None)
                return ArrayType(element, len(given)) if element else None
            if (spelled := VECTOR_OR_MATRIX.fullmatch(name.name)) and not spelled["letter"]:
                least = [ABSTRACT_FLOAT] if spelled["columns"] else [] if given else [ABSTRACT_INT]
                dtype = common_dtype(*least, *(g.dtype for g in given if isinstance(g, Numeric)))
                return None if dtype is None else vector_or_matrix(spelled, Numeric(dtype))
        return self.named_type(name)


def _is_swizzle(letters: str, vector: Numeric) -> bool:
    alphabets = ("xyzw"[: vector.count], "rgba"[: vector.count])
    is_spelt_right = any(set(letters) <= set(alphabet) for alphabet in alphabets)
    return len(vector.shape) == 1 and len(letters) <= 4 and is_spelt_right
