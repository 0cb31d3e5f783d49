"""Branches and loops against NumPy, and their gradients against finite differences."""

import numpy as np
import pytest

from gradients import Program


def recurrence(net, steps, reverse=False):
    x, w, u = net.real(steps, 3), net.real(3, 4), net.real(4, 4)

    def step(t, h):
        h = net.map("tanh", net.map("add", net.matmul(net.row(x, t), w), net.matmul(h, u)))
        return [h, h]

    return net.loop(steps, [net.real(1, 4)], step, reverse)


def counted(net, steps):
    net.case("forward", *recurrence(net, steps))
    net.case("reversed", *recurrence(net, steps, reverse=True))
    pair = [net.real(2), net.real(2)]
    net.case("swap", *net.loop(steps, pair, lambda _, a, b: [b, a, a]))
    net.case("shift", *net.loop(steps, pair, lambda _, a, b: [b, net.map("sub", a, b), b]))
    w = net.real(2)
    net.case("outer values", *net.loop(steps, pair, lambda _, a, b: [w, b, w, a]))
    (last,) = net.loop(steps, pair[:1], lambda _, a: [net.map("sin", a)])
    net.case("result as a factor", net.map("mul", net.map("mul", w, last), last))


def decided_by_data(net, steps):
    rate, go = net.real(2, low=0.3, high=0.6), net.given(np.array(True))

    def shrink(_, __, x):
        x = net.map("mul", x, rate)
        return [net.compare("gt", net.total(x), net.constant(0.1)), x, net.map("sin", x)]

    _, *ys = net.loop(steps, [go, net.real(2, low=0.5)], shrink, conditional=True)
    net.case("while", *ys)

    def grow(_, x):
        return [net.concat([net.map("sin", x), rate], 0), net.map("mul", x, x)]

    net.case("growing", *net.loop(steps, [net.real(1)], grow, grows=[0]))
    for side in [True, False]:
        x = net.real(3)
        ys = net.branch(
            net.given(np.array(side)),
            lambda x=x: [net.map("exp", x), rate],
            lambda x=x: [x, net.concat([net.map("mul", x, x), rate], 0)],
        )
        net.case(f"if {side}", *ys)


def nested(net, steps):
    x, w = net.real(steps, 2), net.real(1, 2)

    def mix(t, h):
        return net.map("sin", net.map("add", net.map("mul", h, w), net.row(x, t)))

    def prefix(t, h):
        return net.loop(f"{t} + 1", [h], lambda i, g: [mix(i, g), g])

    net.case("triangle", *net.loop(steps, [net.real(1, 2)], prefix))

    def either(t, h):
        positive = net.compare("gt", net.total(net.row(x, t)), net.constant(0.0))
        return net.branch(
            positive, lambda: [mix(t, h)], lambda: net.loop(2, [h], lambda _, g: [mix(t, g)])
        )

    net.case("loop in if in loop", *net.loop(steps, [net.real(1, 2)], either, reverse=True))

    def settle(t, h):
        def turn(_, __, g):
            g = mix(t, g)
            return [net.compare("gt", net.total(g), net.constant(0.0)), g]

        return net.loop(3, [net.constant(True), h], turn, conditional=True)[1:]

    net.case("while in loop", *net.loop(steps, [net.real(1, 2)], settle))


@pytest.mark.parametrize("build", [counted, decided_by_data, nested])
@pytest.mark.parametrize(
    ("steps", "unroll", "save"),
    [
        ("n", "none", "all"),
        ("n", "3", "checkpoints"),
        ("n", "auto", "states"),
        (5, "full", "all"),
        (7, "3", "checkpoints"),
    ],
)
def test_results_and_gradients(doppio, build, steps, unroll, save):
    net = Program()
    net.input(steps)
    build(net, steps)
    lengths = [{"n": n} for n in ([0, 1, 11] if steps == "n" else [0])]
    net.check_gradients(doppio, *lengths, flags=["--unroll", unroll, "--save", save], forward=True)


def test_loops_of_no_turns(doppio):
    net = Program()
    initial = [net.given(np.array(False)), net.real(2)]
    _, *ys = net.loop(4, initial, lambda _, go, x: [go, net.map("sin", x), x], conditional=True)
    net.case("while", *ys)
    net.case("counted", *net.loop(0, initial[1:], lambda _, x: [net.map("sin", x), x]))
    net.check_gradients(doppio, forward=True)


def test_a_loop_that_does_not_turn_requires_nothing(doppio):
    library = doppio.compile("""
        !x = tensor<?xf32, #net.sizes<"n">>
        func.func @run(%x: !x {net.name = "x"}) -> (!x {net.name = "y"}) {
          %y = net.loop "t" to <"n"> carry() binds [] : () -> !x {
            net.require ge <"n", 2> else "too short"
            %second = net.slice %x from <1> by [1] : (!x) -> tensor<1xf32>
            net.yield %second : tensor<1xf32>
          }
          return %y : !x
        }""")
    assert library.run({"x": np.float32([])})["y"].size == 0
    assert "too short" in library.fails({"x": np.float32([1])})


def test_unrolling_by_more_turns_than_there_can_be(doppio):
    net = Program()
    net.input("n")
    x = net.real(4, 2)
    net.case("rows", *net.loop("n", [], lambda t: [net.map("sin", net.row(x, t))]))
    net.check_gradients(doppio, {"n": 3}, flags=["--unroll", 5], forward=True)


def test_a_weight_inside_a_loop_is_differentiated(doppio):
    model = """
        !x = tensor<1xf32>
        func.func @run(%x: !x {net.name = "x"}) -> !x {
          %y = net.loop "t" to <3> carry(%x) binds [] : (!x) -> !x {
          ^bb0(%h: !x):
            %w = net.weight "w" dense<2.0> : !x
            %next = net.mul %h, %w : !x
            net.yield %next : !x
          }
          net.label "y" %y : !x
          return %y : !x
        }"""
    assert doppio.compile(model, "--loss", "y").run({"x": np.float32([1])})["w_grad"] == 12
