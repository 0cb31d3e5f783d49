"""doppio.h for ctypes. It is written out rather than generated, so it pins the binary interface."""

import ctypes as c
import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

Array = NDArray[Any]
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}


class Status(IntEnum):
    OK = 0
    INVALID_ARGUMENT = 1
    NOT_FOUND = 2
    OUT_OF_MEMORY = 3
    UNSUPPORTED = 4
    RUN_FAILED = 5
    BUSY = 6
    IO_FAILED = 7
    BAD_CHECKPOINT = 8
    DEVICE_FAILED = 9
    CANCELLED = 10


class Failure(Exception):
    """Prints as 'STATUS: message'."""


def fails(message: str) -> pytest.RaisesExc[Failure]:
    return pytest.raises(Failure, match=re.escape(message))


class Dtype(c.Structure):
    _fields_ = (("code", c.c_uint8), ("bits", c.c_uint8), ("lanes", c.c_uint16))


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("dtype", Dtype),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class ModelInfo(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("compiler_version", c.c_char_p),
        ("cpu", c.c_char_p),
        ("num_entries", c.c_size_t),
        ("num_state", c.c_size_t),
        ("device_type", c.c_int64),
    )


class EntryInfo(c.Structure):
    _fields_ = (("name", c.c_char_p), ("num_inputs", c.c_size_t), ("num_results", c.c_size_t))


class TensorInfo(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("dtype", Dtype),
        ("rank", c.c_int32),
        ("sizes", c.POINTER(c.c_int64)),
        ("size_names", c.POINTER(c.c_char_p)),
    )


Task = c.CFUNCTYPE(None, c.c_void_p, c.c_int32)
ParallelFor = c.CFUNCTYPE(None, c.c_void_p, Task, c.c_void_p, c.c_int32)
AllReduce = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.POINTER(Tensor), c.c_void_p)
SizeResult = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_size_t, c.c_int32, c.c_void_p, c.c_void_p)


class CustomCall(c.Structure):
    _fields_ = (
        ("struct_size", c.c_uint32),
        ("name", c.c_char_p),
        ("inputs", c.POINTER(Tensor)),
        ("num_inputs", c.c_size_t),
        ("results", c.POINTER(Tensor)),
        ("num_results", c.c_size_t),
        ("size_result", SizeResult),
    )


CustomOperator = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.POINTER(CustomCall), c.c_void_p)
Allocate = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t)
Deallocate = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t)


class Step(c.Structure):
    _fields_ = (
        ("struct_size", c.c_uint32),
        ("depth", c.c_int32),
        ("name", c.c_char_p),
        ("nodes", c.c_void_p),
        ("begin_ns", c.c_int64),
        ("end_ns", c.c_int64),
        ("flops", c.c_int64),
    )


Observer = c.CFUNCTYPE(None, c.c_void_p, c.POINTER(Step))
ShouldCancel = c.CFUNCTYPE(c.c_int32, c.c_void_p)


class Options(c.Structure):
    _fields_ = (
        ("struct_size", c.c_uint32),
        ("num_threads", c.c_int32),
        ("parallel_for", ParallelFor),
        ("parallel_for_context", c.c_void_p),
        ("all_reduce", AllReduce),
        ("all_reduce_context", c.c_void_p),
        ("device_id", c.c_int64),
        ("cuda_stream", c.c_void_p),
        ("nccl_communicator", c.c_void_p),
        ("custom_operator", CustomOperator),
        ("custom_operator_context", c.c_void_p),
        ("allocate", Allocate),
        ("deallocate", Deallocate),
        ("allocator_context", c.c_void_p),
        ("observer", Observer),
        ("observer_context", c.c_void_p),
        ("should_cancel", ShouldCancel),
        ("should_cancel_context", c.c_void_p),
    )


POINTER, SIZE = c.c_void_p, c.c_size_t


def fallible(*between_handle_and_error: Any) -> Any:
    return c.CFUNCTYPE(c.c_int32, POINTER, *between_handle_and_error, POINTER)


class Functions(c.Structure):
    _fields_ = (
        ("abi_version", c.c_uint32),
        ("struct_size", c.c_uint32),
        ("describe_model", fallible(SIZE, POINTER)),
        ("describe_entry", fallible(SIZE, SIZE, POINTER)),
        ("describe_input", fallible(POINTER, SIZE, SIZE, POINTER)),
        ("describe_result", fallible(POINTER, SIZE, SIZE, POINTER)),
        ("describe_state", fallible(SIZE, SIZE, POINTER)),
        ("create_instance", fallible(POINTER, POINTER)),
        ("destroy_instance", c.CFUNCTYPE(None, POINTER)),
        ("run", fallible(POINTER, POINTER, SIZE, POINTER, SIZE)),
        ("get_result", fallible(SIZE, POINTER)),
        ("get_result_sizes", fallible(POINTER, POINTER, SIZE, SIZE, c.c_int32, POINTER)),
        ("get_arena_bytes", fallible(POINTER, POINTER, SIZE, POINTER)),
        ("read_state", fallible(POINTER, POINTER)),
        ("write_state", fallible(POINTER, POINTER)),
        ("get_working_bytes", fallible(POINTER)),
        ("save_checkpoint", fallible(POINTER)),
        ("load_checkpoint", fallible(POINTER)),
        ("reset_carried", fallible()),
        ("get_state_sizes", fallible(POINTER, c.c_int32, POINTER)),
        ("cancel", fallible()),
    )


def tensor(array: Array, **overrides: Any) -> Tensor:
    """Borrows the array's memory."""
    sizes = c.c_int64 * array.ndim
    fields = {
        "data": array.ctypes.data,
        "device_type": 1,
        "ndim": array.ndim,
        "dtype": Dtype(TYPE_CODES[array.dtype.kind], 8 * array.itemsize, 1),
        "shape": sizes(*array.shape),
        "strides": sizes(*(stride // array.itemsize for stride in array.strides)),
    }
    return Tensor(**(fields | overrides))


def tensors(items: Sequence[Array | Tensor]) -> c.Array[Tensor]:
    return (Tensor * len(items))(*(x if isinstance(x, Tensor) else tensor(x) for x in items))


def numpy_type(dtype: Dtype) -> str:
    kind = next(kind for kind, code in TYPE_CODES.items() if code == dtype.code)
    return f"{kind}{dtype.bits // 8}"


def copy_of(dense: Tensor) -> Array:
    array = np.empty(dense.shape[: dense.ndim], numpy_type(dense.dtype))
    c.memmove(array.ctypes.data, dense.data, array.nbytes)
    return array


def custom_operator(function: Callable[..., Sequence[Array]]) -> Any:
    """`function` takes the operator's name and its inputs, and gives its results."""

    def compute(context: int, pointer: Any, error: int) -> int:
        call = pointer[0]
        inputs = [copy_of(given) for given in call.inputs[: call.num_inputs]]
        for index, array in enumerate(function(call.name.decode(), *inputs)):
            if status := call.size_result(pointer, index, array.ndim, tensor(array).shape, error):
                return int(status)
            c.memmove(call.results[index].data, array.tobytes(), array.nbytes)
        return Status.OK

    return CustomOperator(compute)


class Handle:
    """A model or an instance, both of which start with a pointer to the table of functions."""

    def __init__(self, address: c.c_void_p) -> None:
        self.address = address
        self.functions = c.cast(address, c.POINTER(c.POINTER(Functions)))[0][0]

    def call(self, function: str, *arguments: Any) -> None:
        error = c.create_string_buffer(1024)
        status = Status(getattr(self.functions, function)(self.address, *arguments, error))
        if status != Status.OK:
            raise Failure(f"{status.name}: {error.value.decode(errors='replace')}")


class Instance(Handle):
    def __init__(self, address: c.c_void_p, model: "Model") -> None:
        super().__init__(address)
        self.model = model

    def __del__(self) -> None:
        self.functions.destroy_instance(self.address)

    def run_into(
        self, entry: str, inputs: Sequence[Array | Tensor], results: Sequence[Array | Tensor]
    ) -> None:
        buffers = tensors(results) if results else None
        self.call("run", entry.encode(), tensors(inputs), len(inputs), buffers, len(results))

    def held(self, index: int) -> Tensor:
        result = Tensor()
        self.call("get_result", index, c.byref(result))
        return result

    def run(self, entry: str, *inputs: Array | Tensor) -> Array:
        """Returns the first result."""
        self.run_into(entry, inputs, [])
        return copy_of(self.held(0))

    def state_sizes(self, name: bytes, rank: int) -> list[int]:
        sizes = (c.c_int64 * rank)()
        self.call("get_state_sizes", name, rank, sizes)
        return list(sizes)

    def state(self) -> dict[bytes, Array]:
        arrays = {}
        for index in range(self.model.describe("model", ModelInfo()).num_state):
            info = self.model.describe("state", TensorInfo(), index)
            sizes = self.state_sizes(info.name, info.rank)
            arrays[info.name] = np.empty(sizes, numpy_type(info.dtype))
            self.call("read_state", info.name, c.byref(tensor(arrays[info.name])))
        return arrays

    def write(self, name: bytes, array: Array) -> None:
        self.call("write_state", name, c.byref(tensor(array)))

    def reset(self) -> None:
        self.call("reset_carried")

    def cancel(self) -> bool:
        """Returns whether it reached a call."""
        return bool(self.functions.cancel(self.address, None) == Status.OK)

    def save(self, path: Path) -> None:
        self.call("save_checkpoint", bytes(path))

    def load(self, path: Path) -> None:
        self.call("load_checkpoint", bytes(path))


class Model(Handle):
    def __init__(self, library: Path) -> None:
        get_model = c.CDLL(str(library)).doppio_get_model
        get_model.restype = c.c_void_p
        super().__init__(c.c_void_p(get_model()))

    def describe(self, what: str, info: Any, *which: bytes | int) -> Any:
        self.call(f"describe_{what}", *which, c.sizeof(info), c.byref(info))
        return info

    def instance(self, **options: Any) -> Instance:
        address = c.c_void_p()
        given = Options(**({"struct_size": c.sizeof(Options)} | options))
        self.call("create_instance", c.byref(given), c.byref(address))
        return Instance(address, self)
