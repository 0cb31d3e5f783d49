"""ONNX models that are malformed, or that describe far more than they store."""

from onnx import TensorProto, helper

from hostile import (
    NO_MEMORY,
    TOO_MANY_CONSTANTS,
    TOO_MANY_OPERATIONS,
    TOO_MUCH_TO_VERIFY,
    Case,
    Harmless,
    each_of,
    needs_cap,
)
from hostile_onnx import (
    chain,
    constant,
    doubling,
    field,
    filled,
    function,
    in_graph,
    model,
    nested,
    scalar,
    with_sparse,
    with_weight,
)

CYCLE = "form a cycle"
ELSE = "else_branch = e () => (f) { f = Neg (x) }"
NEGATE = function("F", "b = Neg (a)")


def twice(name):
    """The first item of one of the graph's lists is there twice."""
    return lambda graph: getattr(graph, name).append(getattr(graph, name)[0])


def weight_twice(sparse):
    made = with_weight(dims=[1], float_data=[1])
    if sparse:
        made.graph.sparse_initializer.add(values=made.graph.initializer[0])
    else:
        twice("initializer")(made.graph)
    return made


STRUCTURE = {
    "a node reads itself": Case(lambda: model("y = Add (x, y)"), CYCLE),
    "a long cycle": Case(
        lambda: model(chain("y", "{b} = Neg ({a})", 2000) + "y = Neg (last)"), CYCLE
    ),
    "a cycle through a branch": Case(
        lambda: model(f"y = If <then_branch = t () => (a) {{ a = Neg (y) }}, {ELSE}> (flag)"), CYCLE
    ),
    "a branch returns its own result": Case(
        lambda: model(f"y = If <then_branch = t () => (y) {{ }}, {ELSE}> (flag)"), CYCLE
    ),
    "a cycle in a loop": Case(
        lambda: model('y = Loop <body = b (i, c, a) => (c, d) { d = Add (a, d) }> ("", flag, x)'),
        CYCLE,
    ),
    "a cycle in a function": Case(
        lambda: model("y = local.F (x)", functions=function("F", "t = Neg (b) b = Neg (t)")), CYCLE
    ),
    "two inputs": Case(lambda: model("y = Neg (x)", edit=twice("input")), "two inputs are named"),
    "two initializers": Case(lambda: weight_twice(False), "two initializers are named 'w'"),
    "a dense and a sparse one": Case(lambda: weight_twice(True), "two initializers are named 'w'"),
    "two nodes make a value": Case(lambda: model("y = Neg (x) y = Abs (x)"), "already defined"),
    "a node makes a value twice": Case(
        lambda: model("y, y = Split <num_outputs = 2> (x)"), "already defined"
    ),
    "a node makes an input": Case(lambda: model("x = Not (flag) y = Neg (x)"), "already defined"),
    "two inputs of a loop's body": Case(
        lambda: model('y = Loop <body = b (i, c, c) => (c, c) { }> ("", flag, x)'),
        "two inputs are named 'c'",
    ),
    "two inputs of a function": Case(
        lambda: model("y = local.F (x, x)", functions=NEGATE.replace("F (a)", "F (a, a)")),
        "two inputs are named 'a'",
    ),
    "two functions": Case(
        lambda: model("y = local.F (x)", functions=NEGATE * 2), "two functions are named 'local.F'"
    ),
    "two attributes": Case(
        lambda: model("y = LeakyRelu <alpha = 0.1, alpha = 0.2> (x)"),
        "two attributes are named 'alpha'",
    ),
    "an input between two that are read": Case(
        lambda: model(constant("s", 0) + constant("e", 1) + "y = Slice <starts = [1]> (x, s, e)"),
        "its input 1, 's', is not supported",
    ),
}

