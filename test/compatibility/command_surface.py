"""What a script sees of `doppio` and `doppio-run`: their flags, and the fields of their JSON."""

import json
import re

import onnx.parser

from conftest import call, save_arrays
from tiny_net import MODEL, batch

# It has a node that is unknown, one whose settings are refused, and a type that is lacking.
REFUSED = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 21], producer_name: "loom">
    refused (float[2] x, complex64[2] z) => (float[2] y, float[2] u, complex64[2] same) {
      [unknown] y = Unheard(x)
      [unsettled] u = Relu<loudly = 1>(x)
      same = Identity(z)
    }""")
FLAG = re.compile(r"^  (?:-h, )?(--?[a-z][-a-z0-9]*)( \S+)?( \.\.\.)?", re.MULTILINE)
# These are numbers or expressions, as the compiler finds them.
SIZE = re.compile(r"(sizes\[\]|flops\.count|arenas\[\]\.bytes\w*)$")
JSON_TYPES = {bool: "bool", int: "number", float: "number", str: "string", list: "list"}


def flags(*command):
    for flag, value, repeats in FLAG.findall(call(*command, "--help").stdout):
        yield f"{' '.join(command)} {flag}: {'takes a value' if value else 'a switch'}"
        if repeats:
            yield f"{' '.join(command)} {flag} repeats"


def fields(value, path):
    """A null tells only that the field is there."""
    if value is None:
        yield path
    else:
        kind = "size" if SIZE.search(path) else JSON_TYPES.get(type(value), "object")
        yield f"{path}: {kind}"
    if isinstance(value, dict):
        for key, each in value.items():
            yield from fields(each, f"{path}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from fields(each, f"{path}[]")


def surface(compiler, library):
    commands = call("doppio", "--help").stdout.partition("commands:\n")[2].partition("\n\n")[0]
    for command in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        yield from flags("doppio", command)
    yield from flags("doppio-run")

    inputs = compiler.folder / "in.npz"
    save_arrays(inputs, batch(0))
    for name, command in [
        ("model", ["doppio", "inspect", compiler.path_of(MODEL)]),
        ("model", ["doppio", "inspect", compiler.path_of(REFUSED)]),
        ("library", ["doppio", "inspect", library]),
        ("profile", ["doppio-run", library, "--inputs", inputs, "--profile"]),
    ]:
        yield from fields(json.loads(call(*command, "--json").stdout), f"JSON {name}")


def operators():
    for format in ["onnx", "caffe2"]:
        page = call("doppio", "ops", "--format", format, "--markdown").stdout
        rows = re.findall(r"^\| ([\w.]+) \|", page.partition("\n## ")[2], re.MULTILINE)
        yield from (f"{format} {name}" for name in rows if name != "operator")
