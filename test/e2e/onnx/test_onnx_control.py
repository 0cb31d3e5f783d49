"""Branches, loops, scans and sequences."""

from onnx_graph import assert_results, compare, floats, ints, normal, parse


def test_branches_of_different_sizes_with_weights_of_one_name(doppio):
    model = parse("""(float[n] x, bool flag) => (float[?] y) {
        y = If (flag) <
            then_branch = a () => (float[?] p) <float[1] w = {2}> { p = Mul (x, w) },
            else_branch = b () => (float[?] q) <float[1] w = {3}> { q = Concat <axis = 0> (x, w) }>
    }""")
    compare(doppio, model, {"x": normal(3), "flag": True}, {"x": normal(3), "flag": False})
    results = doppio.compile(model, "--loss", "y").run({"x": floats(1, 2), "flag": True})
    assert_results(results, {"w_grad": floats(3), "w__grad": floats(0)})


def test_a_loop_that_data_ends(doppio):
    model = parse("""(float[2] x, int64 most, bool starts) => (float[2] y, float[?, 2] all)
        <float limit = {100}> {
        y, all = Loop (most, starts, x) <body = step (int64 i, bool c, float[2] h)
            => (bool more, float[2] next, float[2] old) {
            next = Add (h, h)
            old = Identity (h)
            total = ReduceSum <keepdims = 0> (next)
            more = Less (total, limit)
        }>
    }""")
    cases = [(2, True), (2**62, True), (5, False), (-1, True)]
    compare(doppio, model, *({"x": floats(1, 2), "most": m, "starts": s} for m, s in cases))


def test_a_loop_whose_condition_stays_true_is_counted(doppio):
    model = parse("""(float[t, 2] x, float[2] h0) => (float[2] y) {
        shape = Shape <end = 1> (x)
        y = Loop (shape, , h0) <body = step (int64 i, bool c, float[2] h) => (bool d, float[2] g) {
            d = Identity (c)
            row = Gather (x, i)
            g = Add (h, row)
        }>
    }""")
    text = doppio.ir(model, "import")
    assert text.count("net.loop") == 1
    assert "while" not in text
    assert "net.gather" not in text


def test_scan_outputs_whose_sizes_are_computed_in_each_turn(doppio):
    model = parse("""(float[n] x, int64 count) => (float[?, ?] y) <int64[1] two = {2}> {
        y = Loop (count) <body = step (int64 i, bool c) => (bool d, float[?] part) {
            d = Identity (c)
            start = Mul (i, two)
            end = Add (start, two)
            part = Slice (x, start, end)
        }>
    }""")
    model.graph.node[0].input[:] = ["count", ""]
    library = compare(doppio, model, {"x": normal(7), "count": 3})
    assert "differ in shape" in library.fails({"x": normal(7), "count": 4})


def test_nested_loops_append_to_one_sequence(doppio):
    model = parse("""(float[2, 3] x, int64 count) => (float[?, ?] joined, float[?, ?, ?] stacked,
        float[2, 3] last, int64 length) <bool yes = {1}, int64 end = {-1}> {
        first = SequenceConstruct (x)
        all = Loop (count, yes, first) <body = outer (int64 i, bool c, seq(float[2, 3]) s)
            => (bool d, seq(float[2, 3]) t) {
            d = Identity (c)
            t = Loop (i, yes, s) <body = inner (int64 j, bool e, seq(float[2, 3]) u)
                => (bool f, seq(float[2, 3]) v) {
                f = Identity (e)
                factor = Cast <to = 1> (j)
                item = Mul (x, factor)
                v = SequenceInsert (u, item)
            }>
        }>
        joined = ConcatFromSequence <axis = -1> (all)
        stacked = ConcatFromSequence <axis = 1, new_axis = 1> (all)
        last = SequenceAt (all, end)
        length = SequenceLength (all)
    }""")
    compare(doppio, model, *({"x": normal(2, 3), "count": count} for count in [0, 1, 4]))


def test_only_a_short_loop_may_read_its_sequence(doppio):
    graph = """(float[2] x, int64 count) => (float[?] y)
        <bool yes = {1}, int64 end = {-1}, int64 three = {3}> {
        first = SequenceConstruct (x)
        all = Loop (COUNT, yes, first) <body = step (int64 i, bool c, seq(float[2]) s)
            => (bool d, seq(float[2]) t) {
            d = Identity (c)
            last = SequenceAt (s, end)
            item = Mul (last, x)
            t = SequenceInsert (s, item)
        }>
        y = ConcatFromSequence <axis = 0> (all)
    }"""
    compare(doppio, parse(graph.replace("COUNT", "three")), {"x": normal(2), "count": 0})
    assert "can only be appended to" in doppio.refuses(parse(graph.replace("COUNT", "count")))


