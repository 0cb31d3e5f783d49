"""Remarks say why a fusion, an attention match or Winograd was declined."""

import re

import pytest

from named_nets import CPU, attention, convolution, net, perceptron


@pytest.fixture
def explain(doppio):
    def call(model, *flags, status=0):
        arguments = [doppio.path_of(model), *CPU, "--emit=mlir", "--stop-after=fuse", "-o", "-"]
        return doppio.call("doppio", "compile", *arguments, *flags, status=status)

    return call


@pytest.fixture
def remarks(explain):
    return lambda *arguments: re.findall(r"note: (\[.*)", explain(*arguments).stderr)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (convolution(", group = 2", channels=16), "it has several groups"),
        (convolution(", dilations = [2,2]"), "it is dilated"),
        (convolution(window=15), "larger than any tile"),
        (convolution(window=1), "is estimated at 0."),
    ],
    ids=["groups", "dilations", "window", "cost"],
)
def test_winograd_is_declined(remarks, model, reason):
    (remark,) = remarks(model, "--remarks-filter=winograd")
    assert remark.startswith("[winograd missed] run: node 'conv' (Conv): ") and reason in remark


def test_winograd_names_its_tiles(remarks):
    (remark,) = remarks(convolution(), "--remarks-filter=winograd")
    assert re.match(r"\[winograd passed\] run: node 'conv' .* runs as F\(\dx\d, 3x3\)", remark)
    gradient = remarks(convolution(), "--remarks-filter=winograd", "--loss=act")[-1]
    assert "run, backward: node 'conv' (Conv): the filter's gradient" in gradient


@pytest.mark.parametrize(
    ("model", "flags", "text"),
    [
        (attention(), [], "passed] run: node 'p' (Softmax): 2 heads of 32 queries by 32 keys"),
        (attention(4), [], "too little work"),
        (attention(), ["--output=y", "--output=p"], "needed whole by func.return"),
        (attention(), ["--target=cuda"], "a GPU does all heads at once"),
        (net("(float[40,40] x) => (p) { p = Softmax (x) }"), [], "no matrix product leads"),
        (net("(float[40,40] x) => (p) { p = Softmax <axis = 0> (x) }"), [], "not along the rows"),
        (
            net("(float[40,8] x) => (p) { s = MatMul (x, w)  p = Softmax (s) }", w=(8, 40)),
            [],
            "the keys are constant",
        ),
    ],
    ids=["tiled", "small", "returned", "gpu", "alone", "columns", "classifier"],
)
def test_attention(remarks, model, flags, text):
    (remark,) = remarks(model, "--remarks-filter=attention", *flags)
    assert "node 'p' (Softmax)" in remark and text in remark


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("a = Exp (x)  b = MatMul (a, w)", "needs this operand in memory"),
        ("a = MatMul (x, w)  b = Softmax (a)", "would compute each element several times"),
        ("a = Concat <axis = 0> (x, x)  b = Exp (a)", "piece by piece"),
        ("a = Transpose (x)  b = Exp (a)", "it moves the last axis"),
        ("a = MatMul (x, w)  c = MatMul (z, w)  b = Add (a, c)", "has a product already"),
    ],
)
def test_a_fusion_is_declined(remarks, nodes, reason):
    model = net(f"(float[16,16] x, float[16,16] z) => (b) {{ {nodes} }}", w=(16, 16))
    (remark,) = remarks(model, "--remarks-filter-missed=fusion")
    assert re.match(r"\[fusion missed\] run: node 'a' .* does not join .* node 'b'", remark)
    assert reason in remark


def test_a_fusion_that_is_made(remarks):
    assert remarks(perceptron(), "--remarks-filter-passed=.*") == [
        "[fusion passed] run: node 'hidden' (Gemm): its kernel also holds 'act' (Tanh)"
    ]


@pytest.mark.parametrize("model", [convolution, attention])
def test_remarks_change_nothing_and_are_off_by_default(explain, model):
    quiet, loud = explain(model()), explain(model(), "--remarks-filter=.*")
    assert quiet.stdout == loud.stdout and loud.stderr and not quiet.stderr


@pytest.mark.parametrize(
    ("text", "message"), [("fusoin", "did you mean 'fusion'?"), ("(", "a regular expression")]
)
def test_a_filter_that_matches_nothing_is_a_wrong_call(explain, text, message):
    assert message in explain(perceptron(), f"--remarks-filter={text}", status=2).stderr


def test_doppio_opt_has_the_same_remarks(doppio):
    model = convolution(", dilations = [2,2]")
    path = doppio.path_of(doppio.ir(model, "unroll", "--keep-weights"))
    done = doppio.call("doppio-opt", path, "--stage-layout", "--remarks-filter-missed=winograd")
    assert '"conv"("Conv")' in done.stderr and "it is dilated" in done.stderr
