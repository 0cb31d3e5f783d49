"""What the importer reads from the habits of PyTorch's exporters."""

import pytest

from onnx_graph import parse


def model_of(weights, nodes):
    return parse(f"(float[n, 1, 1] x) => (float y) <{weights}> {{ {nodes} }}")


def messages(doppio, model, *flags):
    arguments = [doppio.path_of(model), "--emit=mlir", "--stop-after=import", "-o", "-", *flags]
    return doppio.call("doppio", "compile", *arguments).stderr


def test_scopes_and_settings(doppio):
    nodes = """["/layer1/layer1.0/fc/Mul"] a = Mul (x, w)  b = Add (a, v)  y = Clip (b, low)"""
    model = model_of("float[1] w = {1}, float[1] v = {1}, float[1] low = {0}", nodes)
    scopes = "['', 'head', 'head.0', 'add']"
    model.graph.node[1].metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    text = doppio.ir(model, "import")
    assert '"w" {scopes = ["layer1.0.fc"]}' in text
    assert '"v" {scopes = ["head.0"]}' in text
    assert '"low" {untrained}' in text


@pytest.mark.parametrize(
    ("weights", "nodes", "words"),
    [
        (
            'float[1, 1, 1] "onnx::Conv_1" = {1}, float[1] b = {1}',
            'y = Conv (x, "onnx::Conv_1", b)',
            "folded batch norm",
        ),
        ("float[1, 1] val_3 = {1}", "y = MatMul (x, val_3)", "renamed matrices ('val_3')"),
        ("float[1] b = {0}", "[node_1] a = Add (x, b) [node_2] y = Add (a, b)", "merged weights"),
        ("float[1] w = {1}", "y = BatchNormalization (x, w, w, w, w)", "statistics stay frozen"),
        ("float[1] w = {1}", "a = Mul (x, w) y = Dropout (a)", "drops nothing"),
    ],
)
def test_a_lossy_export_is_reported_only_for_training(doppio, weights, nodes, words):
    model = model_of(weights, nodes)
    warnings = messages(doppio, model, "--loss=y", "--optimizer=sgd")
    assert warnings.count(words) == warnings.count("optimize=False") == 1
    assert not messages(doppio, model)
