"""Operations that users define with `forward` and `backward`, and the creators of tensors."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Sequence
from typing import Any, TypeAlias

from ._arguments import TensorLike, as_tensor, as_tuple
from ._callbacks import Value, record_call
from ._graph import COPY, PICK, Node, Plan, kind, upstream
from ._modes import switched
from ._record import placeholder, record_several
from ._schedule import NoValueError, state
from ._tensor import Tensor, wrap
from ._writer import Instruction, Writer, instructions

Source: TypeAlias = tuple["Operation", int, Tensor | None, bool]

_numbers = itertools.count()
# The classes that have been seen to need arrays: without a gradient, and with one.
_on_arrays: tuple[weakref.WeakSet[type], ...] = (weakref.WeakSet(), weakref.WeakSet())


class Operation:
    """A function with a gradient of its own. A call gives a tuple of tensors.

    A subclass defines `forward` and `backward`. If they use tensor functions, they are recorded
    and compiled, and without `backward` the gradient is the derivative. If they use NumPy or
    `.data`, they get arrays: `forward` at the call, and `backward` when the program runs. To tell
    which, the first call tries them on tensors.
    """

    _name: str | None = None
    _sources: tuple[Node, ...] = ()
    requires_grad = False

    def __init__(self, name: str | None = None) -> None:
        self._name = name

    @property
    def name(self) -> str:
        if self._name is None:
            self._name = f"{type(self).__name__}#{next(_numbers)}"
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def src(self) -> list[Source]:
        """For each input: its creator, an id, the tensor if it stores its gradient, and whether."""
        return [
            (creator_of(node), id(node), node.owner, node.owner is not None)
            for node in self._sources
        ]

    def forward(self, *xs: Any) -> Any:
        """Gives a tensor or a tuple of them. It may leave on `self` what `backward` needs."""
        raise NotImplementedError(f"{type(self).__name__} defines no forward")

    def backward(self, *dys: Any) -> Any:
        """From the gradient of each result, gives that of each input, or `None` for none."""
        raise NotImplementedError(f"{type(self).__name__} defines no backward")

    def __call__(self, *xs: TensorLike) -> tuple[Tensor, ...]:
        inputs = [as_tensor(x) for x in xs]
        self.requires_grad = any(x.requires_grad for x in inputs)
        ys = tuple(self._record(inputs))
        self.requires_grad = any(y.requires_grad for y in ys)
        self._sources = tuple(x._node for x in inputs)
        for y in ys:
            if y._node.inputs and y._node not in self._sources:
                y._node.creator = self
        return ys

    def _defines_backward(self) -> bool:
        return type(self).backward is not Operation.backward

    def _check_gradients(self, dxs: Sequence[Any], shapes: Sequence[tuple[int, ...]]) -> None:
        name = f"{type(self).__name__}.backward"
        if len(dxs) != len(shapes):
            raise ValueError(f"{name} gave {len(dxs)} gradient(s) for {len(shapes)} input(s)")
        for index, (dx, shape) in enumerate(zip(dxs, shapes, strict=True)):
            if dx is not None and dx.shape != shape:
                raise ValueError(f"{name} gave the shape {dx.shape} for input {index}, of {shape}")

    def _record(self, xs: list[Tensor]) -> Sequence[Tensor]:
        tracked = state.training and state.tracking
        tracked = tracked and any(x.requires_grad and x._node.tracked for x in xs)
        if type(self) in _on_arrays[tracked]:
            return self._record_on_arrays(xs, tracked)
        before = dict(vars(self))
        try:
            return self._record_on_tensors(xs, tracked)
        except (AttributeError, NoValueError, TypeError):
            self.__dict__ = before
            ys = self._record_on_arrays(xs, tracked)
        # Without `backward`, another instance may need its derivative.
        if self._defines_backward():
            _on_arrays[tracked].add(type(self))
        return ys

    def _record_on_arrays(self, xs: list[Tensor], tracked: bool) -> Sequence[Tensor]:
        with switched(tracking=False):
            results = as_tuple(self.forward(*(x.numpy().view(Value) for x in xs)))
        widest = max(xs, key=lambda x: x.dtype.char == "d", default=None)
        ys = [as_tensor(y, widest) for y in results]
        if not tracked:
            return ys
        types = [(y.shape, y.dtype) for y in ys]
        return record_call(self, xs, types, results=tuple(y.numpy() for y in ys))

    def _record_on_tensors(self, xs: list[Tensor], tracked: bool) -> Sequence[Tensor]:
        if not self._defines_backward():
            return _tensors(self.forward(*xs))
        with switched(tracking=False):
            ys = _tensors(self.forward(*xs))
            if not tracked:
                return ys
            dys = [placeholder(y.shape, y.dtype) for y in ys]
            with switched(tracing=True):
                dxs = _tensors(self.backward(*dys), none=True)
                self._check_gradients(dxs, [x.shape for x in xs])
                dxs = tuple(
                    dx.astype(x.dtype)._node if dx is not None and x.dtype.kind == "f" else None
                    for x, dx in zip(xs, dxs, strict=True)
                )
        plan = _plan_of_gradient([dy._node for dy in dys], dxs)
        if any(node.callee is not None for node in plan.operations):
            raise TypeError("a compiled gradient cannot call a NumpyOperation")
        what = kind(
            _emit_operation,
            steps=instructions(plan),
            seeded=tuple(y.dtype.kind == "f" for y in ys),
            gradients=tuple(None if dx is None else plan.places[dx] for dx in dxs),
        )
        inputs = [wrap(node, False) for node in (*(y._node for y in ys), *plan.leaves[len(ys) :])]
        return record_several(what, inputs + xs, [(y.shape, y.dtype) for y in ys])


def _tensors(results: Any, none: bool = False) -> tuple[Any, ...]:
    found = as_tuple(results)
    for each in found:
        if not (isinstance(each, Tensor) or (none and each is None)):
            raise TypeError(f"given tensors, the operation gave {type(each).__name__}")
    return found


def _plan_of_gradient(seeds: list[Node], results: Sequence[Node | None]) -> Plan:
    """The operations that depend on the seeds. Its leaves are the seeds, and all else it reads."""
    ends = [node for node in results if node is not None]
    dependent, operations = set(seeds), []
    for node in upstream(ends, lambda each: (x for x in each.inputs if not x.tracked)):
        if not dependent.isdisjoint(node.inputs):
            dependent.add(node)
            operations.append(node)
    constant = dict.fromkeys(node for node in ends if node not in dependent)
    return Plan(operations, [*seeds, *constant])


def _emit_operation(
    net: Writer,
    *inputs: str,
    steps: tuple[Instruction, ...],
    seeded: tuple[bool, ...],
    gradients: tuple[int | None, ...],
) -> list[str]:
    """The inputs are the results, what else the gradient reads, and the operation's own inputs.

    DataCouple passes all of them on, and carries the gradient.
    """
    count, read = len(seeded), len(inputs) - len(gradients)
    body = net.subnet()
    seeds = [body.name() if is_float else "" for is_float in seeded]
    zeros = [seed or body("Sub", y, y) for seed, y in zip(seeds, inputs, strict=False)]
    blobs = body.write(steps, [*zeros, *inputs[count:read]])
    body.net.external_input.extend(seeds + [""] * (len(inputs) - count))
    body.net.external_output.extend(
        [""] * read + ["" if place is None else body("Copy", blobs[place]) for place in gradients]
    )
    # One blob may be given twice, with another role each time.
    distinct = [*inputs[:read], *(net("Copy", blob) for blob in inputs[read:])]
    return net.several(len(inputs), "DataCouple", *distinct, gradient_net=body.net)[:count]


class Dummy(Operation):
    """The creator of a leaf: a tensor that no recorded operation gave."""

    def __init__(self, tensor: Tensor, name: str | None = None) -> None:
        super().__init__(name or tensor.name)
        self.stores_grad = tensor.stores_grad


def creator_of(node: Node, tensor: Tensor | None = None) -> Operation:
    if node.assigned or (not node.inputs and (node.kind is COPY or node.owner is not None)):
        if not isinstance(node.creator, Dummy):
            node.creator = Dummy(tensor if tensor is not None else _owner_or_view(node))
    elif node.creator is None:
        maker = node.inputs[0] if node.kind.emit is PICK else node
        node.creator = Operation(f"{maker.kind.name}#{next(_numbers)}")
        node.creator.requires_grad = node.tracked
        node.creator._sources = maker.inputs
    creator: Operation = node.creator
    return creator


def _owner_or_view(node: Node) -> Tensor:
    return wrap(node, False) if node.owner is None else node.owner
