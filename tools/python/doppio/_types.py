"""Types as the compiler spells them, such as 'f32[batch,3]'."""

from collections.abc import Iterable
from typing import Any

import numpy as np

#: NumPy lacks bf16. Without the package ml_dtypes, it is two raw bytes.
RAW_BF16 = np.dtype("V2")


def element_name(dtype: np.dtype[Any]) -> str:
    """NumPy's name for a type that the compiler lacks."""
    if dtype.name == "bfloat16" or dtype == RAW_BF16:
        return "bf16"
    return f"{dtype.kind}{dtype.itemsize * 8}" if dtype.kind in "iuf" else dtype.name


def type_text(element: np.dtype[Any] | str, sizes: Iterable[int | str]) -> str:
    name = element if isinstance(element, str) else element_name(element)
    return f"{name}[{','.join(map(str, sizes))}]"


def type_of(value: Any) -> str:
    """The type of an array or a tensor."""
    if not (hasattr(value, "dtype") and hasattr(value, "shape")):
        value = np.from_dlpack(value) if hasattr(value, "__dlpack__") else np.asarray(value)
    dtype = value.dtype
    if not isinstance(dtype, np.dtype):
        name = str(dtype).rpartition(".")[2]  # as in torch.float32
        dtype = RAW_BF16 if name == "bfloat16" else np.dtype(name)
    return type_text(dtype, value.shape)
