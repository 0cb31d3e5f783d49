"""Descriptions, calls and state through the C interface, and every way to call it wrongly."""

import ctypes as c
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

from c_interface import (
    Array,
    Dtype,
    EntryInfo,
    Failure,
    Instance,
    Model,
    ModelInfo,
    Options,
    Status,
    Tensor,
    TensorInfo,
    copy_of,
    fails,
    tensor,
    tensors,
)
from stand_ins import build_library

BIAS = np.array([10, 20, 30], "f4")


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> Model:
    return Model(build_library(tmp_path_factory.mktemp("calls") / "toy.so", "toy.c"))


@pytest.fixture
def instance(model: Model) -> Instance:
    return model.instance()


def rows(count: int) -> Array:
    return np.arange(3 * count, dtype="f4").reshape(count, 3)


def sizes(*values: int) -> c.Array[c.c_int64]:
    return (c.c_int64 * len(values))(*values)


def test_a_model_describes_itself(model: Model) -> None:
    assert model.functions.abi_version == 1
    info = model.describe("model", ModelInfo())
    assert (info.name, info.compiler_version, info.cpu) == (b"toy", b"1.2.3", b"toy-cpu")
    assert (info.num_entries, info.num_state) == (4, 2)
    entry = model.describe("entry", EntryInfo(), 2)
    assert (entry.name, entry.num_inputs, entry.num_results) == (b"spread", 3, 2)
    y = model.describe("input", TensorInfo(), b"run", 1)
    assert (y.name, y.dtype.code, y.dtype.bits, y.rank) == (b"y", 2, 32, 2)
    assert (y.sizes[:2], y.size_names[:2]) == ([-1, 3], [b"batch", None])
    assert model.describe("result", TensorInfo(), b"run", 1).size_names[0] == b"2*batch"
    assert model.describe("state", TensorInfo(), 1).name == b"steps"


def test_a_description_fits_an_older_or_a_newer_header(model: Model) -> None:
    older = ModelInfo(num_state=77)
    model.call("describe_model", ModelInfo.num_state.offset, c.byref(older))
    assert (older.num_entries, older.num_state) == (4, 77)
    newer = model.describe("model", sizes(*[-1] * 7))
    assert list(newer)[3:] == [4, 2, 1, 0]


def test_what_does_not_exist_is_not_described(model: Model) -> None:
    with fails("NOT_FOUND: there is no entry with index 4"):
        model.describe("entry", EntryInfo(), 4)
    with fails("NOT_FOUND: there is no input with index 2"):
        model.describe("input", TensorInfo(), b"run", 2)
    with fails("NOT_FOUND: the model has no entry 'walk'; it has 'run', 'train'"):
        model.describe("result", TensorInfo(), b"walk", 0)
    with fails("INVALID_ARGUMENT: out_info is null"):
        model.call("describe_model", 8, None)


def test_options_are_checked(model: Model) -> None:
    with fails("INVALID_ARGUMENT: num_threads is -1"):
        model.instance(num_threads=-1)
    with fails("INVALID_ARGUMENT: the options' struct_size is 0"):
        model.instance(struct_size=0)
    for option in ["device_id", "cuda_stream", "nccl_communicator"]:
        with fails("UNSUPPORTED: an option for a GPU is set; compile with --target cuda"):
            model.instance(**{option: 1})
        model.instance(struct_size=Options.device_id.offset, **{option: 1})


def test_a_newer_option_is_refused_only_when_it_is_set(model: Model) -> None:
    options, address = (Options * 2)(Options(2 * c.sizeof(Options))), c.c_void_p()
    model.call("create_instance", options, c.byref(address))
    model.functions.destroy_instance(address)
    options[1].num_threads = 1
    with fails("UNSUPPORTED: an option is set that is newer than the library"):
        model.call("create_instance", options, c.byref(address))


def test_one_instance_serves_every_size(instance: Instance) -> None:
    for count in [2, 0, 1, 500, 300_000, 3]:
        x = rows(count)
        np.testing.assert_array_equal(instance.run("run", x, x), 2 * x + BIAS, strict=True)
        np.testing.assert_array_equal(copy_of(instance.held(1)), x[:, ::2].ravel())


def test_results_go_to_the_caller_or_stay_one_by_one(instance: Instance) -> None:
    x, ends = rows(2), np.empty(4, "f4")
    instance.run_into("run", [x, x], [Tensor(), ends])
    assert ends.tolist() == [0, 2, 3, 5]
    np.testing.assert_array_equal(copy_of(instance.held(0)), 2 * x + BIAS)
    assert instance.held(0).strides[:2] == [3, 1]
    with fails("NOT_FOUND: result 'ends' went to the caller's buffer"):
        instance.held(1)


