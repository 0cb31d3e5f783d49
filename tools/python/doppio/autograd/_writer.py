"""Writes plans as Caffe2 nets."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from doppio._nets.tensors import ELEMENTS
from doppio.proto import caffe2_pb2

from ._graph import GRADIENT, PICK, DType, Kind, Plan


@dataclass(frozen=True)
class Instruction:
    """An operation of a plan, without its nodes and their values."""

    kind: Kind
    tracked: bool
    inputs: tuple[int, ...]
    # The inputs that are computed but not tracked, which no gradient may enter.
    stopped: frozenset[int]


def instructions(plan: Plan) -> tuple[Instruction, ...]:
    return tuple(
        Instruction(
            node.kind,
            node.tracked,
            tuple(plan.places[source] for source in node.inputs),
            frozenset(
                place
                for source in node.inputs
                if node.tracked and not source.tracked and not source.picks
                if source.dtype.kind == "f" and (place := plan.places[source]) >= 0
            ),
        )
        for node in plan.operations
    )


class Writer:
    """Adds operators to a net, and names their outputs."""

    def __init__(self, numbers: Iterator[int] | None = None) -> None:
        self.net = caffe2_pb2.NetDef(name="autograd")
        self._numbers = numbers or itertools.count()
        self._label = "blob"
        # The place in its plan of the operation that is being written.
        self.place = 0

    def subnet(self) -> Writer:
        return Writer(self._numbers)

    def name(self) -> str:
        return f"{self._label}_{next(self._numbers)}"

    def append(
        self, operator: str, inputs: Sequence[str], outputs: Sequence[str], /, **arguments: Any
    ) -> None:
        op = self.net.op.add(type=operator, input=inputs, output=outputs)
        for name, value in arguments.items():
            op.arg.add(name=name, **{_field(value): value})

    def several(self, count: int, operator: str, /, *inputs: str, **arguments: Any) -> list[str]:
        outputs = [self.name() for _ in range(count)]
        self.append(operator, inputs, outputs, **arguments)
        return outputs

    def __call__(self, operator: str, /, *inputs: str, **arguments: Any) -> str:
        return self.several(1, operator, *inputs, **arguments)[0]

    def constant(self, value: float, dtype: DType) -> str:
        """Of rank 0. A float has the precision of float32."""
        return self("ConstantFill", value=value, dtype=ELEMENTS[dtype])

    def integers(self, values: Sequence[int]) -> str:
        return self("GivenTensorInt64Fill", shape=[len(values)], values=values)

    def cast(self, blob: str, dtype: DType) -> str:
        return self("Cast", blob, to=ELEMENTS[dtype])

    def write(self, steps: Sequence[Instruction], leaves: Sequence[str]) -> dict[int, Any]:
        """Gives the blob, or the blobs, at each place of the plan."""
        blobs: dict[int, Any] = {~index: name for index, name in enumerate(leaves)}
        for self.place, step in enumerate(steps):
            emit, settings = step.kind.emit, step.kind.settings
            self._label = step.kind.name
            inputs = [
                self("StopGradient", blobs[place]) if place in step.stopped else blobs[place]
                for place in step.inputs
            ]
            if emit is PICK:
                blobs[self.place] = inputs[0][settings["index"]]
            elif emit is GRADIENT:
                span, count = len(self.net.op), len(inputs) - 2
                blobs[self.place] = self.several(count, GRADIENT, *inputs, objectives=1, span=span)
            elif isinstance(emit, str):
                blobs[self.place] = self(emit, *inputs, **settings)
            else:
                blobs[self.place] = emit(self, *inputs, **settings)
        return blobs


def _field(value: Any) -> str:
    if isinstance(value, list | tuple):
        return {"i": "ints", "f": "floats", "s": "strings"}[_field(value[0]) if value else "i"]
    if isinstance(value, int):
        return "i"
    if isinstance(value, float):
        return "f"
    return "s" if isinstance(value, bytes) else "n"
