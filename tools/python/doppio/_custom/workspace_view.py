"""The workspace as an operator with `pass_workspace` sees it in the middle of a run."""

from collections.abc import Collection, Iterator, Mapping, MutableMapping, Set
from contextvars import ContextVar
from typing import Any

from doppio._context import setting
from doppio._custom.registry import Function
from doppio._errors import RunError
from doppio._operator_hook import Array

#: While an operator's function runs: its workspace, and the blobs whose new values that lacks.
pending: ContextVar[tuple[object, Collection[str]]] = ContextVar("pending", default=(None, ()))


class WorkspaceView:
    """The blobs that the run has written so far, over those of the workspace."""

    def __init__(self, stored: MutableMapping[str, Any], in_use: Set[str]) -> None:
        self._stored = stored
        self._in_use = in_use
        self._shown: dict[str, Array] = {}

    def _show(self, name: str, value: Array, is_written: Array | bool = True) -> None:
        if is_written:
            self._shown[name] = value

    def _call_without(self, names: Collection[str], function: Function, *inputs: Array) -> Any:
        """Calls a function that gets no view, and so must not fetch these blobs."""
        with setting(pending, (self._stored, names)):
            return function(*inputs)

    @property
    def blobs(self) -> Mapping[str, "Blob"]:
        return _Blobs(self)

    def has_blob(self, name: object) -> bool:
        return str(name) in self._shown or str(name) in self._stored

    def fetch_blob(self, name: object) -> Any:
        if not self.has_blob(name):
            raise KeyError(f"the workspace has no blob '{name}'")
        return (
            self._shown[str(name)].copy() if str(name) in self._shown else self._stored[str(name)]
        )

    def feed_blob(self, name: object, value: object) -> None:
        if str(name) in self._in_use:
            raise RunError(
                f"a Python operator cannot feed the blob '{name}', which the running net uses; "
                "make it an output of the operator"
            )
        self._stored[str(name)] = value

    def create_blob(self, name: object) -> "Blob":
        return Blob(self, str(name))


class Blob:
    def __init__(self, view: WorkspaceView, name: str) -> None:
        self._view = view
        self._name = name

    def fetch(self) -> Any:
        return self._view.fetch_blob(self._name)

    def feed(self, value: object, device_option: object = None) -> None:
        self._view.feed_blob(self._name, value)


class _Blobs(Mapping[str, Blob]):
    def __init__(self, view: WorkspaceView) -> None:
        self._view = view

    def __getitem__(self, name: str) -> Blob:
        if not self._view.has_blob(name):
            raise KeyError(f"the workspace has no blob '{name}'")
        return self._view.create_blob(name)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._view._stored, *self._view._shown]))

    def __len__(self) -> int:
        return sum(1 for _ in self)