def test_a_held_result_can_be_the_next_input(instance: Instance) -> None:
    x = rows(40)
    first = instance.run("run", x, x)
    np.testing.assert_array_equal(instance.run("run", instance.held(0), x), first + x + BIAS)


def test_a_smaller_call_reuses_memory(instance: Instance) -> None:
    instance.run("run", rows(100), rows(100))
    before = instance.held(0).data
    instance.run("run", rows(7), rows(7))
    assert instance.held(0).data == before


def misaligned(array: Array) -> Array:
    moved = np.empty(array.nbytes + 1, "u1")[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "transposed": np.asfortranarray,
    "padded rows": lambda x: np.hstack([x, x])[:, :3],
    "every other": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "misaligned": misaligned,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_buffers_may_have_any_layout(instance: Instance, layout: str) -> None:
    x, total = rows(50), LAYOUTS[layout](np.zeros((50, 3), "f4"))
    instance.run_into("run", [LAYOUTS[layout](x), x], [total, Tensor()])
    np.testing.assert_array_equal(total, 2 * x + BIAS)


def test_an_input_may_be_broadcast_offset_or_without_strides(instance: Instance) -> None:
    x, longer = np.broadcast_to(BIAS, (4, 3)), rows(5)
    y = tensor(longer[:4], byte_offset=12, strides=None)
    np.testing.assert_array_equal(instance.run("run", x, y), longer[1:] + 2 * BIAS)


@pytest.mark.parametrize("shift", [0, 1])
def test_a_result_may_overlap_an_input(instance: Instance, shift: int) -> None:
    memory = rows(41)
    instance.run_into("run", [memory[:40], rows(40)], [memory[shift : shift + 40], Tensor()])
    np.testing.assert_array_equal(memory[shift : shift + 40], 2 * rows(40) + BIAS)


def test_an_empty_input_needs_no_data(instance: Instance) -> None:
    empty = tensor(rows(0), data=None)
    assert instance.run("run", empty, empty).shape == (0, 3)


def test_sizes_are_known_before_the_call(instance: Instance) -> None:
    x = tensor(rows(5), data=None)
    result, arena = sizes(0), c.c_size_t()
    instance.call("get_result_sizes", b"run", tensors([x, x]), 2, 1, 1, result)
    instance.call("get_arena_bytes", b"run", tensors([x, x]), 2, c.byref(arena))
    assert (result[0], arena.value) == (10, 60)
    with fails("INVALID_ARGUMENT: result 'sum' has rank 2, not 1"):
        instance.call("get_result_sizes", b"run", tensors([x, x]), 2, 0, 1, result)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dtype": Dtype(2, 64, 1)}, "input 'y' is f64[2,3], but must be f32[batch,3]"),
        ({"dtype": Dtype(2, 32, 4)}, "input 'y' is (code 2, 32 bits, 4 lanes)[2,3]"),
        ({"ndim": 1_000_000}, "input 'y' has rank 1000000"),
        ({"shape": None}, "input 'y' has a null shape"),
        ({"shape": sizes(2, 4)}, "input 'y' is f32[2,4]"),
        ({"shape": sizes(1, 3)}, "input 'y' has batch = 1 on axis 0, but input 'x' has batch = 2"),
        ({"shape": sizes(-1, 3)}, "input 'y' has size -1 on axis 0"),
        ({"shape": sizes(2**31, 3)}, "input 'y' has size 2147483648 on axis 0"),
        ({"strides": sizes(-(2**63), 1)}, "input 'y' has sizes [2,3] and strides [-92233720368"),
        ({"strides": sizes(3, 2**62)}, "input 'y' has sizes [2,3] and strides [3,461168601842738"),
        ({"strides": sizes(-(2**50), 1)}, "input 'y' has sizes [2,3] and strides [-11258999068"),
        (
            {"byte_offset": 2**63, "strides": None},
            f"input 'y' has sizes [2,3], which from byte_offset {2**63} reach outside of any "
            "memory",
        ),
        ({"data": None}, "input 'y' has null data"),
        ({"device_type": 2}, "input 'y' is on a device of type 2"),
    ],
)
def test_a_bad_input_is_named(instance: Instance, fields: dict[str, Any], message: str) -> None:
    x = rows(2)
    with fails("INVALID_ARGUMENT: " + message):
        instance.run("run", x, tensor(x, **fields))
    np.testing.assert_array_equal(instance.run("run", x, x), 2 * x + BIAS)


