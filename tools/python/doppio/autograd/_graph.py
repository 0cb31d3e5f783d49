"""The recorded graph. A node's value never changes, so it may be computed at any later time."""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ._tensor import Tensor

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
Emit: TypeAlias = Callable[..., str | Sequence[str]]

FLOAT, INT32, INT64, BOOL = map(np.dtype, ("float32", "int32", "int64", "bool"))


@dataclass(frozen=True, eq=False)
class Kind:
    """What a node computes. Programs are keyed on kinds, so one holds all that its operators do.

    `emit` is a Caffe2 operator's type, or a function of a writer, the input blobs and the settings.
    """

    emit: str | Emit
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        if isinstance(self.emit, str):
            return self.emit
        return self.emit.__name__.removeprefix("_emit").title().replace("_", "")


@functools.lru_cache(maxsize=1 << 14)
def kind(emit: str | Emit, /, **settings: Any) -> Kind:
    """Equal arguments give the same object."""
    return Kind(emit, settings)


COPY, STOP = kind("Copy"), kind("StopGradient")
PICK, GRADIENT = "Pick", "Gradient"

_serials = itertools.count()
by_age = attrgetter("serial")


class Node:
    """A leaf, an operation's one result, or an operation with several and a pick of each."""

    __slots__ = (
        *("__weakref__", "shape", "dtype", "kind", "inputs", "value", "serial", "step", "tracked"),
        *("spent", "owner", "assigned", "fixed", "uses", "depth", "picks", "callee", "creator"),
    )

    def __init__(
        self,
        shape: Shape,
        dtype: DType,
        what: Kind = COPY,
        inputs: tuple[Node, ...] = (),
        step: int = -1,
        tracked: bool = False,
    ) -> None:
        self.shape = shape
        self.dtype = dtype
        self.kind = what
        self.inputs = inputs
        self.value: Array | None = None
        self.serial = next(_serials)
        self.step = step
        # Gradients flow through it to some parameter, so it keeps its inputs after it is computed.
        self.tracked = tracked
        # It was tracked, and has lost its inputs because a parameter behind it was updated.
        self.spent = False
        # The tensor with `stores_grad` that it is, or once was, the value of.
        self.owner: Tensor | None = None
        # It is the new value of a parameter or a statistic, which the next commit computes.
        self.assigned = False
        # It holds weights, so its first axis is no batch.
        self.fixed = False
        # How many tensors and operations refer to it.
        self.uses = 0
        self.depth = 0
        self.picks: Sequence[weakref.ref[Node]] = ()
        # What a Python operator calls.
        self.callee: Any = None
        self.creator: Any = None
        for source in inputs:
            source.uses += 1

    def forget_inputs(self) -> None:
        """Frees its history, which its creator refers to too. Only the operation's kind stays."""
        if self.kind.emit is PICK:
            self.kind = self.inputs[0].kind
        self.inputs = ()
        self.creator = None


def leaf(value: Array) -> Node:
    node = Node(value.shape, value.dtype)
    node.value = value
    return node


def pick_results(source: Node, types: Iterable[tuple[Shape, DType, bool]]) -> list[Node]:
    """The results of an operation with several, each of a shape and a type, and perhaps tracked."""
    picks: list[Node] = []
    inputs = (source,)
    source.picks = references = []
    for shape, dtype, tracked in types:
        pick = Node(shape, dtype, _pick(len(picks)), inputs, source.step, tracked)
        if tracked == source.tracked:
            pick.depth = source.depth
        picks.append(pick)
        references.append(weakref.ref(pick))
    return picks


@functools.cache
def _pick(index: int) -> Kind:
    return Kind(PICK, {"index": index})


class Plan:
    """Operations in the order of their recording, and the leaves that they read.

    Two plans with equal keys differ only in their leaves' sizes and values.
    """

    def __init__(self, operations: list[Node], leaves: Sequence[Node] = ()) -> None:
        self.operations = operations
        self.leaves = found = list(leaves)
        # Operations count up from 0, and leaves down from -1.
        self.places = places = {node: ~index for index, node in enumerate(leaves)}
        key: list[object] = []
        for index, node in enumerate(operations):
            key.append(node.kind)
            key.append(node.tracked)
            for source in node.inputs:
                if source not in places:
                    places[source] = ~len(found)
                    found.append(source)
                    key.append(source.dtype)
                key.append(places[source])
            places[node] = index
        self.key = tuple(key)


def upstream(nodes: Iterable[Node], sources_of: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The nodes, their sources, and so on, in the order of their recording."""
    found = set(nodes)
    stack = list(found)
    while stack:
        sources = set(sources_of(stack.pop())) - found
        found |= sources
        stack += sources
    return sorted(found, key=by_age)


def plan_for(targets: Sequence[Node], for_gradient: bool = False) -> Plan:
    """All that the targets need.

    A gradient needs the tracked operations even where their values are known. So a step has the
    same plan whether or not its loss has been read.
    """
    found = set(targets)
    stack = list(found)
    while stack:
        node = stack.pop()
        for source in node.inputs:
            if source in found or not source.inputs:
                continue
            if source.value is None or for_gradient:
                found.add(source)
                stack.append(source)
        if node.picks:
            if node.kind.emit is GRADIENT and not for_gradient:
                return plan_for(targets, for_gradient=True)
            # One run gives all the results that are still of interest.
            for ref in node.picks:
                if (pick := ref()) is not None and pick.inputs:
                    found.add(pick)
    return Plan(sorted(found, key=by_age))
