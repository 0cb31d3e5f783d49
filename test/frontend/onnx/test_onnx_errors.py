"""Models that are refused, and what the messages say."""

import onnx
import pytest
from onnx.parser import parse_model

HEADER = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>'
FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'


def model_of(nodes, functions=""):
    inputs = "float[batch, 4, 8, 8] x, float[6, 2, 3, 3] w, int64[2] k, bool flag"
    return parse_model(f"{HEADER} main ({inputs}) => (float y) {{ {nodes} }} {functions}")


def test_an_error_shows_the_node_and_its_inputs(doppio):
    assert doppio.refuses(model_of("[conv1] y = Conv (x, w)")).endswith(
        "error: node 'conv1' (Conv): the input has 4 channels, but the weights expect 2\n"
        "  input   'x'  f32[batch,4,8,8]\n"
        "  weights 'w'  f32[6,2,3,3]\n"
    )


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("a = Foo (x) b = local.Bar (a) y = Foo (b)", "unsupported operators: Foo, local.Bar"),
        ("y = Neg (a) a = Neg (x)", "reads 'a' before node 'a' (Neg) makes it"),
        ("y = Add (x, y)", "form a cycle"),
        ("y = Neg (x) y = Abs (x)", "'y' is already defined by node"),
        ("x = Neg (w) y = Abs (x)", "'x' is already defined by an input"),
        ("y = Neg (nowhere)", "defines 'nowhere'"),
        ("z = Neg (x)", "no value named 'y'"),
        ("y = Add (x)", "input 1 is missing"),
        ("y = Neg (x, w)", "input 1, 'w', is not supported"),
        ("a, y = Neg (x)", "output 1, 'y', is not supported"),
        ("y = Relu <leak = 1.0> (x)", "attribute 'leak' is not supported"),
        ('y = Gelu <approximate = "fast"> (x)', "'approximate' is 'fast'"),
        ("y = Softmax <axis = 1.5> (x)", "'axis' must be an integer"),
        ("y = Softmax <axis = 4> (x)", "axis 4 is out of range"),
        ("y = MaxPool (x)", "'kernel_shape' is missing"),
        ("y = MaxPool <kernel_shape = [2]> (x)", "2 spatial axes, but there are 1 kernel sizes"),
        ("y = Conv <group = 2, strides = [0, 1]> (x, w)", "strides must be positive"),
        ("y = Cast <to = 8> (x)", "STRING is not supported"),
        ("y = ReduceSum (x, k)", "not from their values"),
        ("y = SequenceConstruct (x)", "the output 'y' is a sequence"),
        ("s = SequenceConstruct (x) y = Neg (s)", "its input 0 is a sequence"),
        ('y = Einsum <equation = "ij->k"> (x)', "does not fit an input of rank 4"),
    ],
)
def test_bad_nodes(doppio, nodes, words):
    assert words in doppio.refuses(model_of(nodes))


def test_an_error_in_a_function_names_the_call(doppio):
    function = f"{FUNCTION} F (a, b) => (c) {{ [sum] c = Add (a, b) }}"
    message = doppio.refuses(model_of("[block] y = local.F (x, w)", function))
    assert "node 'block/sum' (Add)" in message
    assert "inside node 'block' (F)" in message


def test_recursion(doppio):
    functions = f"""{FUNCTION} F (a) => (b) {{ b = local.G (a) }}
                    {FUNCTION} G (a) => (b) {{ b = local.F (a) }}"""
    assert "'local.F' is recursive" in doppio.refuses(model_of("y = local.F (x)", functions))


def test_functions_that_multiply(doppio):
    functions = "".join(
        f"{FUNCTION} F{i} (a) => (c) {{ b = local.F{i + 1} (a) c = local.F{i + 1} (b) }}"
        for i in range(40)
    )
    assert "has more than" in doppio.refuses(model_of("y = local.F0 (x)", functions))


@pytest.mark.parametrize("declared", ["x:f32[1,4,8]", "x:f32[1,c,8,8]", "x:f64[1,4,8,8]"])
def test_an_input_type_can_only_narrow(doppio, declared):
    message = doppio.refuses(model_of("y = Neg (x)"), "--input", declared)
    assert "the model declares f32[batch,4,8,8]" in message


def test_data_that_does_not_fit_its_shape(doppio):
    model = model_of("y = Neg (c)")
    model.graph.initializer.add(name="c", data_type=1, dims=[1 << 30], float_data=[1])
    assert "initializer 'c': a tensor of type f32[1073741824] needs" in doppio.refuses(model)


@pytest.mark.parametrize(
    ("location", "words"),
    [
        ("../outside", "inside the model's folder"),
        ("{root}/outside", "inside the model's folder"),
        ("link", "leads out of the model's folder"),
        ("absent", "cannot be opened"),
        ("short", "which has only 3"),
    ],
)
def test_bad_external_data(doppio, tmp_path, location, words):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "outside").write_bytes(bytes(4))
    (folder / "link").symlink_to(tmp_path / "outside")
    (folder / "short").write_bytes(bytes(3))
    model = model_of("y = Neg (c)")
    tensor = model.graph.initializer.add(
        name="c", data_type=1, data_location=onnx.TensorProto.EXTERNAL
    )
    tensor.external_data.add(key="location", value=location.format(root=tmp_path))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    assert words in doppio.refuses(folder / "model.onnx")