RANK = "axes, but the limit is 64"
SIZES = {
    "a negative size": Case(lambda: with_weight(dims=[-1, -1], float_data=[1]), "negative size"),
    "sizes that wrap to 0": Case(lambda: with_weight(dims=[2**32, 2**32]), "too large"),
    "bytes that wrap": Case(lambda: with_weight(dims=[2**62 + 1], raw_data=bytes(4)), "too large"),
    "too few values": Case(lambda: with_weight(dims=[2**30], float_data=[1]), "but has 1"),
    "too many values": Case(lambda: with_weight(dims=[1], float_data=[1, 2]), "but has 2"),
    "too few bytes": Case(lambda: with_weight(dims=[2**30], raw_data=bytes(4)), "but has 4"),
    "values of another type": Case(lambda: with_weight(dims=[1], int64_data=[1]), "but has 0"),
    "too few narrow integers": Case(
        lambda: with_weight(
            "y = Cast <to = 1> (w)", dims=[2**34], data_type=TensorProto.INT4, raw_data=bytes(1)
        ),
        "but has 1",
    ),
    "a sparse index outside": Case(lambda: with_sparse(1, [4], index=4), "index 4 is out of range"),
    "a huge input": Case(lambda: model("y = Neg (x)", f"float[{2**62}, 4] x"), "too large"),
    "a huge empty input": Case(
        lambda: model("y = Neg (x)", f"float[{2**62}, {2**62}, 0] x"), "too large"
    ),
    "a new shape that wraps": Case(
        lambda: model(constant("s", 2**32, 2**32, 2) + "y = Reshape (x, s)"), "too large"
    ),
    "a negative shape": Case(
        lambda: model(constant("s", -2, -2) + "y = ConstantOfShape (s)"), "negative"
    ),
    "an input of huge rank": Case(
        lambda: model("y = Neg (x)", f"float[{','.join('1' * 20_000)}] x"), RANK
    ),
    "a huge rank of one name": Case(
        lambda: model("y = Neg (x)", f"float[{','.join('n' * 20_000)}] x"), RANK
    ),
    "a weight of huge rank": Case(lambda: with_weight(dims=[1] * 20_000, float_data=[1]), RANK),
    "a computed huge rank": Case(
        lambda: model(
            constant("n", 60_000)
            + "s = ConstantOfShape <value = int64[1] {1}> (n) y = Expand (x, s)"
        ),
        RANK,
    ),
    "a rank that doubles": Case(
        lambda: model(
            chain("k", "{b} = Gather ({a}, {a})", 40) + "y = Neg (last)", "int64[1, 1] k"
        ),
        RANK,
    ),
    "a shape of a billion sizes": Case(
        lambda: model(
            constant("n", 10**9)
            + "s = ConstantOfShape <value = int64[1] {1}> (n) y = Reshape (x, s)"
        ),
        "must be a short list",
    ),
    "a billion axes": Case(
        lambda: model(
            constant("n", 10**9)
            + "s = ConstantOfShape <value = int64[1] {1}> (n) y = Unsqueeze (x, s)"
        ),
        "must be a short list",
    ),
    "the highest rank": Harmless(
        lambda: model(
            "t = Transpose (x) y = Softmax <axis = 3> (t)", f"float[{'1,2,1,1,' * 15}1,1,1,3] x"
        )
    ),
}

HUGE = 2**50
TOO_LARGE = "is too large"


