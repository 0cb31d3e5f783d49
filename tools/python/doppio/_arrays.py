"""What the extension calls for the values that it cannot use as they are, and for their types."""

import functools
import importlib
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doppio._errors import RunError
from doppio._types import RAW_BF16, element_name, type_of

_DLPACK_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}
_DLPACK_BFLOAT = 4
_DLPACK_ON_GPU = (2, 13)  # CUDA's own memory, and managed memory
_DEFAULT_STREAM = 1  # as DLPack numbers it; an instance's stream follows it


@functools.cache
def numpy_type(code: int, bits: int) -> np.dtype[Any]:
    """For one of DLPack's types. bf16 is ml_dtypes', where that is installed."""
    if code != _DLPACK_BFLOAT:
        return np.dtype(f"{_DLPACK_KINDS[code]}{bits // 8}")
    try:
        bfloat16: type[np.generic] = importlib.import_module("ml_dtypes").bfloat16
    except ImportError:
        return RAW_BF16
    return np.dtype(bfloat16)


def readable(value: Any, dtype: np.dtype[Any], label: str) -> object:
    """A DLPack capsule, or an array of that type whose strides are whole elements."""
    if capsule := _from_pytorch(value):
        return capsule
    if isinstance(value, np.generic | bool | int | float | list | tuple | range):
        return _convert(value, dtype, label)
    if _is_tensor(value):
        return _export(value, label)

    array = np.asarray(value)
    if array.dtype == object and not isinstance(value, np.ndarray):
        raise RunError(f"{label} must be an array or a number, not {type(value).__name__}")
    if hasattr(value, "filled") and np.ma.is_masked(value):
        raise RunError(f"{label} has masked elements; give them values with filled()")
    array = _as_type(array, dtype, label)
    return array if _is_addressable(array) else array.astype(array.dtype.newbyteorder("="), "C")


def writable(value: Any, dtype: np.dtype[Any], label: str) -> object:
    """The same, over the value's own memory."""
    if capsule := _from_pytorch(value):
        return capsule
    if _is_tensor(value):
        return _export(value, label)
    if not isinstance(value, np.ndarray):
        raise RunError(f"{label} needs an array to be written to, not {type(value).__name__}")
    array = _as_type(np.asarray(value), dtype, label)
    if not array.flags.writeable:
        raise RunError(f"{label} is read-only")
    if not _is_addressable(array):
        raise RunError(f"{label} must have native byte order, and strides of whole elements")
    return array


def _from_pytorch(value: Any) -> object:
    """A capsule for a plain tensor on the CPU, at a fraction of the cost of its `__dlpack__`."""
    torch = sys.modules.get("torch")
    if torch is None or type(value) is not getattr(torch, "Tensor", None):
        return None
    try:
        if value.is_cpu and not value.requires_grad and not value.is_neg():
            return torch.to_dlpack(value)
    except (AttributeError, BufferError, RuntimeError):
        pass  # `_export` gives the reason.
    return None


def _is_tensor(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)


def _is_addressable(array: NDArray[Any]) -> bool:
    return array.dtype.isnative and all(stride % array.itemsize == 0 for stride in array.strides)


def _as_type(array: NDArray[Any], dtype: np.dtype[Any], label: str) -> NDArray[Any]:
    if element_name(array.dtype) != element_name(dtype):
        raise RunError(
            f"{label} is {type_of(array)}, but its elements must be {element_name(dtype)};"
            f" convert it with astype('{dtype.name}')"
        )
    return array.view(dtype) if RAW_BF16 in (array.dtype, dtype) else array


def _export(tensor: Any, label: str) -> object:
    try:
        # PyTorch exports a view that is negated lazily without its sign.
        if hasattr(tensor, "is_neg") and tensor.is_neg():
            raise BufferError("it is a negated view; use resolve_neg()")
        on_gpu = tensor.__dlpack_device__()[0] in _DLPACK_ON_GPU
        stream = _DEFAULT_STREAM if on_gpu else None
        try:
            return tensor.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # The producer predates DLPack 1.0.
            return tensor.__dlpack__(stream=stream)
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise RunError(f"{label} cannot be shared through DLPack: {error}") from error


def _convert(value: object, dtype: np.dtype[Any], label: str) -> NDArray[Any]:
    """A float may round to another float, but not overflow. Any other value must stay exact."""
    try:
        given = np.asarray(value)
    except (RuntimeError, TypeError, ValueError) as error:
        raise RunError(f"{label} is not an array: {error}") from None
    name = element_name(dtype)
    if element_name(given.dtype) == name:
        return _as_type(given, dtype, label).astype(dtype)
    if given.dtype.kind not in "biuf":
        raise RunError(f"{label} must hold numbers that fit {name}, not {given.dtype}")
    if dtype == RAW_BF16:
        raise RunError(f"{label} is bf16, and only the package ml_dtypes converts numbers to that")

    with np.errstate(all="ignore"):
        converted = given.astype(dtype)
        if given.dtype.kind == "f" and dtype.kind not in "biu":
            kept = np.isfinite(converted) == np.isfinite(given)
        else:
            kept = (converted.astype(given.dtype) == given) & ((converted < 0) == (given < 0))
    if not kept.all():
        raise RunError(f"{label} is {name}, which cannot hold {given[~kept][0]}")
    return converted
