"""`doppio --help`, the page that it must agree with, and what a mistyped call is told."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper
from onnx.parser import parse_model

from conftest import ROOT

COMMANDS = ["compile", "inspect", "verify", "ops"]
PAGE = (ROOT / "docs/command-line.md").read_text()


@pytest.fixture
def command(doppio):
    """Calls `doppio` in a folder that holds net.onnx."""
    model = parse_model(
        """<ir_version: 10, opset_import: ["": 21]>
        net (float[n,4] image, float[n,4] memory) => (float[n,4] logits) {
            product = MatMul (image, weight)
            logits = Add (product, memory)
        }"""
    )
    model.graph.node[0].name, model.graph.node[0].input[1] = "dense", "encoder.dense.weight"
    weight = numpy_helper.from_array(np.eye(4, dtype=np.float32), "encoder.dense.weight")
    model.graph.initializer.append(weight)
    (doppio.folder / "net.onnx").write_bytes(model.SerializeToString())
    return lambda line, status=0: doppio.call(
        "doppio", *shlex.split(line), status=status, cwd=doppio.folder
    )


def flags_in_help(text):
    return set(re.findall(r"^  (--?[a-z][-a-z0-9]*)", text, re.MULTILINE))


def flags_on_page(name):
    """Those in the tables of each section whose heading names the command."""
    sections = [each for each in PAGE.split("\n## ") if re.match(rf".*\b{name}\b", each)]
    cells = re.findall(r"^\| (`-.*?) \| ", "".join(sections), re.MULTILINE)
    return set(re.findall(r"`(--?[a-z][-a-z0-9]*)", " ".join(cells)))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_lists_the_same_flags(command, name):
    flags = flags_in_help(command(f"{name} --help").stdout)
    assert flags and flags == flags_on_page(name)


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_is_short_and_has_examples(command, name):
    done = command(f"{name} --help")
    lines = done.stdout.splitlines()
    assert lines[0].startswith(f"usage: doppio {name}") and not done.stderr
    assert len(lines) < 100 and max(map(len, lines)) <= 100
    assert f"examples:\n  doppio {name}" in done.stdout
    assert command(f"help {name}").stdout == command(f"{name} -h").stdout == done.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_are_right_calls(doppio, command, name):
    (doppio.folder / "net.onnx").unlink()
    for example in re.findall("^  doppio (.*)", command(f"{name} --help").stdout, re.MULTILINE):
        done = command(example, status=0 if name == "ops" else 1)
        assert name == "ops" or "does not exist" in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("complie net.onnx", "did you mean 'compile'?"),
        ("--verison", "did you mean '--version'?"),
        ("help inspekt", "did you mean 'inspect'?"),
        ("net.onnx", "as in 'doppio inspect net.onnx'"),
        ("run net.so", "the program doppio-run"),
        ("inspect", "name the model or the compiled library"),
        ("inspect net.onnx --jsno", "did you mean '--json'?"),
        ("inspect net.onnx --emit mlir", "is a flag of 'doppio compile'"),
        ("ops Conv", "'Conv' is neither a flag nor a flag's value"),
        ("compile --optimiser=adam", "did you mean '--optimizer'?"),
        ("compile --stop fuse", "did you mean '--stop-after'?"),
        ("compile --mlir-timeing", "did you mean '--mlir-timing'?"),
        ("compile --emit mlri", "did you mean 'mlir'?"),
        ("compile --target CUDA", "--target takes cpu or cuda, not 'CUDA'; did you mean 'cuda'?"),
        ("compile --target", "--target needs a value: cpu or cuda"),
        ("compile --target gpu", "did you mean 'cuda'?"),
        ("compile net.onnx -o --emit mlir", "-o needs a value before '--emit'"),
        ("compile net.onnx net.so", "the call is 'doppio compile MODEL -o OUTPUT"),
        ("compile --lr fast", "--lr takes a number, not 'fast'"),
        ("compile --seed 1.5", "--seed takes an integer"),
        ("compile net.onnx --output a b", "a flag takes one value each time"),
        ("compile net.onnx --loss y --optimizer adma", "did you mean 'adam'?"),
        ("compile net.onnx --loss-fn cross_entropy", "did you mean 'cross-entropy'?"),
        ("compile net.onnx --unroll ful", "did you mean 'full'?"),
        ("compile net.onnx -o - --emit mlir --stop-after fues", "did you mean 'fuse'?"),
    ],
)
def test_a_wrong_call_is_told_what_to_do(command, line, message):
    done = command(line, status=2)
    assert message in done.stderr and "--help'" in done.stderr and not done.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--input imgae:f32[1,4]", "did you mean 'image'?"),
        ("--input image:float3[1,4]", "f16, bf16, f32, f64"),
        ("--output prodcut", "did you mean 'product'?"),
        ("--output dense", "the node of that name makes 'product'"),
        ("--loss logit", "did you mean 'logits'?"),
        ("--loss cross-entropy", "give --loss-fn"),
        ("--grad-of Logits", "did you mean 'logits'?"),
        ("--loss logits --wrt weight", "did you mean 'encoder.dense.weight'?"),
        ("--loss logits --train 'encodr.*'", "did you mean 'encoder'?"),
        ("--loss logits --freeze encoder.dens", "did you mean 'encoder.dense'?"),
        ("--carry logit=memory", "did you mean 'logits'?"),
        ("--carry logits=memroy", "did you mean 'memory'?"),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(command, flags, message):
    assert message in command(f"compile net.onnx -o net.so {flags}", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "status"), [("--zebra", 2), ("-O3", 2), ("--output q", 1), ("---", 2)]
)
def test_what_resembles_nothing_gets_none(command, flags, status):
    assert "did you mean" not in command(f"compile net.onnx -o net.so {flags}", status).stderr


def test_what_only_looks_like_a_flag(command, tmp_path):
    (tmp_path / "net.onnx").rename(tmp_path / "--help")
    (tmp_path / "flags").write_text("--output 'product' -- --help")
    assert "product" in command("inspect @flags").stdout
    assert "no value named '-h'" in command("inspect --output -h -- --help", status=1).stderr


def test_a_full_disk_is_an_error(doppio):
    program = doppio.call("doppio", "--version").args[0]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([program, "ops"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr
