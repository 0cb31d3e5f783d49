"""--emit svg, read back from what Graphviz writes."""

import os
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from onnx import numpy_helper

from onnx_graph import name_nodes, parse

SVG = "{http://www.w3.org/2000/svg}"
TRAIN = ["--loss-fn", "cross-entropy", "--optimizer", "adam"]
STAGES = ["import", "entries", "simplify", "hoist", "split", "autodiff", "update", "unroll"]
STAGES += ["layout", "fuse", "buffers"]


class Part:
    """A box, an edge or a cluster."""

    def __init__(self, group):
        self.classes = group.get("class").split()
        self.lines = [
            (text.text or "").replace("\xa0", " ").strip() for text in group.iter(SVG + "text")
        ]
        self.text = "\n".join(self.lines)
        self.tooltip = group.findtext(SVG + "title", "")
        self.outline = next(e for e in group if e.tag in (SVG + "path", SVG + "polygon"))
        points = self.outline.get("d") or self.outline.get("points")
        self.points = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", points), float)
        self.low, self.high = self.points.min(0), self.points.max(0)

    def holds(self, other):
        return all(self.low <= other.low) and all(other.high <= self.high)

    def distance_to(self, point):
        return np.linalg.norm(point - np.clip(point, self.low, self.high))


class Picture:
    def __init__(self, svg):
        self.root = ElementTree.fromstring(svg)
        groups = [g for g in self.root.iter(SVG + "g") if g.get("class") != "graph"]
        self.parts = [Part(group) for group in groups]
        self.legend = [text.text for text in self.root.findall(f"{SVG}g/{SVG}text")]

    def all(self, kind, text=""):
        return [part for part in self.parts if kind in part.classes and text in part.text]

    def one(self, kind, text=""):
        (part,) = self.all(kind, text)
        return part

    def edges(self, maker, reader):
        def ends(edge):
            boxes = self.all("node")
            return [min(boxes, key=lambda box: box.distance_to(p)) for p in edge.points[[0, -1]]]

        return [edge for edge in self.all("edge") if ends(edge) == [maker, reader]]


def arguments(doppio, model, *flags):
    return ["doppio", "compile", doppio.path_of(model), "--emit", "svg", *flags]


def draw(doppio, model, stage, *flags):
    done = doppio.call(*arguments(doppio, model, "--stop-after", stage, "-o", "-", *flags))
    return Picture(done.stdout)


