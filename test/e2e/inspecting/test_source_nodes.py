"""Operations keep the nodes that they come from, through every stage."""

import re

import pytest
from onnx import helper

from named_nets import CPU, attention, convolution, net, perceptron, recurrence

TRAINING = ["--loss-fn", "mse", "--optimizer", "adam"]


def sources(ir, operation):
    """For each such operation, the comment that it stands under."""
    found, comments = [], {}
    for line in ir.splitlines():
        text = line.lstrip()
        depth = len(line) - len(text)
        comments = {outer: comment for outer, comment in comments.items() if outer <= depth}
        if text.startswith("// "):
            comments[depth] = text[3:]
        elif re.search(rf"= {operation}\b", text):
            found.append(comments[max(comments)] if comments else "no node")
    return found


def test_a_kernel_has_its_product_and_then_its_other_nodes(doppio):
    ir = doppio.ir(perceptron(), "buffers")
    assert sources(ir, "net.kernel") == ["hidden (Gemm), act (Tanh)", "out (MatMul)"]
    assert sources(ir, "net.tanh") == ["act (Tanh)"]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("pkg.torch.onnx.name_scopes", "['', 'block', 'block.fc', 'linear_1']"),
        ("namespace", ": Net/block: Block/block.fc: Linear/linear_1: aten.linear.default"),
    ],
)
def test_the_module_path_reaches_the_gradient(doppio, key, value):
    model = perceptron()
    helper.set_metadata_props(model.graph.node[2], {key: value})
    products = sources(doppio.ir(model, "fuse", *TRAINING), "net.packed_matmul")
    assert products.count("out (MatMul in block.fc)") == 2
    assert products.count("out (MatMul in block.fc, backward)") == 2


def test_a_step_of_the_optimizer_names_its_weight(doppio):
    roots = sources(doppio.ir(perceptron(), "fuse", *TRAINING), "net.sqrt")
    assert sorted(roots) == [f"{name} (adam, update)" for name in ["b1", "optimizer", "w1", "w2"]]


@pytest.mark.parametrize("model", [perceptron, convolution, recurrence, attention])
def test_each_kernel_of_a_gradient_has_a_node(doppio, model):
    graph = model().graph
    flags = ["--loss", graph.output[0].name, "--wrt", graph.input[0].name]
    kernels = sources(doppio.ir(model(), "fuse", *flags), "net.kernel")
    assert "no node" not in kernels
    assert any("backward" in kernel for kernel in kernels)


def test_a_weight_gradient_that_leaves_a_loop_keeps_its_node(doppio):
    model = net(
        """(float[9,2,4] x) => (y) { states = RNN <hidden_size = 6> (x, w, r)
        y = Exp (states) }""",
        w=(1, 6, 4),
        r=(1, 6, 6),
    )
    products = sources(doppio.ir(model, "update", "--loss", "y"), "net.matmul")
    assert set(products) == {"states (RNN)", "states (RNN, backward)"}


def test_a_recognised_layer_has_the_nodes_that_spelled_it_out(doppio):
    model = net(
        """(float[4,8] x) => (y) { scaled = Div (x, root)  erf = Erf (scaled)  gate = Add (erf, one)
        gated = Mul (x, gate)  y = Mul (gated, half) }""",
        root=2**0.5,
        one=1,
        half=0.5,
    )
    (gelu,) = sources(doppio.ir(model, "simplify"), "net.gelu")
    assert re.findall(r"(\w+) \(", gelu) == ["y", "scaled", "erf", "gate", "gated"]


def test_a_convolution_keeps_the_batch_norm_that_is_folded_into_it(doppio):
    model = net(
        """(float[1,4,12,12] x) => (norm) <float[2] var = {1, 2}> { conv = Conv (x, w)
        norm = BatchNormalization (conv, scale, bias, mean, var) }""",
        w=(2, 4, 3, 3),
        scale=(2,),
        bias=(2,),
        mean=(2,),
    )
    convolutions = sources(doppio.ir(model, "layout", "--no-winograd"), "net.packed_conv")
    assert convolutions == ["conv (Conv), norm (BatchNormalization)"]


def test_attention_keeps_its_nodes(doppio):
    ir = doppio.ir(attention(), "layout", *CPU)
    assert sources(ir, "net.loop") == ["y (MatMul), p (Softmax)"]
    assert sources(ir, "net.packed_matmul") == ["scores (MatMul)", "y (MatMul)"]


def test_a_shared_constant_brings_no_node_into_another_kernel(doppio):
    model = net(
        """(float[8,8] x) => (second) { first = Mul (x, three)  product = MatMul (first, w)
        second = Mul (product, three) }""",
        w=(8, 8),
        three=3,
    )
    kernels = sources(doppio.ir(model, "fuse", "--output=product", "--output=second"), "net.kernel")
    assert kernels == ["first (Mul)", "product (MatMul), second (Mul)"]


def test_nodes_are_read_back_and_their_names_stay_text(doppio):
    model = perceptron()
    model.graph.node[1].name = 'a"\n}\x1b[2J'
    printed = doppio.ir(model, "update", *TRAINING, "--keep-weights")
    wanted = sources(doppio.ir(model, "fuse", *TRAINING), "net.kernel")
    assert sources(doppio.ir(printed, "fuse"), "net.kernel") == wanted
    assert "\x1b" not in printed and r"a\22\0A}\1B[2J (Tanh, backward)" in printed


def test_a_mask_is_cut_into_tiles_on_behalf_of_its_reader(doppio):
    model = net(
        """(float[2,32,8] q, float[2,8,32] k, float[2,32,8] v) => (y) { scores = MatMul (q, k)
        masked = Add (scores, mask)  p = Softmax (masked)  y = MatMul (p, v) }""",
        mask=(2, 32, 32),
    )
    slices = sources(doppio.ir(model, "layout", *CPU), "net.slice")
    assert "masked (Add)" in slices and "no node" not in slices
