"""Name scopes and device scopes, which apply to the operators made inside them, on one thread."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from doppio._context import setting
from doppio.proto import caffe2_pb2

__all__ = [
    "CurrentDeviceScope",
    "CurrentNameScope",
    "DeviceScope",
    "EmptyDeviceScope",
    "EmptyNameScope",
    "NameScope",
]

_NAMESCOPE_SEPARATOR = "/"

_prefix = ContextVar("name scope", default="")
_device: ContextVar[caffe2_pb2.DeviceOption | None] = ContextVar("device scope", default=None)


def CurrentNameScope() -> str:
    """The prefix of new blob names: empty, or ending in a slash."""
    return _prefix.get()


def CurrentDeviceScope() -> caffe2_pb2.DeviceOption | None:
    """The device option that new operators get."""
    return _device.get()


@contextmanager
def NameScope(prefix: str, reset: bool = False) -> Iterator[None]:
    """Puts `prefix/` before blob names given as strings. With `reset`, drops outer prefixes."""
    if not isinstance(prefix, str):
        raise TypeError(f"a name scope must be a string, not {type(prefix).__name__}")
    outer = "" if reset else _prefix.get()
    with setting(_prefix, outer + prefix + _NAMESCOPE_SEPARATOR if prefix else outer):
        yield


@contextmanager
def DeviceScope(
    scope: caffe2_pb2.DeviceOption | None, node_name: str | None = None
) -> Iterator[None]:
    """Gives new operators this device option. The outer scope's node and extra info carry on."""
    if scope is not None and not isinstance(scope, caffe2_pb2.DeviceOption):
        raise TypeError(f"a device scope takes a DeviceOption, not {type(scope).__name__}")
    if scope is None and not node_name:
        raise ValueError("a device scope needs a DeviceOption or a node name")
    option = caffe2_pb2.DeviceOption()
    if scope is not None:
        option.CopyFrom(scope)
    if node_name:
        option.node_name = node_name
    if (outer := _device.get()) is not None:
        if outer.HasField("node_name") and not option.HasField("node_name"):
            option.node_name = outer.node_name
        option.extra_info[:] = sorted([*option.extra_info, *outer.extra_info])
    with setting(_device, option):
        yield


def EmptyNameScope() -> AbstractContextManager[None]:
    """Suspends all name scopes."""
    return setting(_prefix, "")


def EmptyDeviceScope() -> AbstractContextManager[None]:
    """Suspends the device scope."""
    return setting(_device, None)
