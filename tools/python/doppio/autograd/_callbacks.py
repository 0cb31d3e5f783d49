"""Operations on arrays, which compiled programs call back."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from doppio import _custom
from doppio._types import type_text

from ._arguments import as_tuple
from ._graph import Array, DType, Shape, kind
from ._modes import switched
from ._programs import callee_names
from ._record import record_several
from ._tensor import Tensor
from ._writer import Writer

if TYPE_CHECKING:
    from ._operation import Operation


class Value(np.ndarray[Any, Any]):
    """An array in the place of a tensor, for code that unwraps its arguments."""

    @property
    def data(self) -> Self:  # type: ignore[override]
        return self

    def numpy(self) -> Array:
        return np.array(self)


class _Call:
    """One use of an operation. Its results are kept, since several programs may ask for them."""

    def __init__(
        self,
        operation: Operation,
        floats: Sequence[int],
        seeded: Sequence[int],
        results: tuple[Array, ...] | None,
    ) -> None:
        self._operation = copy.copy(operation)
        self._operation._sources = ()
        # By the time of the call, a parameter may have a new value, which waits for this very call.
        for name, value in vars(operation).items():
            if isinstance(value, Tensor):
                vars(self._operation)[name] = value.detach()
        self._floats = floats
        self._seeded = seeded
        self._results = results
        self._array_type = np.ndarray if results is None else Value

    def forward(self, *xs: Array) -> tuple[Array, ...]:
        if self._results is None:
            self._results = tuple(map(np.array, self._call("forward", xs)))
        return self._results

    def backward(self, *arrays: Array) -> tuple[Any, ...]:
        """It gets the inputs, the results, and the gradients of the results that are floats."""
        assert self._results is not None
        first_seed = len(arrays) - len(self._seeded)
        dys = [np.zeros_like(y) for y in self._results]
        for index, dy in zip(self._seeded, arrays[first_seed:], strict=True):
            dys[index] = dy
        dxs = [None if dx is None else np.asarray(dx) for dx in self._call("backward", dys)]
        self._operation._check_gradients(dxs, [x.shape for x in arrays[: first_seed - len(dys)]])
        return tuple(dxs[index] for index in self._floats)

    def _call(self, method: str, arrays: Sequence[Array]) -> tuple[Any, ...]:
        with switched(tracking=False):
            function = getattr(self._operation, method)
            return as_tuple(function(*(array.view(self._array_type) for array in arrays)))


def record_call(
    operation: Operation,
    xs: Sequence[Tensor],
    types: Sequence[tuple[Shape, DType]],
    differentiable: bool = True,
    results: tuple[Array, ...] | None = None,
) -> list[Tensor]:
    """With the `results` of a `forward` that has run, only `backward` is called back."""
    floats = tuple(index for index, x in enumerate(xs) if x.dtype.kind == "f")
    seeded = tuple(index for index, (_, dtype) in enumerate(types) if dtype.kind == "f")
    what = kind(
        _emit_callback,
        types=tuple(type_text(dtype, shape) for shape, dtype in types),
        floats=floats,
        seeded=seeded,
    )
    call = _Call(operation, floats, seeded, results)
    ys = record_several(what, xs, types, None if differentiable else 0, call)
    for y, value in zip(ys, results or (), strict=False):
        y._node.value = value
    return ys


def _emit_callback(
    net: Writer,
    *inputs: str,
    types: tuple[str, ...],
    floats: tuple[int, ...],
    seeded: tuple[int, ...],
) -> list[str]:
    forward, backward = callee_names(net.place)
    outputs = [net.name() for _ in types]
    operator = _custom.call_operator(
        forward,
        [net("Copy", blob) for blob in inputs],
        outputs,
        types,
        gradient=backward if floats and seeded else None,
        grad_output_indices=seeded,
        grad_input_indices=floats,
    )
    net.net.op.append(operator)
    return outputs
