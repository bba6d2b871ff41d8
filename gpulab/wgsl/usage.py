"""What a source uses: the buffers that it reads, and the built-ins that it calls."""

import functools

from gpulab.wgsl import syntax as s
from gpulab.wgsl.builtins import SUBGROUP_FUNCTIONS
from gpulab.wgsl.declarations import strip_comments
from gpulab.wgsl.names import Names, resolve_names

SUBGROUP_VALUES = {"num_subgroups", "subgroup_id", "subgroup_invocation_id", "subgroup_size"}


def may_read(text: str, variable: str) -> bool:
    """Whether a global is named other than to store to it or measure it. In doubt, it is."""
    return variable not in _never_read(text)


@functools.lru_cache(maxsize=64)
def builtins_used(text: str) -> frozenset[str]:
    """The functions called that the source does not declare, and its `@builtin` values."""
    names, nodes = _nodes(text)
    used = set()
    for node in nodes:
        if isinstance(node, s.Call) and node.callee not in names.declarations:
            used.add(node.callee.name)
        elif isinstance(node, s.Declaration):
            used.update(map(s.spell, node.attributes.get("builtin", [])))
    return frozenset(used)


def uses_subgroups(text: str) -> bool:
    """Whether it calls a subgroup or quad function, or asks about its subgroup."""
    return bool(builtins_used(text) & (SUBGROUP_FUNCTIONS | SUBGROUP_VALUES))


@functools.lru_cache(maxsize=1024)
def _never_read(text: str) -> frozenset[str]:
    names, nodes = _nodes(text)
    not_loads = set()
    for node in nodes:
        match node:
            case s.Assign(target=place, operator=""):
                not_loads.add(s.root_name(place))
            case s.Call(callee=s.Name(name="arrayLength" | "atomicStore"), arguments=[place, *_]):
                not_loads.add(s.root_name(place))
    read = {declared for name, declared in names.declarations.items() if name not in not_loads}
    return frozenset(name for name, declared in names.module.items() if declared not in read)


def _nodes(text: str) -> tuple[Names, list[s.Node]]:
    """All that a GPU would see, so no `@print`; or nothing, if the text cannot be parsed."""
    try:
        names = resolve_names(strip_comments(text))
    except s.Refusal:
        names = Names({})
    return names, [node for declared in names.module.values() for node in s.walk(declared)]
