"""A net or a plan that is ready to run on blobs."""

import copy
import functools
import sys
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from doppio._custom import prepare
from doppio._errors import RunError
from doppio._nets import dataflow
from doppio._nets.arguments import argument, top_nets
from doppio._workspace.libraries import Libraries
from doppio._workspace.messages import Message, operators_in, require_known_operators
from doppio._workspace.seeds import Stream, seeds_of
from doppio._workspace.values import Array, Edit, NoTensor, Value
from doppio.proto.caffe2_pb2 import NetDef

#: The workspace as Python operators may see it.
View: TypeAlias = MutableMapping[str, Any]

# These take no input, so running one again makes an equal blob.
_MAKERS = ("CreateMutex", "CreateScope")
_WITHOUT_TENSORS = {*_MAKERS, "ZeroGradient"}
_PRINTED_VALUES = 1000


def _turn_prints_into_copies(message: Message) -> dict[str, tuple[str, int]]:
    """Gives, for each new blob, the name to print it under and how many values to show."""
    printed: dict[str, tuple[str, int]] = {}
    for net in top_nets(message):
        for op in net.op:
            if op.type == "Print" and op.input:
                name = f"(printed {len(printed)})"
                printed[name] = op.input[0], argument(op, "limit").i or _PRINTED_VALUES
                op.type, op.output[:] = "Copy", [name]
    return printed


class Program:
    def __init__(
        self,
        message: Message,
        view: View | None = None,
        outputs: Sequence[str] = (),
    ) -> None:
        """Takes over `message`."""
        require_known_operators(message)
        self._message, self._view, self._outputs = message, view, outputs
        self._printed = _turn_prints_into_copies(message)
        flow = (
            dataflow.of_net(message) if isinstance(message, NetDef) else dataflow.of_plan(message)
        )
        self._read, self._required = sorted(flow.read), flow.required
        self._written = flow.written
        self._always_written = flow.always_written
        self.seeds = seeds_of(message)
        self._computes = any(op.type not in _WITHOUT_TENSORS for op in operators_in(message))
        self._prepared = prepare(message, view)  # type: ignore[type-var]
        self._libraries: Libraries | None = None

    def _gather(self, blobs: Mapping[str, Value]) -> tuple[dict[str, Array], dict[str, str]]:
        inputs, handles = {}, {}
        for name in self._read:
            value = blobs.get(name)
            if isinstance(value, np.ndarray) and value.dtype.kind != "O":
                inputs[name] = value
            elif isinstance(value, NoTensor) and value.writer in _MAKERS:
                handles[name] = value.writer
            elif isinstance(value, np.ndarray | bytes):
                raise RunError(f"the blob '{name}' holds strings, on which nets cannot compute")
            elif name in self._required:
                fault = value.describe() if value else "is not in the workspace; feed it first"
                raise RunError(f"the net reads the blob '{name}', which {fault}")
        return inputs, handles

    def _results(self, blobs: Mapping[str, Value], stream: Stream) -> dict[str, Array]:
        inputs, handles = self._gather(blobs)

        def execute(message: Any, operators: Mapping[str, Callable[..., Any]]) -> dict[str, Array]:
            libraries = self._libraries
            if libraries is None or libraries.message is not message:
                libraries = self._libraries = Libraries(message, operators, self._outputs)
            return libraries.run(inputs, handles, stream)

        if not self._computes:
            return {}
        return self._prepared.run(execute) if self._prepared else execute(self._message, {})

    def run(self, blobs: Mapping[str, Value], stream: Stream) -> dict[str, Value]:
        """Gives the blobs that the run writes, and changes none."""
        results = self._results(blobs, stream)
        written: dict[str, Value] = {
            name: array
            for name, array in results.items()
            if name in self._written and results.get(f"{name} (written)", True)
        }
        for name in self._always_written.keys() - written.keys():
            writer, replay = self._always_written[name], None
            if writer == "RecurrentNetwork":
                before = {each: blobs[each] for each in self._read if each in blobs}
                replay = functools.partial(self._replay, name, before, stream)
            written[name] = NoTensor(writer, replay)
        for name, (label, limit) in self._printed.items():
            if isinstance(array := written.pop(name, None), np.ndarray):
                values = ",".join(map(str, array.ravel()[:limit]))
                print(f"{label} {array.dtype}{list(array.shape)}: {values}", file=sys.stderr)
        return written

    def _replay(
        self, handle: str, blobs: Mapping[str, Value], stream: Stream, edit: Edit
    ) -> dict[str, Array]:
        message = copy.deepcopy(self._message)
        net = next(net for net in top_nets(message) if handle in dataflow.of_net(net).written)
        names = list(edit(net))
        results = Program(message, self._view, names)._results(blobs, stream)
        return {name: results[name] for name in names if name in results}
