"""What the extension calls for a custom operator: the user's function, and checks on it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from doppio._errors import RunError
from doppio._types import element_name, type_of, type_text

Array: TypeAlias = NDArray[Any]
Results: TypeAlias = tuple[Array | None, ...]
#: A size that the operator chooses is -1.
_ResultType: TypeAlias = tuple[np.dtype[Any], tuple[int, ...]]


class _Capsule:
    """NumPy takes a DLPack capsule only from an object that exports it."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: object) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def as_array(value: Any) -> Array:
    """From an array, numbers, or a DLPack tensor or capsule on the host."""
    if type(value).__name__ == "PyCapsule":
        value = _Capsule(value)
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        return np.from_dlpack(value)
    return np.asarray(value)


def as_results(name: str, returned: object, count: int) -> Results:
    """A function returns a tuple of results, or its only one. Without any, it returns anything."""
    if count == 0:
        return ()
    if returned is None:
        raise RunError(f"the custom operator '{name}' returned None, and not its results")
    is_several = isinstance(returned, tuple) or (isinstance(returned, list) and count > 1)
    values: Any = returned if is_several else (returned,)
    if len(values) != count:
        raise RunError(f"the custom operator '{name}' gave {len(values)} results, but has {count}")
    return tuple([None if value is None else as_array(value) for value in values])


def _conform(name: str, index: int, array: Array | None, wanted: _ResultType) -> Array:
    """A dense array of that type. None stands for zeros."""
    dtype, shape = wanted
    if array is None:
        return np.zeros([max(size, 0) for size in shape], dtype)
    fits = array.shape == shape or (
        array.ndim == len(shape)
        and all(size in (-1, length) for size, length in zip(shape, array.shape, strict=True))
    )
    if not fits or not (array.dtype == dtype or np.can_cast(array.dtype, dtype, "same_kind")):
        sizes = ["?" if size < 0 else str(size) for size in shape]
        raise RunError(
            f"result {index} of the custom operator '{name}' is {type_of(array)}, but the model "
            f"was compiled for {type_text(dtype, sizes)}; declare its type in result_types, "
            "with '?' for a size that changes"
        )
    dense = np.require(array, dtype, ["C", "A", "W", "E"])
    if dtype.kind in "iu" and array.dtype != dtype and not np.array_equal(dense, array):
        raise RunError(
            f"result {index} of the custom operator '{name}' has values that "
            f"{element_name(dtype)} cannot hold"
        )
    return dense


def operator_hook(
    operators: Mapping[str, Callable[..., Any]],
) -> Callable[[str, Sequence[Array], Sequence[_ResultType]], list[Array]]:
    def compute(name: str, inputs: Sequence[Array], types: Sequence[_ResultType]) -> list[Array]:
        function = operators.get(name)
        if function is None:
            raise RunError(
                f"the model has the custom operator '{name}'; give its function, as in "
                f"operators={{{name!r}: f}}"
            )
        results = as_results(name, function(*inputs), len(types))
        return [_conform(name, index, results[index], each) for index, each in enumerate(types)]

    return compute