def test_a_bad_result_is_named(instance: Instance) -> None:
    x, memory = rows(2), np.empty(6, "f4")
    with fails("result 'ends' is f32[6], but must be f32[4]"):
        instance.run_into("run", [x, x], [Tensor(), memory])
    with fails("results 'sum' and 'ends' overlap"):
        instance.run_into("run", [x, x], [memory.reshape(2, 3), memory[2:]])
    with fails("result 'ends' has sizes [4] and strides [0], so its elements may overlap"):
        instance.run_into("run", [x, x], [Tensor(), np.broadcast_to(memory[0], 4)])
    instance.run("run", x, x)
    with fails("result 'sum' points into the instance"):
        instance.run_into("run", [x, x], [instance.held(0), Tensor()])


def test_strided_results_may_interleave_but_share_no_byte(instance: Instance) -> None:
    random, memory, x, refused = np.random.default_rng(0), np.zeros(512, "u1"), rows(2), 0

    def view(*shape: int) -> Array:
        strides = 4 * random.integers(-7, 8, len(shape))
        return np.ndarray(shape, "f4", memory, 240 + random.integers(24), strides)

    for _ in range(2000):
        total, ends = view(2, 3), view(4)
        try:
            instance.run_into("run", [x, x], [total, ends])
        except Failure as failure:
            assert "overlap" in str(failure)
            assert "may overlap" in str(failure) or np.shares_memory(total, ends)
            refused += 1
        else:
            assert (total == 2 * x + BIAS).all() and ends.tolist() == [0, 2, 3, 5]
            assert not np.shares_memory(total, ends)
    assert 1000 < refused < 1900


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", None, None, 0, None, 0), "the entry's name is null"),
        (("run", b"run", None, 2, None, 0), "the array of inputs is null"),
        (("run", b"run", None, 1, None, 0), "entry 'run' has 2 inputs, not 1: 'x', 'y'"),
        (("get_result", 0, None), "out_tensor is null"),
        (("get_result_sizes", b"run", None, 2, 0, 2, None), "out_sizes is null"),
        (("get_arena_bytes", b"run", None, 2, None), "out_bytes is null"),
        (("read_state", None, None), "the state's name is null"),
        (("read_state", b"bias", None), "destination is null"),
        (("write_state", b"bias", None), "source is null"),
    ],
)
def test_null_is_refused(instance: Instance, arguments: tuple[Any, ...], message: str) -> None:
    with fails("INVALID_ARGUMENT: " + message):
        instance.call(*arguments)
    function, *rest = arguments
    status = getattr(instance.functions, function)(instance.address, *rest, None)
    assert status == Status.INVALID_ARGUMENT


def test_sizes_that_the_net_refuses_are_shown(instance: Instance) -> None:
    with fails("INVALID_ARGUMENT: node 'unlucky' (Reshape): the sizes do not fit (batch = 13)"):
        instance.run("run", rows(13), rows(13))


def test_a_failed_allocation_is_an_error(instance: Instance) -> None:
    x, vast = rows(2), np.broadcast_to(BIAS, (2**31 - 1, 3))
    with fails(f"OUT_OF_MEMORY: cannot allocate {2**60} bytes for the arena"):
        instance.run("run", vast, vast)
    np.testing.assert_array_equal(instance.run("run", x, x), 2 * x + BIAS)


def test_state_lasts_and_belongs_to_one_instance(model: Model, instance: Instance) -> None:
    assert [instance.run("train", np.array(1)) for _ in range(3)] == [1, 2, 3]
    zeros = np.zeros((1, 3), "f4")
    assert instance.run("run", zeros, zeros).tolist() == [[10, 23, 30]]
    assert model.instance().run("run", zeros, zeros).tolist() == [[10, 20, 30]]


def test_a_failed_call_keeps_the_state_and_has_no_results(instance: Instance) -> None:
    instance.run("train", np.array(0))
    with fails("RUN_FAILED: node 'pick' (Gather): an index is out of range"):
        instance.run("train", np.array(3))
    with fails("NOT_FOUND: there are no results"):
        instance.held(0)
    assert instance.run("train", np.array(0)) == 2


def test_state_is_read_and_written_by_name(instance: Instance) -> None:
    values, read = np.arange(6, dtype="f4"), np.empty(3, "f4")
    instance.call("write_state", b"bias", tensors([values[::2]]))
    with fails("INVALID_ARGUMENT: state 'bias' is f32[6], but must be f32[3]"):
        instance.call("write_state", b"bias", tensors([values]))
    with fails("NOT_FOUND: the model has no state 'weights'"):
        instance.call("read_state", b"weights", tensors([read]))
    instance.call("read_state", b"bias", tensors([read[::-1]]))
    assert read.tolist() == [4, 2, 0]
