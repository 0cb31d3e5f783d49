"""Runs the shell commands of the README and the manual, and follows their links.

A page's `sh` blocks run in order, as one script, in a folder with the files below. A block of
another language whose first line is a comment with a file's name is first written to that file.
Commands that install, or that need a GPU or the checkout, stand in `bash` blocks, which do not run.
"""

import os
import re
import shutil
import subprocess
import textwrap

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from conftest import ROOT
from doppio import core

BLOCK = re.compile(r"^ *```(\w*).*\n((?:.*\n)*?) *```$", re.MULTILINE)
FILE_NAME = re.compile(r"(?:/\*|//|#) ([\w-]+\.\w+)(?: \*/)?\n")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
node = helper.make_node


def blocks_of(page):
    return [(kind, textwrap.dedent(text)) for kind, text in BLOCK.findall(page.read_text())]


def write_onnx(path, nodes, inputs, results, **shapes):
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(random.normal(0, 0.1, shape).astype(np.float32), name)
        for name, shape in shapes.items()
    ]
    inputs, results = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in x.items()]
        for x in (inputs, results)
    )
    graph = helper.make_graph(nodes, path.stem, inputs, results, weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)


def write_onnx_models(folder):
    classifier = [
        node("Conv", ["x", "conv1.weight", "conv1.bias"], ["conv1"], "conv1", pads=[1] * 4),
        node("Relu", ["conv1"], ["relu1"], "relu1"),
        node("Conv", ["relu1", "conv2.weight"], ["conv2"], "conv2", pads=[1] * 4),
        node("MaxPool", ["conv2"], ["pool"], "pool", kernel_shape=[4, 4], strides=[4, 4]),
        node("Flatten", ["pool"], ["flat"], "flatten"),
        node("Gemm", ["flat", "fc.weight", "fc.bias"], ["logits"], "fc", transB=1),
    ]
    shapes = {"conv1.weight": [32, 1, 3, 3], "conv1.bias": [32], "conv2.weight": [32, 32, 3, 3]}
    shapes |= {"fc.weight": [10, 32 * 7 * 7], "fc.bias": [10]}
    inputs, results = {"x": ["batch", 1, 28, 28]}, {"logits": ["batch", 10]}
    write_onnx(folder / "net.onnx", classifier, inputs, results, **shapes)

    lstm = [node("LSTM", ["x", "w", "r"], ["y"], "lstm", hidden_size=8)]
    inputs = {"x": ["steps", "batch", 16]}
    write_onnx(folder / "lstm.onnx", lstm, inputs, {"y": None}, w=[1, 32, 16], r=[1, 32, 8])

    caches = [f"{layer}.{kind}" for layer in range(6) for kind in ["key", "value"]]
    appends = [
        node("Concat", [f"past_key_values.{c}", "x"], [f"present.{c}"], axis=0) for c in caches
    ]
    inputs = {"x": ["fresh", 4], **{f"past_key_values.{c}": ["past", 4] for c in caches}}
    results = {"y": None, **{f"present.{c}": None for c in caches}}
    write_onnx(folder / "gpt2.onnx", [*appends, node("Neg", ["x"], ["y"])], inputs, results)


def write_caffe2_models(folder):
    nets = {name: core.Net(name) for name in ["init_net", "predict_net", "cell_init", "cell"]}
    nets["init_net"].ConstantFill([], "w", shape=[4, 3, 3, 3], value=0.5)
    nets["predict_net"].Conv(["data", "w"], "features", kernel=3)
    nets["cell_init"].ConstantFill([], "w", shape=[80, 256], value=0.5)
    nets["cell"].MatMul(["x", "w"], "z").Add("h", "h_next").Tanh([], "y")
    for name, net in nets.items():
        (folder / f"{name}.pb").write_bytes(net.Proto().SerializeToString())


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_onnx_models(folder)
    write_caffe2_models(folder)
    random = np.random.default_rng(1)
    x = random.normal(size=[64, 1, 28, 28]).astype(np.float32)
    np.savez(folder / "in.npz", x=x, labels=random.integers(10, size=64))
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


@pytest.fixture(scope="module")
def environment(prefix):
    return os.environ | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "CPATH": str(prefix / "include"),
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "sh" in dict(blocks_of(page))], ids=lambda page: page.name
)
def test_commands(page, files, environment, tmp_path):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    script = ""
    for kind, text in blocks_of(page):
        if kind == "sh":
            script += text
        elif name := FILE_NAME.match(text):
            script += f"cat >{name[1]} <<'END_OF_FILE'\n{text}END_OF_FILE\n"
    # With -e alone, a failure on the left of && would pass.
    done = subprocess.run(
        ["bash", "-exc", script.replace(" && ", " ; ")],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