def test_sequences_and_optional_values(doppio):
    model = parse("""(float[n, 5] x, int64 i) => (float[?] row, float[?, ?] y, bool has)
        <int64 zero = {0}, int64 two = {2}> {
        rows = SplitToSequence <keepdims = 0> (x)
        row = SequenceAt (rows, i)
        columns = SplitToSequence <axis = 1> (x, two)
        fewer = SequenceErase (columns, zero)
        more = SequenceInsert (fewer, x, zero)
        mapped = SequenceMap (more) <body = f (float[?, ?] a) => (float[?, ?] b) { b = Neg (a) }>
        maybe = Optional (mapped)
        has = OptionalHasElement (maybe)
        surely = OptionalGetElement (maybe)
        y = ConcatFromSequence <axis = 1> (surely)
    }""")
    library = compare(doppio, model, {"x": normal(3, 5), "i": 1}, {"x": normal(4, 5), "i": -4})
    assert "out of range" in library.fails({"x": normal(3, 5), "i": 3})


SCAN_BODY = """body = step (float[2] h, float[2] a, float[2] b) => (float[2] g, float[2] out) {
    out = Mul (h, a)
    g = Add (out, b)
}"""


def test_scan_axes_and_directions(doppio):
    model = parse(f"""(float[2] h0, float[t, 2] x, float[2, t] z)
        => (float[2] y, float[2, t] all) {{
        y, all = Scan (h0, x, z) <num_scan_inputs = 2, scan_input_axes = [0, -1],
            scan_input_directions = [1, 0], scan_output_axes = [1], scan_output_directions = [1],
            {SCAN_BODY}>
    }}""")
    compare(doppio, model, {"h0": normal(2), "x": normal(4, 2), "z": normal(2, 4)})


def test_scan_of_a_batch_with_lengths(doppio):
    graph = f"""(int64[n] lengths, float[n, 2] h0, float[n, t, 2] x)
        => (float[n, 2] y, float[n, t, 2] all) {{
        y, all = Scan (lengths, h0, x, x) <num_scan_inputs = 2, directions = [0, 1], {SCAN_BODY}>
    }}"""
    feeds = {"lengths": ints(4, 1, 2), "h0": normal(3, 2), "x": normal(3, 4, 2)}
    compare(doppio, parse(graph, opset=8), feeds)


def test_scan_of_a_sequence_that_is_known_to_be_empty(doppio):
    model = parse(f"""(float[2] h0, float[0, 2] x) => (float[2] y, float[0, 2] all) {{
        y, all = Scan (h0, x, x) <num_scan_inputs = 2, {SCAN_BODY}>
    }}""")
    start = normal(2)
    results = doppio.compile(model).run({"h0": start, "x": normal(0, 2)})
    assert results["y"].tolist() == start.tolist()
    assert results["all"].shape == (0, 2)


def test_a_product_of_rows_and_a_reshape_that_stays_in_the_loop(doppio):
    # The concatenation's check of p == q keeps what follows it from leaving the loop.
    model = parse("""(float[t, n, 4] x, float[n, 2, 2] c, float[4, 4] w, float[p, 4] h0,
                      float[q, 4] z) => (float[p, 4] last, float[t, n, 4] all) {
        last, all = Scan (h0, x) <num_scan_inputs = 1,
            body = step (float[p, 4] h, float[n, 4] row) => (float[p, 4] next, float[n, 4] y) {
            joined = Concat <axis = 1> (z, h)
            next = Tanh (h)
            total = ReduceSum <keepdims = 0> (joined)
            shape = Constant <value_ints = [0, 4]> ()
            flat = Reshape (c, shape)
            shifted = Add (row, flat)
            product = MatMul (shifted, w)
            y = Add (product, total)
        }>
    }""")
    shapes = {"x": (5, 3, 4), "c": (3, 2, 2), "w": (4, 4), "h0": (2, 4), "z": (2, 4)}
    compare(doppio, model, {name: normal(*shape) for name, shape in shapes.items()})


def test_a_body_may_declare_its_turn_as_a_vector(doppio):
    model = parse("""(float[3, 2] x) => (float[?, ?, ?] y) <int64 n = {3}, bool go = {1}> {
        y = Loop (n, go) <body = step (int64[1] i, bool c) => (bool d, float[1, 2] row) {
            d = Identity (c)
            row = Gather (x, i)
        }>
    }""")
    compare(doppio, model, {"x": normal(3, 2)})


def test_a_carried_value_with_many_paths_through_one_kernel(doppio):
    steps = " ".join(f"s{i} = Sin (h{i}) h{i + 1} = Add (h{i}, s{i})" for i in range(45))
    model = parse(f"""(float[2] x, int64 n) => (float[2] y) {{
        y = Loop (n, , x) <body = step (int64 i, bool c, float[2] h0) => (bool d, float[2] h45) {{
            d = Identity (c) {steps}
        }}>
    }}""")
    compare(doppio, model, {"x": floats(1, 2), "n": 2})
