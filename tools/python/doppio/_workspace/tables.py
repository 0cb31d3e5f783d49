"""One workspace: its blobs, and the nets that have been created in it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from doppio._custom import pending
from doppio._errors import Error, RunError
from doppio._nets import dataflow
from doppio._nets.blobs import Blob, name_of
from doppio._nets.net import Net
from doppio._workspace.created_net import CreatedNet
from doppio._workspace.messages import Message, as_net, as_plan, net_of, operators_in
from doppio._workspace.values import NoTensor, Value, given_out, taken_in
from doppio.proto.caffe2_pb2 import NetDef, OperatorDef, PlanDef


class MissingBlob(RunError, KeyError):
    __str__ = RunError.__str__


class BlobHandle:
    """A blob of a workspace."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace, self._name = workspace, name

    def fetch(self) -> Any:
        return self._workspace.fetch_blob(self._name)

    def feed(self, arg: object, device_option: object = None) -> bool:
        return self._workspace.feed_blob(self._name, arg)


class Workspace:
    """Blobs by name, and the nets that run on them. Arrays are copied in and out."""

    def __init__(self) -> None:
        self._values: dict[str, Value] = {}
        self.nets: dict[str, CreatedNet] = {}

    @functools.cached_property
    def _arrays(self) -> Arrays:
        return Arrays(lambda: self)

    @property
    def blobs(self) -> Mapping[Blob, BlobHandle]:
        return {name: BlobHandle(self, name) for name in self._values}

    def _value(self, name: Blob) -> Value:
        try:
            return self._values[name_of(name)]
        except KeyError:
            raise MissingBlob(f"the workspace has no blob '{name_of(name)}'") from None

    def _bind(self, message: Message) -> CreatedNet:
        calls_python = any(op.type.startswith("Python") for op in operators_in(message))
        return CreatedNet(message, self._values, self._arrays if calls_python else None)

    def has_blob(self, name: Blob) -> bool:
        return name_of(name) in self._values

    def create_blob(self, name: Blob) -> BlobHandle:
        self._values.setdefault(name_of(name), NoTensor())
        return BlobHandle(self, name_of(name))

    def feed_blob(self, name: Blob, arr: object, device_option: object = None) -> bool:
        try:
            self._values[name_of(name)] = taken_in(arr)
        except TypeError as error:
            raise TypeError(f"cannot feed '{name!s}': {error}") from None
        return True

    def fetch_blob(self, name: Blob) -> Any:
        running, names = pending.get()
        if name_of(name) in names and running is self._arrays:
            raise RunError(
                f"the running net has not stored the blob '{name_of(name)}' yet; make it an input "
                "of the Python operator, or use pass_workspace"
            )
        return given_out(name_of(name), self._value(name))

    def create_net(self, net: Net | NetDef | bytes, overwrite: bool = False) -> CreatedNet:
        """Checks that the net's inputs exist, and makes its outputs as empty blobs."""
        proto = as_net(net)
        if not proto.name:
            raise Error("a net needs a name to be created; RunNetOnce runs one without")
        if proto.name in self.nets and not overwrite:
            raise Error(f"the workspace already has a net '{proto.name}'; pass overwrite=True")
        created = self._bind(proto)
        if missing := sorted(dataflow.of_net(proto).required - self._values.keys()):
            names = ", ".join(map(repr, missing))
            raise MissingBlob(f"the net '{proto.name}' reads {names}, which the workspace lacks")
        for op in proto.op:
            for name in op.output:
                self.create_blob(name)
        self.nets[proto.name] = created
        return created

    def run(self, obj: object) -> None:
        """Runs an operator, a net, a step or a plan once. The nets of the last two stay created."""
        if isinstance(obj, OperatorDef):
            obj = net_of([obj])
        message = as_net(obj) if isinstance(obj, Net | NetDef) else as_plan(obj)
        self._bind(message).run()
        if isinstance(message, PlanDef):
            self.nets.update({net.name: self._bind(net) for net in message.network})


class Arrays(MutableMapping[Any, Any]):
    """A workspace as a dictionary: reading fetches, and assigning feeds."""

    def __init__(self, workspace: Callable[[], Workspace]) -> None:
        self._workspace = workspace

    def __getitem__(self, name: Blob) -> Any:
        return self._workspace().fetch_blob(name)

    def __setitem__(self, name: Blob, value: object) -> None:
        self._workspace().feed_blob(name, value)

    def __delitem__(self, name: Blob) -> None:
        del self._workspace()._values[name_of(name)]

    def __contains__(self, name: Any) -> bool:
        return self._workspace().has_blob(name)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._workspace()._values))

    def __len__(self) -> int:
        return len(self._workspace()._values)
