"""DLPack tensors on a GPU. The driver is chosen when a process starts, so each test has its own."""

import ctypes
import gc
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import doppio
from on_gpu import REAL_GPU, STAND_INS
from small_onnx import NON_ZERO, output_of, scaling, start_script

CUDA = 2


class Header(ctypes.Structure):
    """The start of a DLTensor."""

    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
    ]


def header_of(capsule):
    open_capsule = ctypes.pythonapi.PyCapsule_GetPointer
    open_capsule.restype, open_capsule.argtypes = (
        ctypes.c_void_p,
        [ctypes.py_object, ctypes.c_char_p],
    )
    return Header.from_address(open_capsule(capsule, b"dltensor"))


def driver(function, *arguments):
    assert getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments) == 0


def in_context(case):
    """The stand-ins report whatever is still held when the process ends."""
    context = ctypes.c_void_p()
    driver("cuInit", 0)
    driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    driver("cuCtxPushCurrent_v2", context)
    case()
    gc.collect()
    driver("cuCtxPopCurrent_v2", ctypes.byref(context))
    driver("cuDevicePrimaryCtxRelease_v2", 0)


class OnGpu:
    def __init__(self, values):
        self.array, self.data = np.float32(values), ctypes.c_void_p()
        size = ctypes.c_size_t(self.array.nbytes)
        driver("cuMemAlloc_v2", ctypes.byref(self.data), size)
        driver("cuMemcpyHtoD_v2", self.data, self.array.ctypes, size)

    def __del__(self):
        driver("cuMemFree_v2", self.data)

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, stream=None):
        capsule = self.array.__dlpack__()
        header = header_of(capsule)
        header.data, header.device_type = self.data, CUDA
        return capsule


def fetch(tensor, dtype=np.float32):
    assert tensor.__dlpack_device__() == (CUDA, 0)
    capsule = tensor.__dlpack__()
    header = header_of(capsule)
    array = np.empty(header.shape[: header.ndim], dtype)
    size = ctypes.c_size_t(array.nbytes)
    driver("cuMemcpyDtoH_v2", array.ctypes, ctypes.c_void_p(header.data), size)
    return array


def results_are_where_the_inputs_are():
    model, x, out = doppio.compile(scaling(2), target="cuda"), OnGpu([1, 2]), OnGpu([0, 0])
    assert_array_equal(model([1, 2]), np.float32([2, 4]), strict=True)
    twice = model(x)
    again = model(twice)
    assert model.run({"x": again}, out={"y": out})["y"] is out
    del model
    gc.collect()
    assert_array_equal([fetch(twice), fetch(again), fetch(out)], [[2, 4], [4, 8], [8, 16]])


def data_decides_a_size():
    model = doppio.compile(NON_ZERO, target="cuda")
    results = [model(OnGpu(x)) for x in ([0, 5, 7], [1, 0, 0])]
    assert [fetch(result, np.int64).tolist() for result in results] == [[[1, 2]], [[0]]]


def a_cpu_library_refuses_them():
    with pytest.raises(doppio.RunError, match="input 'x'"):
        doppio.compile(scaling(2))(OnGpu([1]))


@pytest.mark.skipif(not (STAND_INS / "libcuda.so.1").exists(), reason="there is no CUDA target")
@pytest.mark.parametrize(
    "case", [results_are_where_the_inputs_are, data_decides_a_size, a_cpu_library_refuses_them]
)
def test_on_gpu(case):
    env = dict(os.environ)
    if not REAL_GPU:
        env["LD_LIBRARY_PATH"] = str(STAND_INS)
    script = f"import {__name__} as cases; cases.in_context(cases.{case.__name__})"
    assert output_of(start_script(script, cwd=Path(__file__).parent, env=env)) == ""
