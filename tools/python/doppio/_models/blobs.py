"""How the model builders name blobs, and find those that a subnet shares with its surroundings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from doppio import core
from doppio.proto import caffe2_pb2

Blob: TypeAlias = str | core.BlobReference

# For each name that `constant` has been given, the number of each value, in the order of first use.
constants: defaultdict[str, dict[float, int]] = defaultdict(dict)


def resolve(blob: Blob) -> core.BlobReference:
    """The blob that an operator would read now: a string lies in the current name scope."""
    return blob if isinstance(blob, core.BlobReference) else core.ScopedBlobReference(blob)


def constant(init: core.Net, name: str, value: float, shape: Sequence[int]) -> core.BlobReference:
    """Fills `name`, or for another value than its first `name_auto_0` and so on.

    Values are told apart across models, since their init nets may run in one workspace.
    """
    numbers = constants[str(resolve(name))]
    number = numbers.setdefault(float(value), len(numbers))
    blob = resolve(f"{name}_auto_{number - 1}" if number else name)
    init.ConstantFill([], blob, shape=shape, value=float(value))
    return blob


def exactly(names: Iterable[Blob]) -> list[core.BlobReference]:
    """References to full names, which no name scope changes."""
    return [core.BlobReference(str(name)) for name in names]


def reads_and_writes(net: caffe2_pb2.NetDef) -> tuple[list[str], list[str]]:
    """The blobs that `net` reads before it writes them, and those that it writes, in order."""
    read: dict[str, None] = {}
    written: dict[str, None] = {}
    for op in net.op:
        read.update((name, None) for name in op.input if name not in written)
        written.update(dict.fromkeys(op.output))
    return list(read), list(written)
