"""Caffe2 nets and plans that are malformed, or that describe far more than they store."""

from caffe2_nets import Net, argument, as_binary, as_text, declare, op
from hostile import (
    NO_MEMORY,
    TOO_MANY_OPERATIONS,
    TOO_MUCH_TO_VERIFY,
    Case,
    Harmless,
    each_of,
    needs_cap,
)
from hostile_onnx import field

X = tuple(declare("x:f32[2]"))
IMAGE = tuple(declare("x:f32[1,1,8,8]"))
FLAG = (*X, *declare("flag:bool[]"))
GIGA = 10**9


def catalogue(encode):
    """`encode` writes a message in one of the formats."""

    def net(*operators, outputs="y"):
        return lambda: encode(Net(*operators, outputs=outputs).fields)

    def filling(cause, *operators, kind=Case):
        return kind(net(op("SumElements", "w", "y")), cause, init=net(*operators, outputs=""))

    def many(kind, count, size, source=""):
        shape = {} if source else {"shape": [size]}
        names = [f"w{i}" for i in range(count)]
        return [
            *(op(kind, source, name, **shape) for name in names),
            op("Sum", " ".join(names), "w"),
        ]

    def plan(nets, *steps):
        fields = [(2, "network", each.fields) for each in nets]
        return lambda: encode(fields + [(3, "execution_step", step) for step in steps])

    def growing_loops(depth):
        """Each finds that its carried blob grows, and so builds its body again."""
        body = [op("Concat", "y x", "y split", axis=0)]
        for _ in range(depth):
            body = [op("Copy", "x", "y"), op("While", "flag", "", loop_net=Net(*body))]
            body.append(op("Concat", "y x", "y split", axis=0))
        return net(*body)

    relu = op("Relu", "x", "y")
    run = [(3, "network", "net")]
    long_net = Net(*[op("Relu", "x", "x")] * 300, relu)
    return {
        "a cycle": Case(net(op("Add", "x z", "y"), op("Relu", "y", "z")), "'z'", X),
        "two arguments": Case(
            net([*op("Scale", "x", "y", scale=1.0), (5, "arg", argument("scale", 2.0))]),
            "two arguments are named 'scale'",
            X,
        ),
        "two nets of a plan": Case(plan([Net(relu)] * 2, run), "two of the plan's nets", X),
        "a negative size": filling("negative size", op("XavierFill", "", "w", shape=[-1, -1])),
        "sizes that wrap": filling("too large", op("ConstantFill", "", "w", shape=[2**32] * 2)),
        "too few values": filling(
            "but has 1", op("GivenTensorFill", "", "w", shape=[2**30], values=[1.0])
        ),
        "a huge rank": filling("the limit is 64", op("ConstantFill", "", "w", shape=[1] * 5000)),
        **{
            f"a huge {kind}": filling("too large", op(kind, "", "w", shape=[2**20] * 2))
            for kind in ["ConstantFill", "GaussianFill", "RangeFill", "DiagonalFill"]
        },
        "fills that add up": filling("too large", *many("GaussianFill", 500, 2**26)),
        "fills like another blob": filling(
            "too large",
            op("ConstantFill", "", "like", shape=[2**26]),
            *many("UniformFill", 500, 0, source="like"),
        ),
        "a fill that doubles": filling(
            "too large",
            op("GaussianFill", "", "w", shape=[2]),
            *[op("Concat", "w w", "w split", axis=0)] * 40,
        ),
        "a huge product of fills": filling(
            "takes too long",
            op("ConstantFill", "", "a", shape=[4096, 4096]),
            op("MatMul", "a a", "w"),
        ),
        "a huge fill on each call": Harmless(
            net(op("GaussianFill", "", "h", shape=[2**40]), op("SumElements", "h", "y")),
            TOO_MUCH_TO_VERIFY,
        ),
        "huge tiles": Case(
            net(*[op("Tile", "x", "x", tiles=GIGA, axis=0)] * 2, relu), "too large", X
        ),
        "a huge window": Case(
            net(op("MaxPool", "x", "y", kernel=GIGA)), "smaller than the window", IMAGE
        ),
        "huge pads": Case(net(op("PadImage", "x", "y", pad=GIGA)), "too large", IMAGE),
        "loops whose bodies are built twice": Case(growing_loops(30), TOO_MANY_OPERATIONS, FLAG),
        "a plan that names a net often": Case(plan([long_net], run * 3000), TOO_MANY_OPERATIONS, X),
        "a plan of two billion turns": Harmless(
            plan([Net(op("Sin", "x", "x"), relu)], [*run, (4, "num_iter", 2 * GIGA)]),
            TOO_MUCH_TO_VERIFY,
            (*X, "--output", "y"),
        ),
    }


def deep_binary(depth):
    net = Net(op("Relu", "x", "y")).binary()
    for _ in range(depth):
        subnet = field(5, field(1, b"then_net") + field(8, net))
        net = field(2, as_binary(op("If", "flag", "y")) + subnet)
    return net


def deep_steps(depth):
    step = b""
    for _ in range(depth):
        step = field(2, step)
    return field(2, Net(op("Relu", "x", "y")).binary()) + field(3, step)


def text(opening, depth, closing):
    return lambda: f'op {{ type: "Relu" }} {opening * depth} {closing * depth}'.encode()


def step_nets_in_strings(depth):
    """Octal escapes keep the growth quadratic."""
    net = ""
    for _ in range(depth):
        quoted = net.replace("\\", "\\134").replace('"', "\\042")
        net = f'op {{ type: "RecurrentNetwork" arg {{ name: "step_net" s: "{quoted}" }} }}'
    return net.encode()


DEEP = "nested more than 100 deep"
TOO_DEEP = "too deep"
CASES = {
    **{f"{name}, binary": case for name, case in catalogue(as_binary).items()},
    **{f"{name}, text": case for name, case in catalogue(lambda f: as_text(f).encode()).items()},
    "101 subnets deep": Case(lambda: deep_binary(101), DEEP),
    "5,000 subnets deep": Case(lambda: deep_binary(5000), DEEP),
    "deep steps": Case(lambda: deep_steps(20_000), DEEP),
    "deep subnets in text": Case(text("op { arg { n { ", 50_000, "}}}"), TOO_DEEP),
    "deep unknown fields": Case(text("a { ", 200_000, "}"), TOO_DEEP),
    "deep unknown lists": Case(
        lambda: text("[", 200_000, "]")().replace(b"} ", b"} a: "), TOO_DEEP
    ),
    "step nets within strings": Case(lambda: step_nets_in_strings(110), DEEP),
}


@each_of(CASES)
def test_hostile_net(doppio, case):
    case.check(doppio)


def test_gradients_of_ever_higher_order(doppio):
    orders = (op("Gradient", f"g{i} x x", f"g{i + 1}", objectives=1, span=i + 1) for i in range(30))
    net = Net(op("Sin", "x", "g0"), *orders, outputs="g30")
    Case(net.text, TOO_MANY_OPERATIONS, X, inspect=False).check(doppio)


@needs_cap
def test_fills_ask_for_their_memory_first(doppio):
    init = Net(*(op("GaussianFill", "", name, shape=[2**27]) for name in "abcd"))
    net = Net(op("Sum", "a b c d", "y"))
    Case(net.text, f"{NO_MEMORY} for the blobs that it fills: 2.0 GiB", init=init.text).check(
        doppio
    )
