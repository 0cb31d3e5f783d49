"""Files that are no models, and the flags that give inputs their types."""

import bz2
import gzip
import io
import os
import pickle
import tarfile
import zipfile

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from conftest import Library

NET = b'op { input: "x" output: "y" type: "Abs" }'


def onnx_model() -> bytes:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Abs", ["x"], ["y"])], "graph", [x], [y])
    return helper.make_model(graph).SerializeToString()


def archive(member: str) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as file:
        file.writestr(member, "")
    return content.getvalue()


NOT_MODELS = {
    "empty": b"",
    "truncated": onnx_model()[:-20],
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "HTML page": b"\n<!DOCTYPE html>\n<title>Sign in</title>",
    "JSON": b'{"error": "not found"}',
    "PyTorch checkpoint": archive("model/data.pkl"),
    "Python pickle": pickle.dumps({"weight": 1}, protocol=2),
    "zip archive": archive("model.onnx"),
    ".npz file": archive("x.npy"),
    "safetensors": (2).to_bytes(8, "little") + b"{}",
    "gzip": gzip.compress(onnx_model()),
    "compressed archive": bz2.compress(onnx_model()),
    "tar archive": tarfile.TarInfo("model.onnx").tobuf(),
    "TensorFlow SavedModel": b"\x08\x01\x12\x04\x12\x02\x0a\x00",
    "ONNX tensor": numpy_helper.from_array(np.ones(2)).SerializeToString(),
    "ONNX as text": b'ir_version: 8\ngraph { name: "g" }',
    "first Caffe": b'name: "AlexNet"\nlayer { type: "Data" }',
    "UTF-16": NET.decode().encode("utf-16"),
    "not an ONNX model": b"Dear reader, this op is no net.",
}


@pytest.mark.parametrize("kind", NOT_MODELS)
def test_a_file_is_named_for_what_it_is(doppio, kind):
    assert kind in doppio.refuses(NOT_MODELS[kind])


def test_a_path_that_is_no_file(doppio, tmp_path):
    assert "does not exist" in doppio.refuses(tmp_path / "absent.onnx")
    assert "a folder" in doppio.refuses(tmp_path)
    assert "has not expanded '~'" in doppio.refuses(NET, "--init=~/init_net.pb")


@pytest.mark.parametrize(
    "name", ["NET.ONNX", "net", "net.pbtxt", "r\u00e9seau (1) 50%", os.fsdecode(b"r\xe9seau")]
)
def test_names_of_files_and_folders_do_not_matter(doppio, tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    (folder / name).write_bytes(onnx_model())
    doppio.call("doppio", "compile", folder / name, "-o", folder / f"{name}.SO")
    results = Library(folder / f"{name}.SO").run({"x": np.float32([-1, 2])})
    assert results["y"].tolist() == [1, 2]


def test_the_init_net_is_examined_too(doppio, tmp_path):
    init = tmp_path / "init_net.pb"
    init.write_bytes(NOT_MODELS["Git LFS pointer"])
    assert f"--init {init}: this is a Git LFS pointer" in doppio.refuses(NET, "--init", str(init))


@pytest.mark.parametrize(
    ("kind", "cause"), [("Git LFS pointer", "Git LFS"), ("PyTorch checkpoint", "torch.save")]
)
def test_the_weights_are_examined_too(doppio, kind, cause):
    assert cause in doppio.refuses(onnx_model(), "--weights", doppio.path_of(NOT_MODELS[kind]))


def test_flags_that_do_not_fit_the_format(doppio):
    assert "--init is for Caffe2" in doppio.refuses(onnx_model(), "--init", "init_net.pb")
    plan = b"network { " + NET + b" }"
    assert "but this is a Caffe2 plan" in doppio.refuses(plan, "--format", "caffe2")
    assert "but this is an ONNX model" in doppio.refuses(onnx_model(), "--format", "caffe2")


def test_imported_ir_compiles(doppio):
    library = doppio.compile(doppio.ir(onnx_model(), "import").encode())
    assert library.run({"x": np.float32([-1, 2])})["y"].tolist() == [1, 2]


def test_a_fault_in_ir_has_its_place(doppio):
    assert "line 2, column 3" in doppio.refuses(b"module {\n  net.nonsense\n}")


def test_a_declared_name_may_hold_punctuation(doppio):
    name = "scope/x:0,[a b]"
    library = doppio.compile(
        NET.replace(b'"x"', f'"{name}"'.encode()), "--input", f"{name}: int32[ n, 2 ]"
    )
    assert library.run({name: np.int32([[-1, 2]])})["y"].tolist() == [[1, 2]]


@pytest.mark.parametrize(
    "declaration", ["x : float32 [ 1, 3 ] ", "x:FLOAT32[1,3]", "x:f32[1x3]", "x:f32[1 x 3]"]
)
def test_spellings_of_a_declaration(doppio, declaration):
    assert "tensor<1x3xf32>" in doppio.ir(NET, "import", f"--input={declaration}")


def test_a_declaration_that_the_shell_has_split(doppio):
    words = ["compile", "net.pb", "--input", "x:f32[1,", "3]", "-o", "net.so"]
    assert "put a type that has spaces in quotes" in doppio.call("doppio", *words, status=2).stderr


@pytest.mark.parametrize(
    ("declarations", "cause"),
    [
        ([], "the type of input 'x' is unknown"),
        (["x"], "not a name, a colon and a type"),
        (["x:f32[2"], "not a name, a colon and a type"),
        (["x:real[2]"], "'real' is not an element type"),
        (["x:f32[-1]"], "the size '-1' is neither"),
        (["x:1x3x224x224"], "not a name, a colon and a type"),
        (["x:f32[batchx3x224x224]"], "sizes need commas"),
        (["x:f32[1xn]"], "sizes need commas"),
        (["x:f32[99999999999999999999]"], "too large"),
        (["x:f32[2]", "x:f32[3]"], "two types"),
        (["z:f32[2]"], "'z', which is not an input of the model; its inputs are 'x'"),
    ],
)
def test_bad_declarations(doppio, declarations, cause):
    flags = [word for declaration in declarations for word in ("--input", declaration)]
    assert cause in doppio.refuses(NET, *flags)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_types_come_from_arrays_unless_declared(doppio, tmp_path, save):
    arrays = tmp_path / "arrays.npz"
    save(arrays, x=np.ones((2, 3), np.int16), notes=np.array(["no tensor"]))
    flags = ["--inputs-like", str(arrays)]
    assert "tensor<2x3xi16>" in doppio.ir(NET, "import", *flags)
    assert "tensor<f64>" in doppio.ir(NET, "import", *flags, "--input", "x:f64[]")


def test_arrays_that_cannot_be_read(doppio, tmp_path):
    arrays = tmp_path / "arrays.npz"
    arrays.write_bytes(b"no archive")
    assert f"--inputs-like {arrays}" in doppio.refuses(NET, "--inputs-like", str(arrays))
