"""Instances of compiled libraries."""

import contextlib
import operator
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from doppio import _native
from doppio._all_reduce import in_place_sum
from doppio._errors import RunError
from doppio._library import Library, StrPath
from doppio._operator_hook import operator_hook

Operator: TypeAlias = Callable[..., Any]


class TensorInfo(NamedTuple):
    """An input or a result. A size that is chosen at run time is its name, such as 'batch'."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """A function of a model."""

    name: str
    inputs: list[TensorInfo]
    results: list[TensorInfo]
    _instance: _native.Instance = field(repr=False)
    _index: int = field(repr=False)

    def __call__(self, *inputs: object, out: Sequence[object] | None = None) -> tuple[Any, ...]:
        """Takes the inputs in order, and gives all results.

        `out` has, for each result, an array to write it to, or None for a new one.
        """
        if out is not None:
            if not isinstance(out, (list, tuple)):
                raise TypeError("out must be a list, with an array or None for each result")
            out = tuple(out)
        return self._instance.run(self._index, inputs, out)


class State(Mapping[str, NDArray[Any]]):
    """The tensors that a model keeps between calls. Reading and assigning both copy."""

    def __init__(self, instance: _native.Instance, names: Sequence[str]) -> None:
        self._instance = instance
        self._indices = {name: index for index, name in enumerate(names)}

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._instance.read_state(self._indices[name])

    def __setitem__(self, name: str, value: object) -> None:
        self._instance.write_state(self._indices[name], value)

    def update(self, tensors: Mapping[str, object]) -> None:
        for name, value in tensors.items():
            self[name] = value

    def __contains__(self, name: object) -> bool:
        return name in self._indices

    def __iter__(self) -> Iterator[str]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)

    def __repr__(self) -> str:
        return f"<state {_listed(list(self))}>"


@dataclass(frozen=True)
class InstanceOptions:
    threads: int | None
    device: int
    all_reduce: object
    operators: Mapping[str, Operator]

    def __post_init__(self) -> None:
        if self.threads is not None and not 0 < operator.index(self.threads) < 2**31:
            raise ValueError(f"threads must be a positive number or None, not {self.threads}")

    def instantiate(self, library: Library) -> _native.Instance:
        all_reduce = None if self.all_reduce is None else in_place_sum(self.all_reduce)
        hook = operator_hook(self.operators) if self.operators else None
        return _native.Instance(library.native, self.threads or 0, self.device, all_reduce, hook)


class Model:
    """An instance of a compiled library, with its own state. `compile` and `load` make one.

    It serves one call at a time, and other threads wait. Separate instances run at once.
    """

    def __init__(self, library: Library, options: InstanceOptions) -> None:
        self._library, self._options = library, options
        self._instance = instance = options.instantiate(library)
        self._entries = {
            name: Entry(name, _described(inputs), _described(results), instance, index)
            for index, (name, inputs, results) in enumerate(library.native.entries())
        }
        entries = self._entries
        self._default = entries.get("train") or entries.get("run") or next(iter(entries.values()))
        self._state = State(instance, [name for name, _, _ in library.native.state()])

    @property
    def entries(self) -> Mapping[str, Entry]:
        """`run`, and with an optimizer also `train`, which is then the default."""
        return MappingProxyType(self._entries)

    @property
    def state(self) -> State:
        return self._state

    def __call__(self, /, *inputs: object, **named: object) -> Any:
        """Calls the default entry. Gives its result, or a tuple unless it has just one."""
        entry = self._default
        if named:
            if inputs or len(named) != len(entry.inputs):
                named = _all_by_name(entry, inputs, named)
            inputs = self._instance.arrange(entry._index, named)
        results = self._instance.run(entry._index, inputs, None)
        return results[0] if len(results) == 1 else results

    def run(
        self,
        inputs: Mapping[str, object],
        entry: str | None = None,
        *,
        out: Mapping[str, object] | None = None,
    ) -> dict[str, Any]:
        """Calls an entry, with inputs and results by name. It ignores arrays that it does not take.

        `out` has arrays to write results to.
        """
        chosen = self._default if entry is None else self._entries.get(entry)
        if chosen is None:
            raise RunError(f"there is no entry {entry!r}; there is {_listed(list(self._entries))}")
        buffers = _buffers_in_order(chosen, out) if out else None
        return self._instance.run_by_name(chosen._index, inputs, buffers)

    def cancel(self) -> bool:
        """Has the running call raise CancelledError when one of its loops next starts a turn.

        Returns whether a call was running. If not, it does nothing.
        """
        return self._instance.cancel()

    def instance(self) -> Self:
        """Another model with the same library and options, in its first state."""
        return type(self)(self._library, self._options)

    def reset_carried(self) -> None:
        """Empties the state that `carry` made, such as a decoder's cache."""
        self._instance.reset_carried()

    def save_checkpoint(self, path: StrPath) -> None:
        """Writes all of the state to a safetensors file."""
        with _about_file(path):
            self._instance.save_checkpoint(os.fsencode(path))

    def load_checkpoint(self, path: StrPath) -> None:
        """Replaces all of the state, or on failure none of it."""
        with _about_file(path):
            self._instance.load_checkpoint(os.fsencode(path))

    def save(self, path: StrPath) -> None:
        """Writes the library as it was compiled, and beside it the C header."""
        self._library.save(Path(path))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a model cannot be pickled or copied; use instance(), or save() and load()")

    def __repr__(self) -> str:
        entries = (
            f"{entry.name}({', '.join(tensor.name for tensor in entry.inputs)})"
            for entry in self._entries.values()
        )
        return f"<doppio.Model {self._library.native.name()}: {', '.join(entries)}>"


def load(
    path: StrPath,
    *,
    threads: int | None = None,
    device: int = 0,
    all_reduce: object = None,
    operators: Mapping[str, Operator] = {},
) -> Model:
    """Loads a compiled library. It is native code, so load only what you trust.

    threads: the most that work on a call. Default: the CPUs that the process may use.
    device: the GPU of a CUDA library.
    all_reduce: for `data_parallel`, an mpi4py communicator, `torch.distributed` or one of its
        groups, or a function that sums an array over the ranks.
    operators: the function of each custom operator, by name.
    """
    options = InstanceOptions(threads, device, all_reduce, operators)
    with _about_file(path):
        library = Library(Path(path))
    return Model(library, options)


def _all_by_name(
    entry: Entry, first: Sequence[object], named: Mapping[str, object]
) -> dict[str, object]:
    names = [tensor.name for tensor in entry.inputs]
    arrays = dict(zip(names, first, strict=False))
    for name in named:
        if name in arrays:
            raise RunError(f"input {name!r} is given twice")
        if name not in names:
            raise RunError(f"entry {entry.name!r} has no input {name!r}; it has {_listed(names)}")
    return {**arrays, **named}


def _buffers_in_order(entry: Entry, buffers: Mapping[str, object]) -> tuple[object, ...]:
    names = [tensor.name for tensor in entry.results]
    for name in buffers:
        if name not in names:
            raise RunError(f"entry {entry.name!r} has no result {name!r}; it has {_listed(names)}")
    return tuple(map(buffers.get, names))


def _described(tensors: Sequence[tuple[Any, ...]]) -> list[TensorInfo]:
    return [TensorInfo(*tensor) for tensor in tensors]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


@contextlib.contextmanager
def _about_file(path: StrPath) -> Iterator[None]:
    name = os.fsdecode(path)
    if "\0" in name:
        raise ValueError("embedded null byte")
    try:
        yield
    except RunError as error:
        raise RunError(f"{name}: {error}") from None
