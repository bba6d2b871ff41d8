"""Reverse-mode differentiation: the graph that ops leave behind, and the walk back through it.

Links point only from results to inputs. With no cycles, memory is freed the moment that the last
tensor goes, without waiting for the garbage collector.
"""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple
from weakref import WeakSet

import numpy as np

from gpulab.core.live import live
from gpulab.core.undo import before_change, must_keep_graphs
from gpulab.ops.base import Op
from gpulab.ops.elementwise import add, cast, clone
from gpulab.ops.reduce import sum_to
from gpulab.runtime.array import Array, Shape

recording: ContextVar[bool] = ContextVar("recording", default=True)
_accumulating = threading.RLock()  # Two threads that add to one `grad` must take turns.


@contextmanager
def no_grad() -> Iterator[None]:
    """Inside `with gl.no_grad():` no graph is built, and parameters can be changed in place."""
    token = recording.set(False)
    try:
        yield
    finally:
        recording.reset(token)


class Edge(NamedTuple):
    """Where a tensor's gradient goes: to one output of the node that made it."""

    node: "Node"
    output: int
    shape: Shape
    dtype: np.dtype


class Node:
    """An op and where its inputs came from. A leaf, such as a weight, has no op but a `grad`."""

    __slots__ = ("__weakref__", "grad", "inputs", "op", "outputs")

    def __init__(
        self, op: Op | None = None, inputs: Sequence[Edge | None] = (), outputs: int = 1
    ) -> None:
        self.op, self.inputs, self.outputs = op, inputs, outputs
        self.grad: Array | None = None

    def sources(self) -> list["Node"]:
        """The nodes that made its inputs, once for each use."""
        return [edge.node for edge in self.inputs if edge is not None]

    def set_grad(self, grad: Array | None) -> None:
        before_change(self, lambda: self.grad)
        self.grad = grad

    def _roll_back(self, grad: Array | None) -> None:
        self.grad = grad


Waiting = dict[tuple[Node, int], Array]  # The gradient so far of each output of each node.


def record(op: Op, inputs: Sequence[Edge | None], outputs: Sequence[Array]) -> list[Edge | None]:
    """Add an op that has just run to the graph. Each of its float outputs gets an edge."""
    node = Node(op, inputs, len(outputs))
    return [
        Edge(node, index, output.shape, output.dtype) if output.dtype.kind == "f" else None
        for index, output in enumerate(outputs)
    ]


def backward(roots: Sequence[Edge], upstream: Sequence[Array], retain_graph: bool = False) -> None:
    """Add to each leaf's `grad` what flows to it from the `upstream` gradients at the roots."""
    # Only once all are known, so that an error on the way leaves every .grad as it was.
    found = gradients(roots, upstream, retain_graph or must_keep_graphs())
    live(_accumulate, list(found), *found.values())


def _accumulate(leaves: Sequence[Node], *grads: Array) -> None:
    for leaf, grad in zip(leaves, grads, strict=True):
        with _accumulating:
            leaf.set_grad(grad if leaf.grad is None else add(leaf.grad, grad))


def leaves(root: Edge) -> set[Node]:
    """The leaves that a tensor was computed from."""
    return {node for node in _results_first([root]) if node.op is None}


def gradients(
    roots: Sequence[Edge], upstream: Sequence[Array], retain_graph: bool
) -> dict[Node, Array]:
    """The gradient of each leaf that the roots were computed from."""
    nodes = _results_first(roots)
    for node in nodes:
        if node.op is not None:
            node.op.check_saved()  # Now, before any is released.

    waiting: Waiting = {}
    _send(upstream, roots, waiting)
    in_use = WeakSet(grad.storage for grad in upstream)  # Memory that someone else may hold.
    for node in nodes:
        if node.op is not None:
            grads = _run(node, node.op, waiting)
            if node.op.may_share_gradients:
                in_use.update(grad.storage for grad in grads if grad is not None)
            if not retain_graph:
                node.op.release()
            _send(grads, node.inputs, waiting)
            del grads  # Or their memory would be held through the next op.

    # Only the leaves' are left. A .grad may be changed in place, so each needs memory of its own.
    found = {}
    for (leaf, _), grad in waiting.items():
        is_view = grad.nbytes < grad.storage.nbytes
        found[leaf] = clone(grad) if is_view or grad.storage in in_use else grad
        in_use.add(grad.storage)
    return found


def _results_first(roots: Sequence[Edge]) -> list[Node]:
    """Every node behind the roots, each after all that used it. A deep graph needs no recursion."""
    starts = dict.fromkeys(root.node for root in roots)
    users: Counter[Node] = Counter()
    unvisited = list(starts)
    while unvisited:
        for source in unvisited.pop().sources():
            if source not in users and source not in starts:
                unvisited.append(source)
            users[source] += 1

    order, ready = [], [node for node in starts if node not in users]
    while ready:
        order.append(ready.pop())
        for source in order[-1].sources():
            users[source] -= 1
            if users[source] == 0:
                ready.append(source)
    return order


def _run(node: Node, op: Op, waiting: Waiting) -> Sequence[Array | None]:
    """Turn the gradients that wait at a node's outputs into those of its inputs."""
    grads = [waiting.pop((node, output), None) for output in range(node.outputs)]
    if all(grad is None for grad in grads):
        return [None] * len(node.inputs)
    results = op.backward(*grads)
    return [results] if isinstance(results, Array) else results


def _send(grads: Sequence[Array | None], edges: Sequence[Edge | None], waiting: Waiting) -> None:
    """Give each gradient its tensor's shape and type, and add it to any that came before."""
    for grad, edge in zip(grads, edges, strict=True):
        if grad is not None and edge is not None:
            grad, key = cast(sum_to(grad, edge.shape), edge.dtype), (edge.node, edge.output)
            waiting[key] = add(waiting[key], grad) if key in waiting else grad
