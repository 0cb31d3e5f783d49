"""Writes a model as a library for C."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import doppio
from doppio._types import type_text

from ._arguments import TensorLike, as_tensor, as_tuple
from ._graph import FLOAT, Array, Node, Plan, Shape, upstream
from ._modes import switched
from ._record import placeholder
from ._schedule import commit, evaluate
from ._tensor import Tensor
from ._writer import Writer, instructions

Sizes = tuple[int | str, ...]


class _Trace:
    """What a model does with inputs of some shapes."""

    def __init__(
        self, model: Callable[..., Any], examples: Sequence[Tensor], shapes: Sequence[Shape]
    ) -> None:
        inputs = [placeholder(shape, x.dtype) for x, shape in zip(examples, shapes, strict=True)]
        with switched(training=False, tracing=True):
            results = as_tuple(model(*inputs))
        if not results or not all(isinstance(y, Tensor) for y in results):
            raise TypeError("a model to export must give a tensor, or a tuple of tensors")
        found = upstream((y._node for y in results), lambda n: n.inputs if n.value is None else ())
        operations = [node for node in found if node.inputs and node.value is None]
        if any(node.callee is not None for node in operations):
            raise TypeError("a model with a NumpyOperation cannot be exported: it needs Python")
        leaves = [x._node for x in inputs]
        leaves += dict.fromkeys(y._node for y in results if y._node.value is not None)
        self.plan = Plan(operations, leaves)
        self.results = [self.plan.places[y._node] for y in results]
        self.weights: list[Node] = self.plan.leaves[len(inputs) :]

    def agrees_with(self, other: _Trace) -> bool:
        return (self.plan.key, self.results) == (other.plan.key, other.results) and all(
            a is b or np.array_equal(evaluate(a), evaluate(b), equal_nan=True)
            for a, b in zip(self.weights, other.weights, strict=True)
        )


def _open_sizes(example: Tensor, axes: dict[int, str], name: str) -> Sizes:
    for axis in axes:
        if not 0 <= axis < example.ndim:
            raise ValueError(f"the input '{name}' of the shape {example.shape} has no axis {axis}")
    return tuple(axes.get(axis, size) for axis, size in enumerate(example.shape))


def _trace(model: Callable[..., Any], examples: Sequence[Tensor], types: Sequence[Sizes]) -> _Trace:
    """Two traces with different sizes show whether the model has put a size into its operations."""
    words = list(dict.fromkeys(size for sizes in types for size in sizes if isinstance(size, str)))
    if not words:
        return _Trace(model, examples, [x.shape for x in examples])
    given = {
        size: known
        for x, sizes in zip(examples, types, strict=True)
        for size, known in zip(sizes, x.shape, strict=True)
    }

    def trace(extra: int) -> _Trace:
        # A batch of 1 would hide where the batch goes.
        chosen = {word: given[word] if given[word] > 1 else 11 for word in words}
        shapes = [tuple(s if isinstance(s, int) else chosen[s] + extra for s in t) for t in types]
        return _Trace(model, examples, shapes)

    first = trace(0)
    advice = "build its operations from the inputs alone, or export it with dynamic_axes={}"
    try:
        second = trace(1)
    except ValueError as error:
        raise ValueError(f"the model fails at another {' and '.join(words)}; {advice}") from error
    if not first.agrees_with(second):
        raise ValueError(f"the model's constants depend on {' or '.join(words)}; {advice}")
    return first


def _fill(init: Writer, name: str, value: Array) -> None:
    if value.dtype.kind != "f":
        operator, values = "GivenTensorInt64Fill", value.astype(np.int64)
    elif value.dtype.itemsize <= FLOAT.itemsize:
        operator, values = "GivenTensorFill", value
    else:
        raise TypeError("a model with float64 weights or constants cannot be exported")
    blob = init(operator, shape=value.shape, values=values.ravel().tolist())
    init.append("Copy", [init.cast(blob, value.dtype)], [name])


def _names(given: Sequence[str] | None, stem: str, count: int) -> list[str]:
    if given is None:
        return [stem] if count == 1 else [f"{stem}_{index}" for index in range(count)]
    if len(given) != count or isinstance(given, str):
        raise ValueError(f"the model has {count} {stem}(s), but their names are {given!r}")
    return list(given)


def export(
    model: Callable[..., Any],
    path: str | os.PathLike[str],
    *examples: TensorLike,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    dynamic_axes: dict[int, str] | Sequence[dict[int, str]] | None = None,
    **options: Any,
) -> doppio.Model:
    """Compiles a layer or a function in evaluation mode, with its present weights.

    It writes the library to `path` and a C header beside it, and gives the loaded model. The
    examples give the inputs' types. `dynamic_axes` names the axes whose sizes are chosen at run
    time, for all inputs or for each; by default `{0: "batch"}`. The options are `doppio.compile`'s.
    """
    commit()
    tensors = [as_tensor(x) for x in examples]
    inputs = _names(input_names, "input", len(tensors))
    if dynamic_axes is None:
        dynamic_axes = [{0: "batch"} if x.ndim else {} for x in tensors]
    axes = [dynamic_axes] * len(tensors) if isinstance(dynamic_axes, dict) else dynamic_axes
    if len(axes) != len(tensors):
        raise ValueError(f"dynamic_axes has {len(axes)} items for {len(tensors)} input(s)")
    types = list(map(_open_sizes, tensors, axes, inputs))
    trace = _trace(model, tensors, types)
    outputs = _names(output_names, "output", len(trace.results))
    if len({*inputs, *outputs}) < len(inputs) + len(outputs):
        raise ValueError(f"the names {inputs + outputs} must all differ")

    net = Writer()
    init = net.subnet()
    weights = [f"weight/{index}" for index in range(len(trace.weights))]
    for name, node in zip(weights, trace.weights, strict=True):
        _fill(init, name, evaluate(node))
    net.net.external_input.extend(inputs + weights)
    blobs = net.write(instructions(trace.plan), inputs + weights)
    for name, place in zip(outputs, trace.results, strict=True):
        net.append("Copy", [blobs[place]], [name])
    compiled = doppio.compile(
        net.net,
        format="caffe2",
        init=init.net if weights else None,
        inputs={
            name: type_text(x.dtype, sizes)
            for name, x, sizes in zip(inputs, tensors, types, strict=True)
        },
        outputs=outputs,
        **options,
    )
    compiled.save(path)
    return compiled
