"""Element types, and NumPy arrays as TensorProtos and as the operators that fill them."""

import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doppio.proto.caffe2_pb2 import TensorProto


class DataType(enum.IntEnum):
    """The numbers that the arguments `dtype` and `to` take."""

    UNDEFINED = TensorProto.UNDEFINED
    FLOAT = TensorProto.FLOAT
    INT32 = TensorProto.INT32
    BYTE = TensorProto.BYTE
    STRING = TensorProto.STRING
    BOOL = TensorProto.BOOL
    UINT8 = TensorProto.UINT8
    INT8 = TensorProto.INT8
    UINT16 = TensorProto.UINT16
    INT16 = TensorProto.INT16
    INT64 = TensorProto.INT64
    FLOAT16 = TensorProto.FLOAT16
    DOUBLE = TensorProto.DOUBLE


# For each NumPy type, its number and the field of a TensorProto that holds its values.
_STORAGE = {
    "float32": (TensorProto.FLOAT, "float_data"),
    "float64": (TensorProto.DOUBLE, "double_data"),
    "int64": (TensorProto.INT64, "int64_data"),
    "int32": (TensorProto.INT32, "int32_data"),
    "int16": (TensorProto.INT16, "int32_data"),
    "int8": (TensorProto.INT8, "int32_data"),
    "uint16": (TensorProto.UINT16, "int32_data"),
    "uint8": (TensorProto.UINT8, "int32_data"),
    "bool": (TensorProto.BOOL, "int32_data"),
    "float16": (TensorProto.FLOAT16, "int32_data"),
    "object": (TensorProto.STRING, "string_data"),
}

#: The number of each type that nets compute on.
ELEMENTS = {np.dtype(name): number for name, (number, _) in _STORAGE.items() if name != "object"}

# The operators that hold an array of each type exactly.
FILLS = {
    "float32": "GivenTensorFill",
    "int64": "GivenTensorInt64Fill",
    "int32": "GivenTensorIntFill",
    "int16": "GivenTensorInt16Fill",
    "bool": "GivenTensorBoolFill",
}


def data_type_of(dtype: np.dtype[Any]) -> int:
    if dtype.name not in _STORAGE:
        known = ", ".join(map(str, ELEMENTS))
        raise TypeError(f"a blob cannot hold {dtype}; it can hold {known}, and byte strings")
    return _STORAGE[dtype.name][0]


def dtype_of(data_type: int) -> np.dtype[Any]:
    for name, (number, _) in _STORAGE.items():
        if number == data_type:
            return np.dtype(name)
    raise TypeError(f"NumPy has no type for {TensorProto.DataType.Name(data_type)}")


def exceeds_float32(values: NDArray[Any]) -> bool:
    with np.errstate(over="ignore"):
        return not np.array_equal(values.astype(np.float32), values, equal_nan=True)


def factors_of(values: NDArray[np.float64]) -> list[NDArray[Any]]:
    """Arrays of int64 and float32 whose product, taken in order in float64, is exactly `values`.

    The first holds the significands, the last the zeros, infinities and NaNs, and the others
    powers of two.
    """
    is_ordinary = np.isfinite(values) & (values != 0)
    fractions, exponents = np.frexp(np.where(is_ordinary, values, 1))
    factors: list[Any] = [np.ldexp(fractions, 53).astype(np.int64)]
    exponents = exponents - 53
    while exponents.any():
        step = np.clip(exponents, -126, 126)
        factors.append(np.ldexp(np.float32(1), step))
        exponents = exponents - step
    factors.append(np.where(is_ordinary, 1, values).astype(np.float32))
    return list(map(np.asarray, factors))


def NumpyArrayToCaffe2Tensor(arr: NDArray[Any], name: str | None = None) -> TensorProto:
    """The array as a message."""
    array = arr.astype(object) if arr.dtype.kind == "S" else arr
    tensor = TensorProto(dims=array.shape, data_type=data_type_of(array.dtype), name=name)
    field = _STORAGE[array.dtype.name][1]
    if array.dtype.name == "float16":
        array = array.astype(np.float16).view(np.uint16)
    if field == "int32_data":
        array = array.astype(np.int32)
    getattr(tensor, field).extend(array.ravel().tolist())
    return tensor


def Caffe2TensorToNumpyArray(tensor: TensorProto) -> NDArray[Any]:
    """The message's values."""
    dtype = dtype_of(tensor.data_type)
    values = list(getattr(tensor, _STORAGE[dtype.name][1]))
    if tensor.HasField("raw_data"):
        array = np.frombuffer(tensor.raw_data, dtype).copy()
    elif dtype == np.float16:
        array = np.array(values, np.uint16).view(dtype)
    else:
        array = np.array(values, dtype)
    return array.reshape(tuple(tensor.dims))
