"""The custom operators that an application computes for a compiled library."""

import ctypes as c
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from c_interface import Array, CustomOperator, Model, Options, Status, custom_operator, fails
from conftest import ROOT, execute
from stand_ins import clang

# It adds to its state before the calls, and the calls are in a loop that may run in parallel.
FILTER = """
!x = tensor<?xf32, #net.sizes<"n">>
!kept = tensor<?xf32, #net.sizes<"m">>
net.state @calls "calls" = dense<0.0> : tensor<f32>
func.func @run(%x: !x {net.name = "x"}) -> (!kept {net.name = "y"}) {
  %old = net.read @calls : tensor<f32>
  %new = net.exp %old : tensor<f32>
  net.write @calls, %new : tensor<f32>
  net.call "note" (%old) binds [] : (tensor<f32>) -> ()
  %kept = net.call "keep" (%x) binds ["m"] : (!x) -> !kept
  %y = net.tanh %kept : !kept
  return %y : !kept
}"""
TURNS = """
!v = tensor<1xi64>
func.func @run() -> (tensor<64xi64> {net.name = "y"}) {
  %y = net.loop parallel "t" to <64> carry() binds [] : () -> tensor<64xi64> {
    %first = net.call "count" () binds [] : () -> !v
    %second = net.call "count" () binds [] : () -> !v
    %sum = net.add %first, %second : !v
    net.yield %sum : !v
  }
  return %y : tensor<64xi64>
}"""
X = np.array([3, -1, 4], "f4")


@pytest.fixture
def model(doppio: Any) -> Model:
    return Model(doppio.compile(FILTER).path)


def keep_positive(name: str, x: Array) -> list[Array]:
    return [x[x > 0]] if name == "keep" else []


def test_the_application_chooses_sizes(model: Model) -> None:
    hook = custom_operator(keep_positive)
    instance = model.instance(custom_operator=hook)
    for x in [X, -np.abs(X), np.arange(-5, 50000, dtype="f4"), X[:0]]:
        np.testing.assert_allclose(instance.run("run", x), np.tanh(x[x > 0]), rtol=1e-6)


def test_calls_keep_their_number_and_their_order(doppio: Any) -> None:
    numbers = iter(range(128))
    hook = custom_operator(lambda name: [np.array([next(numbers)])])
    instance = Model(doppio.compile(TURNS).path).instance(custom_operator=hook, num_threads=4)
    assert instance.run("run").tolist() == list(range(1, 256, 4))


def test_failures_leave_the_state_unchanged(model: Model) -> None:
    @CustomOperator
    def broken(context: int, call: Any, error: int) -> int:
        cause = f"context {context}\0".encode()
        c.memmove(error, cause, len(cause))
        return Status.OK if call[0].name == b"note" else Status.UNSUPPORTED

    missing = "INVALID_ARGUMENT: the model has the custom operator 'note', but no function for it"
    cases: list[tuple[dict[str, Any], str]] = [
        ({}, missing),
        # A program from before the option has a shorter struct.
        ({"custom_operator": broken, "struct_size": Options.custom_operator.offset}, missing),
        (
            {"custom_operator": broken, "custom_operator_context": 77},
            "RUN_FAILED: the custom operator 'keep' failed: context 77",
        ),
        (
            {"custom_operator": custom_operator(lambda name, x: [])},
            "RUN_FAILED: the custom operator 'keep' has not chosen the sizes of result 0",
        ),
        (
            {"custom_operator": custom_operator(lambda name, x: [x[None]] * (name == "keep"))},
            "a result of 'keep' has rank 2, but must be f32[?]",
        ),
        ({"custom_operator": custom_operator(lambda name, x: [x])}, "there is no result 0"),
    ]
    for options, message in cases:
        instance = model.instance(**options)
        with fails(message):
            instance.run("run", X)
        assert instance.state()[b"calls"] == 0


def test_the_manuals_example_runs(doppio: Any, tmp_path: Path) -> None:
    page = (ROOT / "docs/custom-operators.md").read_text()
    for language, name in [("protobuf", "positives.pbtxt"), ("c", "main.c")]:
        (tmp_path / name).write_text(page.split(f"```{language}\n")[1].split("```")[0])
    library = tmp_path / "positives.so"
    doppio.call(
        "doppio", "compile", tmp_path / "positives.pbtxt", "--input=x:f32[n]", "-o", library
    )
    clang("-std=c99", "-Wall", "-Werror", tmp_path / "main.c", library, "-o", tmp_path / "main")
    assert execute(tmp_path / "main") == "7\n"
