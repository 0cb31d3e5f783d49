"""Nets as editors, old exporters and model zoos leave them."""

import numpy as np
import pytest

from caffe2_nets import Net, assert_matches, declare, fill, floats, init_flags, op

X = declare("x:f32[2]")
TEXT = 'op {\n  input: "x"\n  output: "y"\n  type: "Scale"\n  arg { name: "scale" f: 3 }\n}\n'
PLACEHOLDER = {"shape": [1, 1], "values": [0.0]}


def imported(doppio, text, *flags):
    """The IR and the warnings."""
    arguments = [doppio.path_of(text), "--emit=mlir", "--stop-after=import", "-o", "-", *flags]
    done = doppio.call("doppio", "compile", *arguments)
    return done.stdout, done.stderr


def edited(old, new):
    return TEXT.replace(old, new).encode()


FORMS = {
    "CRLF": edited("\n", "\r\n"),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "comments": b"# layer {\n" + edited("\n", ' # it\'s "gr\u00f6\u00dfer" }\n'),
    "a comment in Latin-1": b"# gr\xf6\xdfer\n" + TEXT.encode(),
    "one line": edited("\n", "\t"),
    "other punctuation": b"op: < input: ['x'], output: 'y'; type: 'Sc' 'ale' "
    b"arg { name: 'scale' f: 3.0f } >",
    "Caffe2's other fields": b'type: "dag" num_workers: 2 arg { name: "a" i: 1 }\n'
    + edited("op {", 'op { engine: "CUDNN" device_option { device_type: 1 cuda_gpu_id: 0 }'),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_text_net(doppio, form):
    assert imported(doppio, FORMS[form], *X) == (imported(doppio, TEXT.encode(), *X)[0], "")


def test_a_comment_does_not_swallow_lines_that_end_in_cr(doppio):
    assert "CR alone" in doppio.refuses(
        (TEXT + "# again\n" + TEXT).replace("\n", "\r").encode(), *X
    )


def test_an_unknown_field_is_skipped_with_one_warning(doppio):
    ir, warnings = imported(doppio, edited("  type", "  note { a: [1] } note: 2 type"), *X)
    assert ir == imported(doppio, TEXT.encode(), *X)[0]
    assert warnings.count("line 4: Caffe2 has no field 'note' there, so it is ignored") == 1


@pytest.mark.parametrize(("right", "wrong"), [("arg", "args"), ("input", "Input"), ("f", "F")])
def test_a_misspelled_field_is_refused(doppio, right, wrong):
    message = doppio.refuses(edited(f" {right}", f" {wrong}"), *X)
    assert f"no field '{wrong}' there; did you mean '{right}'?" in message


def test_a_misspelled_field_is_refused_behind_many_warnings(doppio):
    notes = " ".join(f"note{i}: 1" for i in range(30))
    assert "no field 'args'" in doppio.refuses(edited(" arg", f" {notes} args"), *X)


def test_a_misspelled_argument_gets_a_warning(doppio):
    warnings = imported(doppio, edited('"scale"', '"scael"'), *X)[1]
    assert "the argument 'scael' is ignored, as in Caffe2; did you mean 'scale'?" in warnings
    assert not imported(doppio, Net(op("Scale", "x", "y", order="NCHW")).text(), *X)[1]


@pytest.mark.parametrize("first", [op("Abs", "data", "a"), op("Abs", "data", "data")])
def test_an_init_net_that_fills_the_input(doppio, tmp_path, first):
    w, data = floats(2), floats(2)
    net = Net(first, op("Add", f"{first[1][2]} w", "y"), inputs="data w").binary()
    init = init_flags(tmp_path, fill("w", w), op("GivenTensorFill", "", "data", **PLACEHOLDER))
    assert "the init net also fills 'data'" in imported(doppio, net, *init)[1]
    library = doppio.compile(net, *init, *declare("data:f32[2]"))
    assert_matches(library.run({"data": data})["y"], abs(data) + w)


def test_a_second_input_is_not_silently_taken_for_a_weight(doppio, tmp_path):
    placeholders = [op("GivenTensorFill", "", name, **PLACEHOLDER) for name in ("x", "info")]
    init = init_flags(tmp_path, fill("w", np.float32([0])), *placeholders)
    net = Net(op("Add", "x info", "a"), op("Add", "a w", "y")).binary()
    (warning,) = imported(doppio, net, *init, *X)[1].splitlines()
    assert "'info' is a weight, because the init net fills it with a zero" in warning


@pytest.mark.parametrize(
    ("kind", "shape"), [("GivenTensorStringFill", 1), ("GivenTensorByteStringToUInt8Fill", 4)]
)
def test_weights_of_bytes_in_a_string(doppio, tmp_path, kind, shape):
    init = tmp_path / "init_net.pbtxt"
    init.write_text(
        rf'op {{ type: "{kind}" output: "q" arg {{ name: "shape" ints: {shape} }}'
        r' arg { name: "values" strings: "\000\063\314\377" } }'
    )

    def net(shape):
        weights = op("ByteWeightDequant", "q", "w", shape=shape, min=-1.0, max=4.0)
        return Net(weights, op("Mul", "w x", "y")).binary()

    got = doppio.compile(net([2, 2]), "--init", init, *X).run({"x": np.float32([1, 10])})
    assert_matches(got["y"], [[-1.0, 0.0], [3.0, 40.0]])
    assert "the table" in doppio.refuses(net([3, 2]), "--init", init, *X)


def test_a_string_is_no_tensor_for_other_operators(doppio, tmp_path):
    init = init_flags(tmp_path, op("GivenTensorStringFill", "", "s", shape=[1], values=["cat"]))
    assert "it is a string" in doppio.refuses(Net(op("Shape", "s", "y")).binary(), *init)


def test_nets_that_are_swapped_or_do_not_belong_together(doppio):
    net = doppio.path_of(Net(op("FC", "x w b", "y")).binary())
    init = doppio.path_of(Net(fill("gpu_0/w", floats(2, 2)), fill("gpu_0/b", floats(2))).binary())
    assert "this is an init net" in doppio.refuses(init, "--init", net, *X)
    assert "fills none of the blobs that the net reads" in doppio.refuses(net, "--init", init, *X)
