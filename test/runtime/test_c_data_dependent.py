"""Results and working memory whose size data decides, and the sort that generated code calls."""

import ctypes as c

import numpy as np
import pytest

from c_interface import TYPE_CODES, Array, Instance, Model, Tensor, copy_of, fails, tensors
from stand_ins import build_library

X = np.array([3, -1, 0, 4, -5, 9])


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> Model:
    return Model(build_library(tmp_path_factory.mktemp("late") / "selecting.so", "selecting.c"))


@pytest.fixture
def instance(model: Model) -> Instance:
    return model.instance()


def held(instance: Instance) -> list[object]:
    return [copy_of(instance.held(i)).tolist() for i in range(3)]


def working_bytes(instance: Instance) -> int:
    count = c.c_size_t()
    instance.call("get_working_bytes", c.byref(count))
    return count.value


def test_results_stay_in_the_instance(instance: Instance) -> None:
    for size in [0, 6, 700_000, 1]:
        x = np.resize(X, size)
        instance.run_into("run", [x], [])
        assert held(instance) == [x[x > 0].tolist(), (x > 0).sum(), x[x < 0].tolist()]
        assert instance.held(0).data and instance.held(2).data


def test_a_result_may_be_the_next_input(instance: Instance) -> None:
    instance.run_into("run", [-np.arange(1, 4)], [])
    negative = instance.held(2)
    np.ctypeslib.as_array(c.cast(negative.data, c.POINTER(c.c_int64)), [3])[0] = 7
    instance.run_into("run", [negative], [])
    assert held(instance) == [[7], 1, [-2, -3]]


def test_a_buffer_of_the_right_sizes_is_filled(instance: Instance) -> None:
    x, strided = X.copy(), np.zeros(6, "i8")
    instance.run_into("run", [x], [strided[::2], Tensor(), x[:2]])
    assert (strided.tolist(), x[:2].tolist()) == ([3, 0, 4, 0, 9, 0], [-1, -5])


@pytest.mark.parametrize("size", [2, 4])
def test_a_buffer_of_other_sizes_fails_the_call(instance: Instance, size: int) -> None:
    buffer = np.zeros(size, "i8")
    with fails(f"INVALID_ARGUMENT: result 'positive' is i64[{size}], but must be i64[3]; data"):
        instance.run_into("run", [X], [buffer, Tensor(), Tensor()])
    assert not buffer.any()
    assert instance.state()[b"calls"] == 0


def test_the_sizes_are_not_known_beforehand(instance: Instance) -> None:
    instance.run("run", X)
    size = c.c_int64()
    instance.call("get_result_sizes", b"run", tensors([X]), 1, 2, 1, c.byref(size))
    assert size.value == -1
    assert held(instance) == [[3, 4, 9], 3, [-1, -5]]


def test_working_memory_counts_the_arena_and_slots_that_double(instance: Instance) -> None:
    seen = [working_bytes(instance)]
    for size in [1024, 1025, 2048, 8]:
        instance.run_into("hoard", [np.array(size)], [])
        seen.append(working_bytes(instance))
    instance.run("run", X)
    assert [*seen, working_bytes(instance)] == [0, 1024, 2048, 2048, 2048, 2048 + 64 + 64]


@pytest.mark.parametrize("size", [2**60, -1])
def test_a_slot_that_is_too_large_is_an_error(instance: Instance, size: int) -> None:
    with fails(f"OUT_OF_MEMORY: no memory ({size % 2**64} bytes)"):
        instance.run_into("hoard", [np.array(size)], [])
    assert instance.run("run", X).tolist() == [3, 4, 9]


def keys_to_sort() -> dict[str, Array]:
    generator = np.random.default_rng(0)
    specials = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, -5e-324, 1, -1]
    bits = generator.integers(2**64, size=5000, dtype="u8")
    return {
        "empty": np.zeros(0),
        "one": np.zeros(1),
        "specials": generator.choice(specials, 300),
        "floats": generator.normal(size=5000),
        "signed": bits.view("i8"),
        "unsigned": bits,
        "equal": np.zeros(5000, "i8"),
        "organ pipe": np.abs(np.arange(-50_000, 50_000)),
        "saw": np.arange(100_000) % 1000,
    }


@pytest.mark.parametrize("case", keys_to_sort())
@pytest.mark.parametrize("descending", [0, 1])
def test_the_sort_is_stable(instance: Instance, case: str, descending: int) -> None:
    keys = keys_to_sort()[case]
    code = np.array(TYPE_CODES[keys.dtype.kind])
    got = instance.run("sort", keys.view("u8"), code, np.array(descending))
    ranks = np.unique(keys, return_inverse=True)[1]
    np.testing.assert_array_equal(got, np.argsort(-ranks if descending else ranks, kind="stable"))
