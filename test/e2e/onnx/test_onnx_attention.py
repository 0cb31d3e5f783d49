"""Attention in its many spellings becomes a loop over heads and blocks of queries."""

import numpy as np
import pytest

from onnx_graph import assert_results, compare, normal, parse

Q, K, V = "float[b,4,m,16] q", "float[b,4,n,16] k", "float[b,4,n,8] v"
SCORES = "kt = Transpose <perm = [0, 1, 3, 2]> (k)\n s = MatMul (q, kt)"
CONSTANTS = "float half = {0.5}, float zero = {0}, float never = {-inf}, float cap = {3}"
# Each has its inputs, and nodes that end in the weights `p` and the result `y`.
FORMS = {
    "plain": ((Q, K, V), f"{SCORES}\n p = Softmax (s)\n y = MatMul (p, v)"),
    "scaled operands, and rows that see no key": (
        (Q, K, V, "bool[b,1,m,n] mask"),
        """kt = Transpose <perm = [0, 1, 3, 2]> (k)
        a = Mul (q, half)
        c = Mul (kt, half)
        s = MatMul (a, c)
        bias = Where (mask, zero, never)
        biased = Add (s, bias)
        raw = Softmax (biased)
        blind = IsNaN (raw)
        p = Where (blind, zero, raw)
        y = MatMul (p, v)""",
    ),
    "a bias that may broadcast": (
        (Q, K, V, "float[one_or_m,one_or_n] bias"),
        f"{SCORES}\n biased = Add (s, bias)\n p = Softmax (biased)\n y = MatMul (p, v)",
    ),
    "capped, with a bias": (
        (Q, K, V, "float[m,n] bias"),
        f"""{SCORES}
        a = Div (s, cap)
        t = Tanh (a)
        c = Mul (t, cap)
        biased = Add (c, bias)
        p = Softmax (biased)
        y = MatMul (p, v)""",
    ),
    "the difference of two": (
        (Q, K, V),
        f"""{SCORES}
        other = Relu (q)
        t = MatMul (other, kt)
        first = Softmax (s)
        second = Softmax (t)
        p = Sub (first, second)
        y = MatMul (p, v)""",
    ),
    "causal, with grouped heads": (
        (Q, "float[b,2,n,16] k", "float[b,2,n,8] v"),
        "y, , , p = Attention <is_causal = 1, qk_matmul_output_mode = 3> (q, k, v)",
    ),
    "heads as the batch, and dropout": (
        ("float[b,m,16] q", "float[b,16,n] k", "float[b,n,8] v"),
        """s = MatMul (q, k)
        raw = Softmax (s)
        on = Constant <value = bool {1}> ()
        p = Dropout (raw, half, on)
        y = MatMul (p, v)""",
    ),
}
SIZES = [(2, 1, 9), (1, 3, 40), (2, 4, 4), (1, 48, 17), (3, 101, 67), (1, 0, 5), (0, 5, 5)]


def model_of(form):
    inputs, nodes = FORMS[form]
    body = f"{nodes}\n loss = Mul (y, y)"
    return parse(f"({', '.join(inputs)}) => (y) <{CONSTANTS}> {{ {body} }}", opset=23)


def feeds_of(model, b, m, n, broadcasts=False):
    random = np.random.default_rng(m)
    sizes = {"b": b, "m": m, "n": n, "one_or_m": m, "one_or_n": n}
    if broadcasts:
        sizes["one_or_m" if m % 2 else "one_or_n"] = 1
    feeds = {}
    for value in model.graph.input:
        shape = [sizes.get(d.dim_param, d.dim_value) for d in value.type.tensor_type.shape.dim]
        array = random.normal(size=shape).astype(np.float32)
        feeds[value.name] = array > 0 if value.name == "mask" else array
    return feeds


@pytest.mark.parametrize("form", [form for form in FORMS if "dropout" not in form])
def test_results(doppio, form):
    model = model_of(form)
    ir = doppio.ir(model, "layout")
    assert "net.loop parallel" in ir
    assert "net.softmax" not in ir
    sizes = [size for size in SIZES if 0 not in size]
    compare(doppio, model, *(feeds_of(model, *s, one) for s in sizes for one in (False, True)))


@pytest.mark.parametrize("form", [form for form in FORMS if "broadcast" not in form])
def test_gradients_equal_those_of_the_whole_matrix(doppio, form):
    model = model_of(form)
    flags = ["--loss=loss", "--wrt=q", "--wrt=k", "--wrt=v", "--output=y"]
    assert doppio.ir(model, "layout", *flags).count("net.loop parallel") >= 2
    assert "net.loop" not in doppio.ir(model, "layout", *flags, "--output=p")
    tiled, whole = doppio.compile(model, *flags), doppio.compile(model, *flags, "--output=p")
    for b, m, n in SIZES:
        feeds = feeds_of(model, b, m, n)
        wanted = whole.run(feeds)
        del wanted["p"]
        assert_results(tiled.run(feeds), wanted)


@pytest.mark.parametrize(("m", "n"), [(1, 300), (64, 64), (96, 30), (197, 197)])
def test_fixed_sizes_on_any_number_of_threads(doppio, m, n):
    inputs, nodes = FORMS["plain"]
    fixed = ", ".join(inputs).replace("b,", "1,").replace(",m,", f",{m},").replace(",n,", f",{n},")
    model = parse(f"({fixed}) => (y) {{ {nodes} }}")
    assert "net.loop parallel" in doppio.ir(model, "layout")
    feeds = feeds_of(model, 1, m, n)
    library = compare(doppio, model, feeds)
    first, *others = (library.run(feeds, threads=threads)["y"] for threads in (1, 3, 9))
    assert all(np.array_equal(first, other) for other in others)


def test_sizes_that_have_no_names(doppio):
    model = parse("""(float[?,4,?,8] q, float[?,4,8,?] k, float[?,4,?,8] v) => (y) {
        s = MatMul (q, k)  p = Softmax (s)  y = MatMul (p, v) }""")
    assert "net.softmax" not in doppio.ir(model, "layout")
    batches = [(2, 2, 2), (1, 2, 2), (1, 1, 2), (2, 1, 1)]
    feeds = [
        {"q": normal(a, 4, 50, 8), "k": normal(b, 4, 8, 9), "v": normal(c, 4, 9, 8)}
        for a, b, c in batches
    ]
    compare(doppio, model, *feeds)


def test_no_keys_give_zeros(doppio):
    model = model_of("plain")
    y = doppio.compile(model).run(feeds_of(model, 1, 5, 0))["y"]
    assert np.array_equal(y, np.zeros((1, 4, 5, 8)))


@pytest.mark.parametrize("flags", [(), ("--loss=y", "--wrt=q", "--wrt=k", "--wrt=v")])
def test_memory_holds_no_whole_matrix(doppio, flags):
    model = model_of("causal, with grouped heads")
    library = doppio.compile(model, *flags)
    whole_matrix_of_one_head = 4096 * 4096 * 4
    assert library.working_bytes(feeds_of(model, 1, 4096, 4096)) < whole_matrix_of_one_head / 6


def test_a_mask_of_one_column_broadcasts_before_version_24(doppio):
    model = parse(
        "(float[1, 1, 3, 2] x, float[3, 1] mask) => (y, plain) {"
        "y = Attention (x, x, x, mask) plain = Attention (x, x, x) }",
        opset=23,
    )
    results = doppio.compile(model).run({"x": normal(1, 1, 3, 2), "mask": normal(3, 1)})
    assert_results(results, {"y": results["plain"]})
