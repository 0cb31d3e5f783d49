"""A model whose inputs choose which of its loops runs for how long, and which counts its calls."""

import numpy as np

from c_interface import Array

# The state is written before the loops, and must yet not change when one of them is cancelled.
LOOPS = """
!f = tensor<f32>
!i = tensor<i64>
!b = tensor<i1>
net.state @calls "calls" = dense<0> : tensor<100xi64>
func.func @run(%until: !f {net.name = "until"}, %outer: !i {net.name = "outer"},
               %inner: !i {net.name = "inner"}) -> (!f {net.name = "turns"}) {
  %old = net.read @calls : tensor<100xi64>
  %ones = net.constant dense<1> : tensor<100xi64>
  %new = net.add %old, %ones : tensor<100xi64>
  net.write @calls, %new : tensor<100xi64>

  %zero = net.constant dense<0.0> : !f
  %one = net.constant dense<1.0> : !f
  %starts = net.compare lt %zero, %until : (!f, !f) -> !b
  %first:2 = net.loop "t" to <2147483647> while "trips" carry(%starts, %zero) binds []
      : (!b, !f) -> (!b, !f) {
  ^bb0(%_: !b, %x: !f):
    %next = net.add %x, %one : !f
    %goes_on = net.compare lt %next, %until : (!f, !f) -> !b
    net.yield %goes_on, %next : !b, !f
  }

  net.bind "m" = %outer : !i
  net.bind "n" = %inner : !i
  %last = net.loop "i" to <"m"> carry(%first#1) binds [] : (!f) -> !f {
  ^bb0(%y: !f):
    %within = net.loop "j" to <"n"> carry(%y) binds [] : (!f) -> !f {
    ^bb0(%z: !f):
      %next = net.add %z, %one : !f
      net.yield %next : !f
    }
    net.yield %within : !f
  }
  return %last : !f
}"""


def turns(until: float = 0, outer: int = 0, inner: int = 0) -> dict[str, Array]:
    """The inputs for `until + outer * inner` turns."""
    return {"until": np.array(until, "f4"), "outer": np.array(outer), "inner": np.array(inner)}


SHORT = turns(3, 2, 5)
ENDLESS = {
    "while": turns(until=np.inf),
    "counted": turns(outer=2**62),
    "nested": turns(outer=2**30, inner=2**30),
}
