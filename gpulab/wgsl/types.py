"""The types that only expressions have, the automatic conversions, and what a type's name means."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from gpulab.wgsl.layout import (
    SCALARS,
    VECTOR_OR_MATRIX,
    ArrayType,
    Numeric,
    Type,
    lay_out,
    vector_or_matrix,
)
from gpulab.wgsl.scalars import ABSTRACT_FLOAT, ABSTRACT_INT, BOOL, DEFAULT_DTYPES
from gpulab.wgsl.syntax import Alias, Declaration, Fault, Name, Node, Struct, spell

# The count of an array whose size is settled only at a launch, as by an `override`.
UNKNOWN_COUNT = -1


@dataclass(frozen=True)
class PointerType:
    """What `&x` has. A reference is what the variable `x` has itself: using one loads from it."""

    space: str
    target: Type
    writable: bool
    is_reference: bool = False

    def __str__(self) -> str:
        return f"{'ref' if self.is_reference else 'ptr'}<{self.space}, {self.target}>"


ExpressionType = Type | PointerType
_Type = TypeVar("_Type", bound=ExpressionType)


def concrete(type: _Type) -> _Type:
    """`type` as a `let` holds it: an abstract integer becomes i32, and an abstract float f32."""
    if isinstance(type, Numeric) and type.dtype in DEFAULT_DTYPES:
        return replace(type, dtype=DEFAULT_DTYPES[type.dtype])
    return replace(type, element=concrete(type.element)) if isinstance(type, ArrayType) else type


def converts(source: ExpressionType, target: ExpressionType) -> bool:
    """Whether WGSL takes a `source` where it wants a `target`. Only abstract types ever change."""
    if isinstance(source, ArrayType) and isinstance(target, ArrayType):
        fits = source.count == target.count or UNKNOWN_COUNT in (source.count, target.count)
        return fits and converts(source.element, target.element)
    if isinstance(source, Numeric) and isinstance(target, Numeric) and source != target:
        is_alike = (source.shape, source.is_atomic) == (target.shape, target.is_atomic)
        return is_alike and _dtype_converts(source.dtype, target.dtype)
    return source == target


def common_dtype(*dtypes: np.dtype) -> np.dtype | None:
    """The one of `dtypes` that all the others convert to, if there is one."""
    return next((to for to in dtypes if all(_dtype_converts(d, to) for d in dtypes)), None)


def _dtype_converts(source: np.dtype, target: np.dtype) -> bool:
    if source == ABSTRACT_INT:
        return target != BOOL
    return target.kind == "f" if source == ABSTRACT_FLOAT else source == target


class TypeNames:
    """Turns a name such as `array<Particle, N>` into its type.

    Sizes are expressions, so the caller says how to work one out, with `integer`.
    """

    def __init__(self, declarations: Mapping[Name, Node]) -> None:
        self._declarations = declarations
        self._known: dict[Node, Type] = {}

    def resolve(self, node: Node | None, integer: Callable[[Node], int]) -> Type:
        assert node is not None
        if isinstance(node, Name) and (declared := self._declarations.get(node)):
            if not isinstance(declared, Alias | Struct):
                raise Fault("not-a-type", f"`{node.name}` is not a type", node)
            node = declared
        if node not in self._known:
            self._known[node] = self._build(node, integer)
        return self._known[node]

    def resolve_pointer(self, node: Name, integer: Callable[[Node], int]) -> ExpressionType:
        """As `resolve`, for a parameter or a `let`, which may also be a pointer."""
        match self._declarations.get(node, node):
            case Alias(type=aliased):
                return self.resolve_pointer(aliased, integer)
            case Name(name="ptr", template=[Name(name=space), target, *access]):
                writable = Declaration.allows_writes(space, list(map(spell, access)))
                return PointerType(space, self.resolve(target, integer), writable)
        return self.resolve(node, integer)

    def _build(self, node: Node, integer: Callable[[Node], int]) -> Type:
        def attribute(member: Declaration, name: str) -> int | None:
            return integer(member.attributes[name][0]) if member.attributes.get(name) else None

        match node:
            case Alias():
                return self.resolve(node.type, integer)
            case Struct():
                members = [
                    (
                        m.name,
                        self.resolve(m.type, integer),
                        attribute(m, "align"),
                        attribute(m, "size"),
                    )
                    for m in node.members
                ]
                return lay_out(node.name, members)
            case Name(name=name, template=[]) if name in SCALARS:
                return Numeric(SCALARS[name])
            case Name(name="array", template=[element, *count]) if len(count) < 2:
                return ArrayType(self.resolve(element, integer), integer(count[0]) if count else 0)
            case Name(name=name, template=[] | [_] as template):
                spelled = VECTOR_OR_MATRIX.fullmatch(name)
                if spelled and spelled["letter"] and not template:
                    return vector_or_matrix(spelled, None)
                inner = self.resolve(template[0], integer) if template else None
                if isinstance(inner, Numeric) and not inner.shape:
                    if name == "atomic" and inner.dtype.kind in "iu":
                        return replace(inner, is_atomic=True)
                    if spelled and not spelled["letter"]:
                        return vector_or_matrix(spelled, inner)
        raise Fault("not-a-type", f"`{spell(node)}` is not a type", node)
