"""Holds blobs, and runs nets on them by compiling each for the types at hand.

The functions act on the current workspace. docs/python-nets.md is the guide.
"""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from doppio._errors import Error
from doppio._nets.blobs import Blob, name_of
from doppio._nets.catalog import operator_types
from doppio._nets.devices import GlobalInit, NumCudaDevices
from doppio._nets.net import Net
from doppio._workspace.inference import InferShapesAndTypes, Predictor
from doppio._workspace.messages import as_net, as_plan, net_of
from doppio._workspace.named import (
    CurrentWorkspace,
    ResetWorkspace,
    SwitchWorkspace,
    WorkspaceGuard,
    Workspaces,
    current,
)
from doppio._workspace.tables import Arrays, Workspace
from doppio._workspace.values import NoTensor
from doppio.proto.caffe2_pb2 import CUDA, NetDef, OperatorDef

__all__ = [
    "Blobs",
    "C",
    "CreateBlob",
    "CreateNet",
    "CurrentWorkspace",
    "FeedBlob",
    "FetchBlob",
    "FetchBlobs",
    "GlobalInit",
    "GpuDeviceType",
    "HasBlob",
    "InferShapesAndTypes",
    "Nets",
    "NumCudaDevices",
    "NumGpuDevices",
    "Predictor",
    "RegisteredOperators",
    "ResetBlob",
    "ResetWorkspace",
    "RunNet",
    "RunNetOnce",
    "RunOperatorMultiple",
    "RunOperatorOnce",
    "RunOperatorsOnce",
    "RunPlan",
    "SwitchWorkspace",
    "Workspace",
    "WorkspaceGuard",
    "Workspaces",
    "blobs",
]

#: `blobs[name]` fetches, and assigning to it feeds.
blobs = Arrays(current)
#: Scripts reach the class by the name of Caffe2's extension module.
C = SimpleNamespace(Workspace=Workspace)
GpuDeviceType = CUDA
NumGpuDevices = NumCudaDevices


def __getattr__(name: str) -> bool:
    """Whether there is a GPU is found on demand, since that starts the driver."""
    if name in ("has_gpu_support", "has_cuda_support"):
        return NumCudaDevices() > 0
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def RegisteredOperators() -> list[str]:
    return operator_types()


def Blobs() -> list[str]:
    return sorted(blobs)


def Nets() -> list[str]:
    return sorted(current().nets)


def HasBlob(name: Blob) -> bool:
    return current().has_blob(name)


def CreateBlob(name: Blob) -> bool:
    """Makes an empty blob, unless there is one of this name."""
    current().create_blob(name)
    return True


def ResetBlob(name: Blob) -> None:
    """Empties a blob."""
    current()._value(name)
    current()._values[name_of(name)] = NoTensor()


def FeedBlob(name: Blob, arr: object, device_option: object = None) -> bool:
    """Copies an array, a DLPack tensor, a TensorProto or a string into a blob, by its full name."""
    return current().feed_blob(name, arr)


def FetchBlob(name: Blob) -> Any:
    """A copy of the blob's array, or its string."""
    return current().fetch_blob(name)


def FetchBlobs(names: Iterable[Blob]) -> list[Any]:
    return [FetchBlob(name) for name in names]


def CreateNet(
    net: Net | NetDef | bytes, overwrite: bool = False, input_blobs: Iterable[Blob] | None = None
) -> bool:
    """Keeps a copy of the net for `RunNet`. Its inputs must exist, or be among `input_blobs`."""
    for name in input_blobs or ():
        CreateBlob(name)
    current().create_net(net, overwrite)
    return True


def RunNet(name: str | Net | NetDef, num_iter: int = 1, allow_fail: bool = False) -> bool:
    """Runs a created net `num_iter` times. With `allow_fail`, a failed run returns False."""
    key = name.name if isinstance(name, NetDef) else str(name)
    net = current().nets.get(key)
    if net is None:
        raise Error(f"the workspace has no net '{key}'; call CreateNet first, or use RunNetOnce")
    try:
        for _ in range(num_iter):
            net.run()
    except Error:
        if allow_fail:
            return False
        raise
    return True


def RunNetOnce(net: Net | NetDef | bytes) -> bool:
    current().run(as_net(net))
    return True


def RunOperatorsOnce(operators: Iterable[OperatorDef | bytes]) -> bool:
    return RunNetOnce(net_of(operators))


def RunOperatorOnce(operator: OperatorDef | bytes) -> bool:
    return RunOperatorsOnce([operator])


def RunOperatorMultiple(operator: OperatorDef | bytes, num_runs: int) -> bool:
    net = current()._bind(net_of([operator]))
    for _ in range(num_runs):
        net.run()
    return True


def RunPlan(plan_or_step: object) -> bool:
    """Runs a Plan, a PlanDef or a step once, and leaves its nets created."""
    current().run(as_plan(plan_or_step))
    return True
