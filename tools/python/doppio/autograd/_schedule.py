"""Decides when recorded operations run.

New values of parameters and statistics wait for a *commit*, which computes them all in one program.
Every run also keeps the values that anything outside its plan refers to, so that reading those
later needs no other program.
"""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ._graph import Array, Node, Plan, plan_for
from ._programs import family_of

if TYPE_CHECKING:
    from ._tensor import Tensor

# How many new values of one tensor may wait for a commit.
_MOST_ASSIGNMENTS = 16


class NoValueError(RuntimeError):
    """A value is read that depends on a placeholder."""


_NO_VALUE = (
    "this tensor has no value to read: it depends on an input of a model that is being exported, "
    "or on an argument of an Operation's backward"
)


class _State:
    def __init__(self) -> None:
        self.training = False
        # False while operations are recorded that no gradient passes through.
        self.tracking = True
        # True while some leaves are placeholders, so that nothing may run by itself.
        self.tracing = False
        # True while operations are recorded that will run at other sizes than the present ones.
        self.exporting = False
        # Counts the turns of the user's loop, as far as they can be told apart.
        self.step = 0
        # The tensors with new values that wait, and their values before.
        self.assigned: dict[Tensor, Node] = {}
        self.updates_wait = False
        # What else to undo, if the commit fails.
        self.on_failure: list[Callable[[], None]] = []
        self.gradients: list[weakref.ref[Node]] = []
        # Tracked operations that have run, whose history a coming update may make useless.
        self.histories: deque[list[Node]] = deque(maxlen=8)


state = _State()


def assign(*pairs: tuple[Tensor, Node]) -> None:
    """Makes each untracked node its tensor's value, which the next commit computes."""
    for tensor, node in pairs:
        old = tensor._node
        node.assigned = node.fixed = True
        node.depth = old.depth + 1 if old.assigned else 0
        old.assigned = False
        state.assigned.setdefault(tensor, old)
        state.updates_wait |= tensor._stores_grad
        tensor._bind(node)
    if node.depth >= _MOST_ASSIGNMENTS and not state.tracing:
        commit()


def commit() -> None:
    """If the run fails, every tensor gets its earlier value back."""
    assigned, state.assigned, state.updates_wait = state.assigned, {}, False
    on_failure, state.on_failure = state.on_failure, []
    targets = [tensor._node for tensor in assigned if tensor._node.assigned]
    if not targets:
        return
    # A gradient that waited any longer would find its history gone.
    gradients = [node for ref in state.gradients if (node := ref()) is not None and _waits(node)]
    state.gradients.clear()
    # An earlier run may have computed a statistic beside the value that it was for.
    missing = [node for node in targets if node.value is None] + gradients
    try:
        if missing:
            _run(plan_for(missing, bool(gradients)), keep_untracked=True)
    except BaseException:
        for tensor, old in assigned.items():
            tensor._node.assigned = False
            tensor._bind(old)
        for undo in on_failure:
            undo()
        raise
    for node in targets:
        node.assigned = False
        node.tracked = node.owner is not None
    while state.histories:
        _forget_stale(state.histories.popleft())


def _waits(gradient: Node) -> bool:
    return any((pick := ref()) is not None and pick.value is None for ref in gradient.picks)


def await_gradient(node: Node) -> None:
    state.gradients = [ref for ref in state.gradients if ref() is not None]
    state.gradients.append(weakref.ref(node))


def evaluate(node: Node) -> Array:
    if node.value is None and (state.updates_wait or node.assigned):
        commit()
    if node.value is None and node.inputs:
        # An untracked value would become a leaf, and so change the plan of the gradient to come.
        _run(plan_for([node]), keep_untracked=not node.tracked)
    if node.value is None:
        raise NoValueError(_NO_VALUE)
    return node.value


def _run(plan: Plan, keep_untracked: bool) -> None:
    if state.tracing and any(node.value is None for node in plan.leaves):
        raise NoValueError(_NO_VALUE)
    family, operations = family_of(plan), plan.operations
    results = [
        place
        for place, readers in family.readers
        if (node := operations[place]).uses > readers and (keep_untracked or node.tracked)
    ]
    values = family.program(plan, results).run(plan)
    for place in results:
        node = operations[place]
        if node.value is None:
            node.value = values[place]
            if not node.tracked:
                node.forget_inputs()
    for tensor in state.assigned:
        # A statistic of a pass that has run waits no longer than its next use, lest plans grow.
        if tensor._node in plan.places:
            tensor._node.step = -1
    history = _forget_stale([node for node in operations if node.tracked])
    if history:
        state.histories.append(history)


def is_stale(node: Node) -> bool:
    return node.spent or (node.owner is not None and node.owner._node is not node)


def _forget_stale(nodes: Sequence[Node]) -> list[Node]:
    """Frees the history of values that came from parameters which have changed. Gives the rest."""
    fresh = []
    for node in nodes:
        if any(map(is_stale, node.inputs)):
            node.spent = True
            if node.value is not None and not state.gradients:
                node.forget_inputs()
        else:
            fresh.append(node)
    return fresh
