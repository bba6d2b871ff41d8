"""Ways of writing that change what the checker says of an access, found by reading the source."""

from collections import Counter
from collections.abc import Iterator

from gpulab.checker.costs import conditions
from gpulab.wgsl import syntax
from gpulab.wgsl.builtins import ATOMICS, COMPARE_EXCHANGE, WAITING_FUNCTIONS
from gpulab.wgsl.names import Names
from gpulab.wgsl.syntax import Assign, Call, Declaration, Function, Name, Node, walk

# Updates that do no harm if a stale value made them look necessary.
_REPEATABLE = {"atomicAnd", "atomicExchange", "atomicMax", "atomicMin", "atomicOr", "atomicStore"}
# Nor does any update whose result is tested in turn, as a ticket is against a queue's capacity.
_TESTED = "tested"

# Calls of atomics: the name of the built-in, and the declaration of its variable.
Atomics = set[tuple[str, Node | None]]


def peeks(function: Function, names: Names) -> set[Node]:
    """The calls of `atomicLoad` that can bear a stale value, and so race with nothing.

    One kind makes the guess for a compare-exchange, which tests it. The other only decides whether
    to try an update, as in `if v > atomicLoad(&best) { atomicMax(&best, v); }`. Either way, the
    update is of the same variable, and follows before any barrier.
    """
    found: set[Node] = set()

    def add_loads(root: Node, later: Atomics, is_tested: bool) -> None:
        updates = {COMPARE_EXCHANGE, _TESTED, *_REPEATABLE} if is_tested else {COMPARE_EXCHANGE}
        for load in _calls(root, "atomicLoad"):
            if any((update, _variable(load, names)) in later for update in updates):
                found.add(load)

    nodes = list(walk(function))
    tests = {condition for node in nodes for condition in conditions(node)}
    # Going backwards, these hold what lies ahead: the atomics called, and the names tested.
    ahead: Atomics = set()
    tested: set[Node | None] = set()
    for node in reversed(nodes):
        if isinstance(node, Call) and node.callee.name in WAITING_FUNCTIONS:
            ahead.clear()
        elif isinstance(node, Call):
            ahead |= _atomics(node, names)
            if node.callee.name == COMPARE_EXCHANGE:
                add_loads(node, ahead, is_tested=False)
        elif isinstance(node, syntax.Loop):  # What a loop holds comes again after its last line.
            inside = _atomics(node, names)
            for part in walk(node):
                if part in conditions(node) or _local_set_by(part, names):
                    add_loads(part, inside, is_tested=part in tests)
        elif local := _local_set_by(node, names):
            add_loads(node, ahead, is_tested=local in tested)
        if node in tests or (_local_set_by(node, names) or node) in tested:
            updates = (target for name, target in _atomics(node, names) if name != "atomicLoad")
            ahead |= {(_TESTED, variable) for variable in updates}
        if node in tests:
            tested.update(names.declarations.get(name) for name in _names(node))
            add_loads(node, ahead, is_tested=True)
    return found


def only_selected(function: Function, names: Names) -> set[Node]:
    """The values that a `select` chooses between, and those of `let`s that serve nothing else."""
    choices = {value for call in _calls(function, "select") for value in call.arguments[:2]}
    chosen = {name for value in choices for name in _names(value)}
    uses = Counter(map(names.declarations.get, _names(function)))
    return choices | {
        declared.value
        for declared, count in Counter(map(names.declarations.get, chosen)).items()
        if isinstance(declared, Declaration) and declared.value and count == uses[declared]
    }


def _calls(root: Node, builtin: str) -> Iterator[Call]:
    return (node for node in walk(root) if isinstance(node, Call) and node.callee.name == builtin)


def _names(root: Node) -> Iterator[Name]:
    return (node for node in walk(root) if isinstance(node, Name))


def _local_set_by(node: Node, names: Names) -> Node | None:
    """The declaration that `node` is, or that it assigns to as a whole."""
    if isinstance(node, Assign) and isinstance(node.target, Name):
        return names.declarations.get(node.target)
    return node if isinstance(node, Declaration) else None


def _variable(call: Call, names: Names) -> Node | None:
    """The variable that an atomic works on, even through `let pointer = &variable[i]`."""
    declared = names.variable(call.arguments[0]) if call.arguments else None
    while isinstance(declared, Declaration) and declared.value and not names.is_global(declared):
        declared = names.variable(declared.value)
    return declared


def _atomics(root: Node, names: Names) -> Atomics:
    """The atomics in `root`, and in the functions that it calls."""
    calls = (node for node in names.reachable(root) if isinstance(node, Call))
    return {(c.callee.name, _variable(c, names)) for c in calls if c.callee.name in ATOMICS}
