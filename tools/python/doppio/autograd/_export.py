"""Writes a model as a library for C."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import doppio
from doppio._types import type_text

from ._arguments import TensorLike, as_tensor, as_tuple
from ._graph import FLOAT, Array, Kind, Node, Plan, Shape, upstream
from ._modes import switched
from ._record import placeholder
from ._schedule import NoValueError, commit, evaluate
from ._shaping import reshapes_alike
from ._tensor import Tensor
from ._writer import Writer, instructions

Sizes = tuple[int | str, ...]

# Sizes close to the example's would not show a bound such as `len(x) // 2`, or a test of a size.
_TRIAL_SIZES = (1, 2, 3, 16, 64, 256, 1024, 4096)
_ADVICE = "build its operations from the inputs alone, or export it with dynamic_axes={}"


class _Trace:
    """What a model does with inputs of some shapes."""

    def __init__(
        self, model: Callable[..., Any], examples: Sequence[Tensor], shapes: Sequence[Shape]
    ) -> None:
        inputs = [placeholder(shape, x.dtype) for x, shape in zip(examples, shapes, strict=True)]
        with switched(training=False, tracing=True, exporting=True):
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

    def _wiring(self) -> list[object]:
        return [*(each for each in self.plan.key if not isinstance(each, Kind)), self.results]

    def holds_for(self, other: _Trace) -> bool:
        """Whether these operations and weights do what the other's do, at the other's sizes."""
        ours, theirs = self.plan.operations, other.plan.operations
        return (
            (len(ours), self._wiring()) == (len(theirs), other._wiring())
            and all(
                a.kind is b.kind or reshapes_alike(a.kind, b)
                for a, b in zip(ours, theirs, strict=True)
            )
            and all(
                a is b or np.array_equal(evaluate(a), evaluate(b), equal_nan=True)
                for a, b in zip(self.weights, other.weights, strict=True)
            )
        )


def _open_sizes(example: Tensor, axes: dict[int, str], name: str) -> Sizes:
    for axis in axes:
        if not 0 <= axis < example.ndim:
            raise ValueError(f"the input '{name}' of the shape {example.shape} has no axis {axis}")
    return tuple(axes.get(axis, size) for axis, size in enumerate(example.shape))


def _trials(sizes: dict[str, int]) -> Iterator[dict[str, int]]:
    """All sizes change together, since some may have to be equal, and then each by itself."""
    for size in _TRIAL_SIZES:
        yield dict.fromkeys(sizes, size)
        if len(sizes) > 1:
            yield from (sizes | {word: size} for word in sizes)


def _text(sizes: dict[str, int]) -> str:
    return ", ".join(f"{word}={size}" for word, size in sizes.items())


def _trace(model: Callable[..., Any], examples: Sequence[Tensor], types: Sequence[Sizes]) -> _Trace:
    """Traces at different sizes show whether the model has put a size into its operations."""
    example = _Trace(model, examples, [x.shape for x in examples])
    given = {
        size: known
        for x, sizes in zip(examples, types, strict=True)
        for size, known in zip(sizes, x.shape, strict=True)
        if isinstance(size, str)
    }
    if not given:
        return example

    def trace(sizes: dict[str, int], may_fail: bool = False) -> _Trace | None:
        shapes = [tuple(s if isinstance(s, int) else sizes[s] for s in t) for t in types]
        try:
            return _Trace(model, examples, shapes)
        except (NoValueError, TypeError):
            # The model may well run at these sizes; it is only the export that cannot.
            raise
        except Exception as error:
            if may_fail:
                return None
            raise ValueError(
                f"the model fails at another {' and '.join(given)} ({_text(sizes)}): {error}; "
                f"{_ADVICE}"
            ) from error

    # A batch of 1 would hide where the batch goes.
    usual = {word: size if size > 1 else 11 for word, size in given.items()}
    first = example if usual == given else trace(usual)
    assert first is not None

    def compare(sizes: dict[str, int], other: _Trace | None) -> None:
        if other is not None and not first.holds_for(other):
            words = [word for word in usual if sizes[word] != usual[word]] or list(usual)
            hint = "give squeeze its axes, " if 1 in sizes.values() else ""
            raise ValueError(
                f"the model's operations or constants depend on {' or '.join(words)}: they differ "
                f"between {_text(usual)} and {_text(sizes)}; {hint}{_ADVICE}"
            )

    following = {word: size + 1 for word, size in usual.items()}
    compare(following, trace(following))
    compare(given, example)
    for sizes in _trials(usual):
        # A model need not take every size: a window, for one, must fit into its image.
        compare(sizes, trace(sizes, may_fail=True))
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