def makers(size):
    """For each way, the nodes that make `h`, of about `size` floats."""
    side = int(size**0.5)
    one = scalar("one", 1.0) + constant("axes", 0) + "cell = Unsqueeze (one, axes) "
    return {
        "ConstantOfShape": constant("s", size) + "h = ConstantOfShape (s)",
        "Expand": one + constant("s", size) + "h = Expand (one, s)",
        "Tile": filled("t", 4) + constant("s", size // 4) + "h = Tile (t, s)",
        "Range": filled("h", size),
        "Pad": one + constant("s", size, 0) + "h = Pad (cell, s)",
        "a reflecting Pad": filled("t", 4)
        + constant("s", size, 0)
        + 'h = Pad <mode = "reflect"> (t, s)',
        "OneHot": filled("t", 2) + scalar("i", 1) + scalar("n", size) + "h = OneHot (i, n, t)",
        "EyeLike": constant("s", side, side) + "z = ConstantOfShape (s) h = EyeLike (z)",
        "Resize": filled("t", 4) + constant("s", size) + 'h = Resize (t, "", "", s)',
        "HannWindow": scalar("n", size) + "h = HannWindow (n)",
        "an outer product": filled("a", side, 1) + filled("b", 1, side) + "h = MatMul (a, b)",
    }


def summed(nodes):
    return lambda: model(f"{nodes} y = ReduceSum (h)")


def equal_weights(count):
    names = ", ".join(f"w{i}" for i in range(count))
    copies = " ".join(f"w{i} = Identity (w)" for i in range(count))
    return with_weight(f"{copies} y = Sum ({names})", dims=[2**17], raw_data=bytes(2**19))


def constant_in_calls():
    made = model(
        "y = local.F0 (x)", "float[65536] x", doubling(13, "c = Constant () b = Add (a, c)")
    )
    value = helper.make_tensor("", TensorProto.FLOAT, [2**16], bytes(2**18), raw=True)
    made.functions[-1].node[0].attribute.append(helper.make_attribute("value", value))
    return made


MEDIUM = "".join(filled(f"m{i}", 2**24 - i) + f"s{i} = ReduceSum (m{i}) " for i in range(30))
CONSTANTS = {
    **{f"{way}, beyond all memory": Case(summed(n), TOO_LARGE) for way, n in makers(HUGE).items()},
    **{way: Harmless(summed(n), TOO_MUCH_TO_VERIFY) for way, n in makers(2**40).items()},
    "a huge sparse weight": Case(lambda: with_sparse(1, [2**40]), TOO_LARGE),
    "a large sparse weight": Case(lambda: with_sparse(1, [2**28]), TOO_MANY_CONSTANTS),
    "many sparse weights": Case(lambda: with_sparse(500, [2**22]), TOO_MANY_CONSTANTS),
    "many names of one weight": Case(lambda: equal_weights(2000), TOO_MANY_CONSTANTS),
    "a constant in many calls": Case(constant_in_calls, "the limit for one that stores"),
    "many medium constants": Harmless(
        lambda: model(
            MEDIUM + f"t = Sum ({', '.join(f's{i}' for i in range(30))}) y = Add (t, x)",
            f"float[{2**40}] x",
        ),
        TOO_MUCH_TO_VERIFY,
    ),
    "a constant that doubles": Harmless(
        lambda: model(
            filled("t", 4) + chain("t", "{b} = Concat <axis = 0> ({a}, {a})", 38) + "y = Neg (last)"
        ),
        TOO_MUCH_TO_VERIFY,
    ),
    "an input that doubles": Case(
        lambda: model(chain("x", "{b} = Concat <axis = 0> ({a}, {a})", 100) + "y = Neg (last)"),
        TOO_LARGE,
    ),
    "a shape that takes long": Harmless(
        lambda: model(
            filled("h", 2**40) + "m = ReduceMin (h) s = Cast <to = 7> (m) y = ConstantOfShape (s)"
        ),
        TOO_MUCH_TO_VERIFY,
    ),
    "axes that take long": Case(
        lambda: model(
            filled("h", 2**28) + "m = ReduceMin (h) s = Cast <to = 7> (m) y = Unsqueeze (x, s)"
        ),
        "takes too long",
    ),
}


def loop(turns, body="b = Neg (a)", carried="x", result="y"):
    node = f'Loop <body = g (i, c, a) => (c, b) {{ {body} }}> (n_{result}, "", {carried})'
    return scalar(f"n_{result}", turns) + f" {result} = {node} "


def windowed(node, inputs="float[1, 1, 8, 8] x, float[1, 1, 3, 3] w"):
    return lambda: model(f"y = {node}", inputs)


def items(count):
    return constant("s", count) + "e = Expand (x, s) q = SplitToSequence <keepdims = 0> (e) "


GIGA = 10**9
UNROLL = {"cause": "too much code", "flags": ("--unroll", "full"), "inspect": False}
WORK = {
    "a huge product": Harmless(
        lambda: model(filled("a", 8192, 8192) + "p = MatMul (a, a) y = MatMul (p, a)"),
        TOO_MUCH_TO_VERIFY,
    ),
    "a huge convolution": Harmless(
        lambda: model(
            filled("a", 1, 1, 4096, 4096) + filled("w", 1, 1, 2048, 2048) + "y = Conv (a, w)"
        ),
        TOO_MUCH_TO_VERIFY,
    ),
    "a huge window over no channels": Harmless(
        lambda: model(constant("s", 1, 0, 2**20, 2**20) + "a = ConstantOfShape (s) y = Conv (a, a)")
    ),
    "a huge pool": Harmless(
        windowed("MaxPool <kernel_shape = [99999, 99999], pads = [9999, 9999, 99999, 99999]> (x)"),
        TOO_MUCH_TO_VERIFY,
    ),
    "a window larger than its input": Case(
        windowed(f"MaxPool <kernel_shape = [{GIGA}, {GIGA}]> (x)"), "does not fit"
    ),
    "huge strides": Harmless(windowed(f"Conv <strides = [{GIGA}, {GIGA}]> (x, w)")),
    "huge dilations": Case(windowed(f"Conv <dilations = [{GIGA}, {GIGA}]> (x, w)"), "does not fit"),
    "huge dilations with padding": Case(
        windowed(f'Conv <dilations = [{GIGA}, {GIGA}], auto_pad = "SAME_UPPER"> (x, w)'), TOO_LARGE
    ),
    "huge transposed strides": Harmless(
        windowed("ConvTranspose <strides = [200000, 200000]> (x, w)"), TOO_MUCH_TO_VERIFY
    ),
    "two billion turns": Harmless(lambda: model(loop(2**31 - 1)), TOO_MUCH_TO_VERIFY),
    "a loop that only seems to end": Harmless(
        lambda: model(
            'y = Loop <body = g (i, c, a) => (d, a) { d = Equal (a, a) }> ("", "", k)', "int32 k"
        ),
        "loops that have not ended after 100,000 turns",
    ),
    "a loop without an end": Case(
        lambda: model('y = Loop <body = g (i, c, a) => (c, a) { }> ("", "", x)'), "it never ends"
    ),
    "unrolling a long loop": Case(lambda: model(loop(GIGA)), **UNROLL),
    "unrolling nested loops": Case(
        lambda: model(
            loop(
                10,
                loop(500_000, carried="a", result="b")
                .replace("(c, b)", "(c, d)")
                .replace("b = Neg", "d = Neg"),
            )
        ),
        **UNROLL,
    ),
    "unrolling many loops": Case(
        lambda: model("".join(loop(500_000, carried=a, result=b) for a, b in ["xp", "pq", "qy"])),
        **UNROLL,
    ),
    "a split into billions": Case(
        lambda: model(f"y = Split <num_outputs = {4 * GIGA}> (x)"), "differs from the number"
    ),
    "a sequence of billions": Case(
        lambda: model(items(4 * GIGA) + "r = SequenceErase (q) y = SequenceLength (r)", "float x"),
        "the sequence must be short",
    ),
    "many long sequences": Case(
        lambda: model(
            items(65_536)
            + chain("q", "{b} = SequenceErase ({a})", 200)
            + "y = SequenceLength (last)",
            "float x",
        ),
        TOO_MANY_OPERATIONS,
    ),
}


def sizes_after(step, count, inputs="float[a, b, c, d] x"):
    """The step works on each of the input's sizes, and their reverse is at hand as `r{i}`."""
    reverse = "r{i} = Gather ({a}, order) "
    nodes = constant("order", 1, 2, 3, 0) + constant("k", 3) + "s = Shape (x) "
    nodes += chain("s", reverse + step, count)
    return lambda: model(nodes + "y = Identity (last)", inputs)


def padded_by_itself(count):
    step = (
        "s{i} = Shape ({a}) q{i} = Div (s{i}, k) m{i} = Mod (s{i}, j) "
        "p{i} = Concat <axis = 0> (q{i}, m{i}) {b} = Pad ({a}, p{i})"
    )
    nodes = constant("k", 7) + constant("j", 5) + chain("x", step, count)
    return model(nodes + "y = Neg (last)", "float[n] x")


EXPRESSIONS = {
    "sizes that are squared": Harmless(
        sizes_after("t{i} = Add ({a}, r{i}) {b} = Mul (t{i}, t{i})", 30)
    ),
    "sizes under extremes": Harmless(
        sizes_after("t{i} = Max ({a}, r{i}) u{i} = Div (r{i}, k) {b} = Sub (t{i}, u{i})", 30)
    ),
    "a shape that feeds on itself": Case(lambda: padded_by_itself(40), "too complicated"),
}


def calls(functions):
    return lambda: model("y = local.F0 (x)", functions=functions())


def deep_type(depth):
    kind = b""
    for _ in range(depth):
        kind = field(4, field(1, kind))
    node = helper.make_node("Identity", ["z"], ["y"]).SerializeToString()
    return in_graph(field(1, node) + field(11, field(1, b"z") + field(2, kind)))


DEEP = "nested more than 100 deep"
IN_BRANCH = (
    "b = If <then_branch = t () => (c) { c = local.F0 (a) }, else_branch = e () => (a) { }> (a)"
)
NESTING = {
    "a recursive function": Case(calls(lambda: function("F0", "b = local.F0 (a)")), "is recursive"),
    "mutual recursion": Case(
        calls(lambda: function("F0", "b = local.F1 (a)") + function("F1", "b = local.F0 (a)")),
        "is recursive",
    ),
    "recursion in a branch": Case(calls(lambda: function("F0", IN_BRANCH)), "is recursive"),
    "a tower of functions": Case(
        calls(lambda: "".join(function(f"F{i}", f"b = local.F{i + 1} (a)") for i in range(5000))),
        DEEP,
    ),
    "functions that double": Case(calls(lambda: doubling(60, "b = Neg (a)")), TOO_MANY_OPERATIONS),
    "a million calls": Case(calls(lambda: doubling(20, "b = Neg (a)")), TOO_MANY_OPERATIONS),
    "many calls of a large operator": Case(
        calls(
            lambda: doubling(
                13, 'b = Gelu <approximate = "tanh"> (a)'.replace("b = ", "t = ") + " b = Mish (t)"
            )
        ),
        TOO_MANY_OPERATIONS,
    ),
    "many calls with long names": Case(
        calls(lambda: doubling(14, "b = Neg (a)", call=f"[{'n' * 2000}]")), TOO_MANY_OPERATIONS
    ),
    "101 branches deep": Case(lambda: nested(101, "If"), DEEP),
    "5,000 branches deep": Case(lambda: nested(5000, "If"), DEEP),
    "100 branches deep": Harmless(lambda: nested(100, "If")),
    "loops whose bodies are built twice": Case(lambda: nested(40, "Loop"), TOO_MANY_OPERATIONS),
    "a deep type": Case(lambda: deep_type(20_000), "it is not a dense tensor"),
    "deep groups": Case(lambda: in_graph(b"\xa3\x06" * 100_000), "damaged"),
}


def in_idle_loop(nodes):
    """No requirement can fail in a loop of no turns, so nothing may rely on one there."""
    body = f"b (int64 i, bool c, float[2] h) => (bool d, float[2] g) {{ d = Identity (c) {nodes} }}"
    return lambda: model(scalar("none", 0) + f"y = Loop (none, , x) <body = {body}>")


FAR = scalar("far", 5) + "s = SequenceConstruct (h) "
JOIN = " g = ConcatFromSequence <axis = 0> (t)"
IDLE_LOOPS = {
    "erasing far away": Case(in_idle_loop(FAR + "t = SequenceErase (s, far)" + JOIN), "position"),
    "inserting far away": Case(
        in_idle_loop(FAR + "t = SequenceInsert (s, h, far)" + JOIN), "position"
    ),
}

CASES = STRUCTURE | SIZES | CONSTANTS | WORK | EXPRESSIONS | NESTING | IDLE_LOOPS


@each_of(CASES)
def test_hostile_model(doppio, case):
    case.check(doppio)


@needs_cap
def test_verify_asks_for_its_memory_first(doppio):
    Harmless(lambda: model("y = Neg (x)", f"float[{2**28}] x"), NO_MEMORY).check(doppio)
