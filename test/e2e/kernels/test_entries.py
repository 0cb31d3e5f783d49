"""What lies between kernels: the arena, results, state and checks."""

import numpy as np

from primitives import Net


def test_values_outlive_the_reuse_of_the_arena(doppio):
    net = Net()
    for rows in [7, "n"]:
        stack = [net.input(rows, 9)]
        for _ in range(4):
            stack.append(net.cumulate("max", net.map("neg", stack[-1]), 1))
        y = stack.pop()
        for earlier in reversed(stack):
            y = net.cumulate("sum", net.map("add", y, earlier), 0)
    net.check(doppio, {"n": 0}, {"n": 40}, {"n": 3})


def test_results_that_are_views_of_other_memory(doppio):
    net = Net()
    x = net.input(2, "n")
    net.reshape(x, ["n", 2])
    net.weight(5)
    net.reshape(net.keep(net.map("neg", x)), ["2*n"])
    net.check(doppio, {"n": 0}, {"n": 3})


def test_states_are_read_before_any_is_written(doppio):
    library = doppio.compile("""
        net.state @a "a" = dense<0> : tensor<i64>
        net.state @b "b" = dense<1> : tensor<i64>
        func.func @run() -> tensor<i64> {
          %a = net.read @a : tensor<i64>
          %b = net.read @b : tensor<i64>
          %sum = net.add %a, %b : tensor<i64>
          net.write @b, %sum : tensor<i64>
          net.write @a, %b : tensor<i64>
          return %a : tensor<i64>
        }""")
    assert library.run({}, repeat=11)["result0"] == 55


def test_checks_and_requirements_fail_the_call(doppio):
    library = doppio.compile("""
        !row = tensor<?xf32, #net.sizes<"n">>
        func.func @run(%x: !row {net.name = "x"}, %ok: tensor<i1> {net.name = "ok"}) -> !row {
          net.require ge <"n", 2> else "too short"
          net.check %ok else "not ok" : tensor<i1>
          return %x : !row
        }""")
    x = np.float32([1, 2])
    assert "too short" in library.fails({"x": x[:1], "ok": True})
    assert "not ok" in library.fails({"x": x, "ok": False})
    assert library.run({"x": x, "ok": True})["result0"].tolist() == [1, 2]


def test_impossible_sizes_fail_the_call(doppio):
    net = Net()
    net.input("n", 0)
    net.iota("n*n*n - 8")
    library = doppio.compile(net.text())
    for n, problem in [(1, "negative size"), (2**16, "too large"), (2**30, "too large")]:
        assert problem in library.fails({"x0": np.empty((n, 0), np.float32)})


def test_more_kernels_than_one_function_calls(doppio):
    net = Net()
    y = net.input(5, dtype="int32")
    for _ in range(250):
        y = net.cumulate("sum", y, 0)
    net.check(doppio)
