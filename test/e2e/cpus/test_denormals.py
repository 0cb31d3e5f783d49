"""Arithmetic takes denormals for zero. Movement, f16 and the application's code do not."""

import numpy as np

from machines import on

# isort: split
from conftest import execute
from primitives import Net
from stand_ins import build_application

PRODUCT = """
!v = tensor<?xf32, #net.sizes<"n">>
func.func @run(%a: !v, %b: !v) -> !v {
  %y = net.mul %a, %b : !v
  net.call "note" (%y) binds [] : (!v) -> ()
  return %y : !v
}"""
BFLOATS = """
func.func @run(%x: tensor<9x21xbf16>, %c: tensor<9x21xi1>)
    -> (tensor<21x9xbf16>, tensor<9x21xbf16>) {
  %t = net.transpose %x [1, 0] : (tensor<9x21xbf16>) -> tensor<21x9xbf16>
  %zero = net.constant dense<0.0> : tensor<9x21xbf16>
  %s = net.select %c, %x, %zero
      : (tensor<9x21xi1>, tensor<9x21xbf16>, tensor<9x21xbf16>) -> tensor<9x21xbf16>
  return %t, %s : tensor<21x9xbf16>, tensor<9x21xbf16>
}"""
EVERYWHERE = on("native", "x86-64", "armv8", "neoverse-v1")


def check_bits(doppio, net):
    arrays = net.evaluate({})
    results = doppio.compile(net.text()).run({x.name: arrays[x] for x in net.inputs})
    for y in net.results():
        assert results[y.name].tobytes() == arrays[y].tobytes(), y.text


@on("native", "armv8")
def test_all_threads_flush_and_callbacks_keep_the_callers_mode(doppio, monkeypatch, machine):
    machine.take_over(doppio, monkeypatch)
    library = doppio.compile(PRODUCT, "--name", "product").path
    program = doppio.folder / "application"
    build_application(program, "denormals.c", *machine.c_flags, library, "-lm")
    execute(*machine.launcher, program)


@EVERYWHERE
def test_movement_keeps_their_bits(doppio, monkeypatch, machine):
    machine.take_over(doppio, monkeypatch)
    net = Net()
    for dtype in ["float16", "float32", "float64"]:
        steps = np.arange(1, 9 * 21 + 1).reshape(9, 21) * (-1) ** np.arange(21)
        x = net.given((steps * float(np.finfo(dtype).smallest_subnormal)).astype(dtype))
        net.transpose(x, [1, 0])
        net.concat([x, net.slice(x, [8, 20], [-2, -1], [5, 21])], 0)
        net.pad(x, [1, 1], [1, 2], [11, 45])
        net.gather(x, net.given(np.array([3, 0, 8])), 1)
        net.select(net.input(9, 21, dtype="bool"), x, net.map("neg", x))
    check_bits(doppio, net)


@EVERYWHERE
def test_movement_keeps_those_of_bfloats(doppio, monkeypatch, machine):
    machine.take_over(doppio, monkeypatch)
    bits = (np.arange(9 * 21).reshape(9, 21) % 127 + 1).astype("u2")
    chosen = bits % 3 > 0
    results = doppio.compile(BFLOATS).run({"input0": bits.view("V2"), "input1": chosen})
    np.testing.assert_array_equal(results["result0"].view("u2"), bits.T)
    np.testing.assert_array_equal(results["result1"].view("u2"), bits * chosen)


@EVERYWHERE
def test_subnormal_halves_are_numbers(doppio, monkeypatch, machine):
    machine.take_over(doppio, monkeypatch)
    net = Net()
    halves = np.arange(1, 1100, dtype="u2").view("f2")
    x = net.given(halves)
    net.map("add", x, x)
    net.map("mul", x, 0.75)
    net.compare("lt", x, net.given(halves[::-1].copy()))
    for dtype in ["bool", "float32", "float64"]:
        net.convert(x, dtype)
    for dtype in ["float32", "float64"]:
        net.convert(net.given(halves.astype(dtype) / 4), "float16")
    check_bits(doppio, net)
