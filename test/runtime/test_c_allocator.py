"""An instance whose memory comes from the application."""

import ctypes as c
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from allocators import Allocator, fail_each_allocation
from c_interface import Array, Model, Options, copy_of, custom_operator, fails
from conftest import execute
from stand_ins import build_application, build_library

KEEP = """
!x = tensor<?xf32, #net.sizes<"n">>
!kept = tensor<?xf32, #net.sizes<"m">>
func.func @run(%x: !x) -> !kept {
  %kept = net.call "keep" (%x) binds ["m"] : (!x) -> !kept
  %y = net.neg %kept : !kept
  return %y : !kept
}"""


@pytest.fixture(scope="module")
def toy(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build_library(tmp_path_factory.mktemp("allocator") / "toy.so", "toy.c")


def as_lists(state: dict[bytes, Array]) -> dict[bytes, Any]:
    return {name: array.tolist() for name, array in state.items()}


def test_any_allocation_of_calls_and_checkpoints_may_fail(toy: Path, tmp_path: Path) -> None:
    def life(options: dict[str, Any], attempt: Any) -> object:
        instance = attempt(Model(toy).instance, num_threads=3, **options)
        sums = []
        for count in [2, 100, 110]:
            x = np.arange(3 * count, dtype="f4").reshape(3, count).T
            sums.append(attempt(instance.run, "run", x, x).tolist())
        attempt(instance.run, "train", np.array(1))
        attempt(instance.save, tmp_path / "state")
        attempt(instance.run, "train", np.array(2))
        attempt(instance.load, tmp_path / "state")
        return sums, as_lists(instance.state())

    assert fail_each_allocation(life) >= 15
    assert [path.name for path in tmp_path.iterdir()] == ["state"]


def test_any_allocation_of_carried_state_may_fail(tmp_path: Path) -> None:
    model = Model(build_library(tmp_path / "carrying.so", "carrying.c"))

    def life(options: dict[str, Any], attempt: Any) -> object:
        first, second = (attempt(model.instance, **options) for _ in range(2))
        for count in [3, 20, 50]:
            attempt(first.run, "run", np.arange(2 * count).reshape(2, count))
        attempt(first.save, tmp_path / "state")
        attempt(second.load, tmp_path / "state")
        attempt(first.write, b"cache", np.ones((3, 500), "i8"))
        return as_lists(first.state()), as_lists(second.state())

    assert fail_each_allocation(life) >= 20


def test_any_allocation_whose_size_data_decides_may_fail(doppio: Any) -> None:
    model = Model(doppio.compile(KEEP).path)
    hook = custom_operator(lambda name, x: [x[x > 0]])

    def life(options: dict[str, Any], attempt: Any) -> object:
        instance = attempt(model.instance, custom_operator=hook, **options)
        for count in [5, 500]:
            attempt(instance.run_into, "run", [np.arange(-3, count, dtype="f4")], [])
        return copy_of(instance.held(0)).tolist()

    assert fail_each_allocation(life) >= 8


def test_no_memory_comes_from_elsewhere(toy: Path, tmp_path: Path) -> None:
    program = build_application(tmp_path / "frugal", "frugal.c", toy, "-rdynamic")
    execute(program, tmp_path / "state")


def test_memory_that_is_not_aligned_is_given_back(toy: Path) -> None:
    allocator = Allocator(skew=16)
    with fails("OUT_OF_MEMORY: cannot allocate the instance"):
        Model(toy).instance(**allocator.options)
    assert allocator.count == 1
    allocator.assert_all_is_back()


@pytest.mark.parametrize("half", ["allocate", "deallocate"])
def test_half_of_an_allocator_is_refused(toy: Path, half: str) -> None:
    with fails("INVALID_ARGUMENT: only one of allocate and deallocate is set"):
        Model(toy).instance(**{half: Allocator().options[half]})


def test_what_follows_shorter_options_is_not_read(toy: Path) -> None:
    allocator = Allocator()
    Model(toy).instance(struct_size=Options.allocate.offset, **allocator.options)
    assert allocator.count == 0
    assert Options.allocate.offset == 10 * c.sizeof(c.c_void_p)