def named(model, **weights):
    """Each node is named after its result, and each weight has the given shape."""
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        values = random.normal(size=shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return name_nodes(model)


def perceptron(layers=2):
    body = " ".join(
        f"dense{i} = Gemm<transB=1>(h{i}, w{i}, b{i}) h{i + 1} = Relu(dense{i})"
        for i in range(layers)
    )
    weights = {f"w{i}": (16, 16) for i in range(layers)} | {f"b{i}": 16 for i in range(layers)}
    return named(
        parse(f"(float[batch,16] h0) => (float[batch,16] h{layers}) {{{body}}}"), **weights
    )


def recurrence():
    graph = """(float[steps,8] x, float[8] first, bool flag) => (float[8] y) {
      y = If(flag) <
        then_branch = a() => (float[8] last) {
          last = Scan(first, x) <num_scan_inputs = 1, body = b(float[8] h, float[8] row) => (next) {
            sum = Add(h, row)
            next = Tanh(sum)
          }>
        },
        else_branch = c() => (float[8] same) { same = Identity(first) }>
    }"""
    return parse(graph)


def test_edges_have_types_and_weights_are_named_in_their_readers(doppio):
    picture = draw(doppio, perceptron(), "import")
    first, second = picture.all("node", "matmul")
    assert [edge.text for edge in picture.edges(first, second)] == ["f32[batch,16]"]
    assert {"dense0 (Gemm)", "h1 (Relu)", "w0", "f32[16,16]", "b0"} <= set(first.lines)
    assert "matmul(f32[batch,16], f32[16,16]) → f32[batch,16]" in first.tooltip
    assert len(picture.all("node")) == 4 and len(picture.all("edge")) == 3
    assert "forward" in picture.legend and "backward" not in picture.legend


def test_a_constant_shows_on_which_side_it_stands(doppio):
    model = parse("(float[4] x) => (y) <float k = {2.5}> { a = Sub(x, k) y = Div(k, a) }")
    assert {"sub 2.5", "div 2.5 _"} <= set(draw(doppio, model, "simplify").one("node", "div").lines)


def test_a_window_shows_its_settings(doppio):
    graph = "(float[1,3,9,9] x) => (y) { y = Conv<strides=[2,2]>(x, w) }"
    model = named(parse(graph), w=(4, 3, 3, 1))
    assert draw(doppio, model, "import").one("node", "conv 3×1 stride 2")
    assert draw(doppio, model, "fuse", "--no-winograd").one("node", "packed_conv 3×1 stride 2")


@pytest.mark.parametrize("stage", STAGES)
def test_every_stage_draws_each_entry_apart(doppio, stage):
    picture = draw(doppio, perceptron(), stage, *TRAIN)
    entries = picture.all("entry")
    assert {e.lines[0] for e in entries} == ({"run"} if stage == "import" else {"run", "train"})
    for box in picture.all("node"):
        assert sum(entry.holds(box) for entry in entries) == 1
    assert picture.all("node", "dense1 (Gemm)")


def test_kernels_are_clusters_and_the_default_stage_is_buffers(doppio, tmp_path):
    model = perceptron()
    doppio.call(*arguments(doppio, model, "-o", tmp_path / "graph.svg"))
    picture = Picture((tmp_path / "graph.svg").read_text())
    kernels = picture.all("kernel")
    assert len(kernels) == doppio.ir(model, "buffers").count("net.kernel") == 2
    for kernel, product in zip(kernels, picture.all("node", "packed_matmul"), strict=True):
        assert kernel.holds(product) and "relu" in product.text
    assert "of the arena" in kernels[0].tooltip and "at its destination" in kernels[1].tooltip
    assert "arena of" in picture.one("entry").text


def test_each_phase_has_its_colour(doppio):
    picture = draw(doppio, perceptron(), "buffers", *TRAIN)
    phases = ["forward", "backward", "update"]
    fills = [{box.outline.get("fill") for box in picture.all(p)} - {"white"} for p in phases]
    assert [len(fill) for fill in fills] == [1, 1, 1] and len(set.union(*fills)) == 3
    assert set(phases) <= set(picture.legend)
    assert picture.all("backward", "dense0 (Gemm)") and picture.one("update", "writes w0")
    run = picture.one("entry", "run")
    assert all("forward" in box.classes for box in picture.all("node") if run.holds(box))


def test_a_split_and_its_sum_have_boxes(doppio):
    model = parse("(float[4] x) => (y) { a = Exp(x) b = Sin(x) y = Mul(a, b) }")
    picture = draw(doppio, model, "autodiff", "--loss", "y", "--wrt", "x")
    total = picture.one("backward", "sum x_grad")
    assert len([box for box in picture.all("backward") if picture.edges(box, total)]) == 2
    picture = draw(doppio, model, "split", "--loss", "y", "--wrt", "x")
    split = picture.one("node", "split x")
    assert all(picture.edges(split, picture.one("node", name)) for name in ["exp", "sin"])


@pytest.mark.parametrize("stage", ["import", "buffers"])
def test_loops_and_branches_nest(doppio, stage):
    picture = draw(doppio, recurrence(), stage, "--unroll", "none")
    names = ["if", "then", "else", "to steps"]
    branch, then, otherwise, loop = (picture.one("region", name) for name in names)
    assert branch.holds(then) and branch.holds(otherwise) and then.holds(loop)
    carried, body = picture.one("node", "carried 0"), picture.one("node", "tanh")
    assert loop.holds(carried) and loop.holds(body)
    (back,) = [edge for edge in picture.all("edge") if edge.outline.get("stroke-dasharray")]
    assert loop.holds(back) and back.text == "f32[8]"


def test_a_long_chain_is_one_box(doppio):
    body = " ".join(f"v{i + 1} = {'Sin' if i % 2 else 'Tanh'}(v{i})" for i in range(500))
    picture = draw(doppio, named(parse(f"(float[4] v0) => (v500) {{{body}}}")), "import")
    chain = picture.one("node", "more lines")
    assert len(picture.all("node")) == 3 and len(chain.lines) <= 20
    assert "v1 (Tanh)" in chain.lines and "v500 (Sin)" in chain.lines


def test_edges_that_are_left_out_are_named_at_both_ends(doppio):
    picture = draw(doppio, perceptron(12), "buffers", *TRAIN)
    text = "\n".join(box.text for box in picture.all("node"))
    given, taken = re.findall(r"^to (#\d+)", text, re.M), re.findall(r"^from (#\d+)", text, re.M)
    assert len(given) == len(set(given)) >= 10 and set(given) == set(taken)
    # Each of the 24 steps of Adam reads the same two corrections.
    assert max(map(taken.count, given)) == 24


def test_a_hub_has_few_edges(doppio):
    body = " ".join(f"y{i} = Softmax(x)" for i in range(100))
    results = ", ".join(f"y{i}" for i in range(100))
    picture = draw(doppio, parse(f"(float[4] x) => ({results}) {{{body}}}"), "import")
    assert len(picture.all("edge")) == 100 + 10 and len(picture.all("node", "from #1 x")) == 90


def fake_dot(folder, script):
    """An environment whose `dot` is this script, and whose temporary files go to `tmp`."""
    for name in ["bin", "tmp"]:
        (folder / name).mkdir()
    if script:
        (folder / "bin/dot").write_text(f"#!/bin/sh\nPATH='{os.environ['PATH']}'\n{script}\n")
        (folder / "bin/dot").chmod(0o755)
    return os.environ | {"PATH": str(folder / "bin"), "TMPDIR": str(folder / "tmp")}


def test_a_huge_graph_is_cut_short(doppio, tmp_path):
    body = " ".join(f"v{i + 1} = Softmax(v{i})" for i in range(2500))
    model = parse(f"(float[4] v0) => (v2500) {{{body}}}")
    env = fake_dot(tmp_path, f"cat > '{tmp_path}/graph.dot'; echo '<svg></svg>'")
    doppio.call(*arguments(doppio, model, "--stop-after", "import", "-o", "-"), env=env)
    text = (tmp_path / "graph.dot").read_text()
    assert "only the first 2000 of 2502 boxes are drawn" in text and text.count(" -> ") == 1999
    assert not list((tmp_path / "tmp").iterdir())


NAMES = {
    b"a\"b'c": "a\"b'c",
    b"\\N\\G\\n\\\\ end\\": "\\N\\G\\n\\\\ end\\",
    b"<script>alert(1)</script>": "<script>alert(1)</script>",
    b'</td><td href="x">&amp;&#1;]]>': '</td><td href="x">&amp;&#1;]]>',
    b"<title>box_0_0</title>{0}--": "<title>box_0_0</title>{0}--",
    b"a\0\n\x1b[0m\x7f": "a\\x00\\x0a\\x1b[0m\\x7f",
    b"\xff\xc0\x80\xed\xa0\x80\xe2": "\\xff\\xc0\\x80\\xed\\xa0\\x80\\xe2",
    "\ufffe\u202e".encode(): "\\xef\\xbf\\xbe\\xe2\\x80\\xae",
    "größe 层 🙂".encode(): "größe 层 🙂",
    b"a" + b"&" * 1_000_000 + b"z": "a" + "&" * 17 + "…" + "&" * 36 + "z",
    b" ": "",
}


@pytest.mark.parametrize("name, shown", NAMES.items(), ids=range(len(NAMES)))
def test_names_stay_text(doppio, name, shown):
    quoted = '"' + "".join(f"\\{byte:02X}" for byte in name) + '"'
    model = f"""
    func.func @run(%x: tensor<2xf32> {{net.name = {quoted}}})
        -> (tensor<2xf32> {{net.name = {quoted}}}) {{
      %w = net.weight {quoted} dense<[1.0, 2.0]> : tensor<2xf32>
      %y = net.mul %x, %w : tensor<2xf32> loc({quoted}({quoted}({quoted})))
      return %y : tensor<2xf32>
    }}"""
    picture = draw(doppio, model, "import")
    lines = [box.lines for box in picture.all("node")]
    assert lines == [[shown], [shown, "mul", shown, "f32[2]"], [shown]]
    assert all(shown[:18] in box.tooltip for box in picture.all("node"))
    tags = {element.tag.removeprefix(SVG) for element in picture.root.iter()}
    assert tags <= {"svg", "g", "title", "text", "path", "polygon"}
    assert not any("href" in key for element in picture.root.iter() for key in element.attrib)


@pytest.mark.parametrize(
    "script, message",
    [
        (None, "not on the PATH; install it, as with 'apt-get install graphviz'"),
        ("echo '<svg>'; echo 'no fonts' >&2; exit 3", "failed (exit status 3): no fonts"),
        ("kill -KILL $$", "failed (Killed)"),
        ("echo '<svg>'", "it wrote no SVG"),
    ],
)
def test_trouble_with_graphviz_is_explained_and_leaves_nothing(doppio, tmp_path, script, message):
    output = tmp_path / "graph.svg"
    output.write_text("old")
    env = fake_dot(tmp_path, script)
    done = doppio.call(*arguments(doppio, perceptron(), "-o", output), env=env, status=1)
    assert message in done.stderr
    assert list(tmp_path.glob("graph.*")) == [output] and output.read_text() == "old"
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("stage", ["kernels", "llvm"])
def test_code_is_not_drawn(doppio, stage):
    message = doppio.refuses(perceptron(), "--emit", "svg", "--stop-after", stage)
    assert "draws the stages from 'import' to 'buffers'" in message
