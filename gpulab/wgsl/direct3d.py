"""Right WGSL that goes wrong on Windows, where wgpu hands it to Microsoft's compiler, FXC."""

from collections.abc import Iterator

from gpulab.wgsl import syntax as s
from gpulab.wgsl.advice import Advice
from gpulab.wgsl.builtins import WAITING_FUNCTIONS
from gpulab.wgsl.context import Context, bare, builtin_of
from gpulab.wgsl.divergence import Threads
from gpulab.wgsl.layout import Numeric
from gpulab.wgsl.types import PointerType


def direct3d_faults(context: Context) -> Iterator[Advice]:
    """Advice on each place where a module meets a known fault."""
    checks = _grid_in_helper, _component_in_loop, _deep_store, _zero_of_two_aliases, _spoilt_uniform
    for check in checks:
        yield from check(context)


def _grid_in_helper(context: Context) -> Iterator[Advice]:
    """On Direct3D 12, wgpu fills in `num_workgroups` only where the entry point reads it."""
    members = {
        (struct.name, member.name)
        for struct in context.names.module.values()
        if isinstance(struct, s.Struct)
        for member in struct.members
        if builtin_of(member) == "num_workgroups"
    }
    for node in context.nodes if members else ():
        if isinstance(node, s.Member) and (str(context.held(node.base)), node.name) in members:
            function = context.function(node)
            if function and "compute" not in function.attributes:
                problem = (
                    f"On Windows, `{bare(node)}` is wrong outside the entry point, with no error. "
                    f"Read `.{node.name}` there, and pass it to `{function.name}` as a `vec3u`."
                )
                yield Advice(node.line, problem)


def _component_in_loop(context: Context) -> Iterator[Advice]:
    """Windows's compiler, FXC, can store to a vector's component only at a fixed index."""
    for node in context.nodes:
        if not (isinstance(node, s.Assign) and isinstance(node.target, s.Index)):
            continue
        base, index = node.target.base, node.target.index
        vector, place = context.held(base), context.tree.types.get(node.target)
        is_vector = isinstance(vector, Numeric) and len(vector.shape) == 1
        if not (is_vector and isinstance(place, PointerType) and place.space != "storage"):
            continue
        loops = (outer for outer in context.around(node) if isinstance(outer, s.Loop))
        stores = (n.target for loop in loops for n in s.walk(loop) if isinstance(n, s.Assign))
        if _variables_behind(context, index) & set(map(context.names.variable, stores)):
            assert isinstance(vector, Numeric)
            problem = (
                f"Windows can take minutes over a store to the vector `{s.spell(base)}` at a "
                f"loop's index, and then refuse it. Use an `array<{vector.element}, "
                f"{vector.count}>` in place of the vector, or store to the whole vector at once."
            )
            yield Advice(node.line, problem)


def _deep_store(context: Context) -> Iterator[Advice]:
    """FXC can lose a store to workgroup memory that has three indices and no constant one."""
    for node in (node for node in context.nodes if isinstance(node, s.Assign)):
        place, part, indices = context.tree.types.get(node.target), node.target, []
        while isinstance(part, s.Index | s.Member):
            indices += [part.index] if isinstance(part, s.Index) else []
            part = part.base
        is_deep = len(indices) > 2 and isinstance(place, PointerType) and place.space == "workgroup"
        if is_deep and sum(not _is_fixed(context, index) for index in indices) > 2:
            problem = (
                f"Windows can lose a store to `{s.spell(part)}` with three variable indices, with "
                "no error. Make one a constant, or join two, as in `[row * cols + col]`."
            )
            yield Advice(node.line, problem)


def _zero_of_two_aliases(context: Context) -> Iterator[Advice]:
    """wgpu defines a type's zero once for each name that it goes by, and FXC refuses the second."""
    first_names: dict[object, str] = {}
    for node in context.nodes:
        if isinstance(node, s.Call) and not node.arguments:
            is_alias = isinstance(context.names.declarations.get(node.callee), s.Alias)
            name, type = node.callee.name, context.tree.types.get(node)
            if (
                is_alias
                and isinstance(type, Numeric)
                and first_names.setdefault(type, name) != name
            ):
                problem = (
                    f"Windows refuses `{name}()` beside `{first_names[type]}()`, since both make a "
                    f"{type}. Give it a value, as in `{name}(0)`."
                )
                yield Advice(node.line, problem)


def _spoilt_uniform(context: Context) -> Iterator[Advice]:
    """Once a uniform has ended a per-thread loop, FXC takes each new read of it for per-thread."""
    limits = list(_per_thread_limits(context))
    order = {node: at for at, node in enumerate(context.nodes)} if limits else {}
    for read in _deciding_barriers(context) if limits else ():
        for loop, limit in limits:
            loops = (outer for outer in context.around(loop) if isinstance(outer, s.Loop))
            is_later = order[read] > order[loop] or any(o in context.around(read) for o in loops)
            if bare(read) == limit and is_later and loop not in context.around(read):
                problem = (
                    f"Windows refuses a barrier that depends on `{limit}` here, since the threads "
                    "leave another loop at different times by comparing with it. Copy it to "
                    "a `let` before both, and use that."
                )
                yield Advice(read.line, problem)


def _per_thread_limits(context: Context) -> Iterator[tuple[s.Loop, str]]:
    """Each loop whose condition compares a per-thread value with a uniform, and that uniform."""
    threads = Threads(context.names, (2, 2, 2))
    for entry in context.names.module.values():
        if isinstance(entry, s.Function) and "compute" in entry.attributes:
            threads.enter(entry)
    for loop in (node for node in context.nodes if isinstance(node, s.Loop)):
        if isinstance(loop.condition, s.Chain) and loop.condition in threads.varying:
            for side in s.parts(loop.condition):
                while (copy := context.declaration(side)) and copy.keyword == "let" and copy.value:
                    side = copy.value
                place = context.tree.types.get(side)
                if isinstance(place, PointerType) and place.space == "uniform":
                    yield loop, bare(side)


def _deciding_barriers(context: Context) -> Iterator[s.Node]:
    """The names and members in the conditions around barriers, and in the `let`s that they use."""
    calls = (node for node in context.nodes if isinstance(node, s.Call))
    barriers = (call for call in calls if call.callee.name in WAITING_FUNCTIONS)
    for outer in {outer: None for call in barriers for outer in context.around(call)}:
        conditions = [test for test, _ in outer.branches] if isinstance(outer, s.If) else []
        if isinstance(outer, s.Loop) and outer.condition:
            conditions = [outer.condition]
        for condition in conditions:
            behind = _variables_behind(context, condition)
            values = [each.value for each in behind if each.keyword == "let" and each.value]
            nodes = (node for value in [condition, *values] for node in s.walk(value))
            yield from (node for node in nodes if isinstance(node, s.Name | s.Member))


def _is_fixed(context: Context, index: s.Node) -> bool:
    """Whether an index is a constant once each call is replaced by its function, as FXC does."""
    declared, function = context.declaration(index), context.function(index)
    if declared and declared.keyword == "let" and declared.value:
        return _is_fixed(context, declared.value)
    if function and declared in function.parameters and "compute" not in function.attributes:
        assert declared
        position = function.parameters.index(declared)
        calls = (node for node in context.nodes if isinstance(node, s.Call))
        own = (call for call in calls if context.names.declarations.get(call.callee) is function)
        return all(_is_fixed(context, call.arguments[position]) for call in own)
    return context.constant(index) is not None


def _variables_behind(context: Context, expression: s.Node) -> set[s.Declaration]:
    """What an expression names, itself or through any `let`."""
    found: set[s.Declaration] = set()
    pending = [expression]
    while pending:
        for declared in set(filter(None, map(context.declaration, s.walk(pending.pop())))) - found:
            found.add(declared)
            pending += [declared.value] if declared.keyword == "let" and declared.value else []
    return found
