"""The exit statuses of `doppio`, the files that it writes, and the IR that it dumps."""

import shlex

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

STAGES = ["import", "entries", "simplify", "hoist", "split", "autodiff", "update", "unroll"]
STAGES += ["layout", "fuse", "buffers", "kernels", "llvm"]
WEIGHTS = np.arange(64 * 40, dtype=np.float32).reshape(64, 40) % 7


@pytest.fixture
def command(doppio):
    """Calls `doppio` in a folder that holds net.onnx."""
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        "net",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch size", 64])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(WEIGHTS, "w")],
    )
    (doppio.folder / "net.onnx").write_bytes(helper.make_model(graph).SerializeToString())
    return lambda line, status=0: doppio.call(
        "doppio", *shlex.split(line), status=status, cwd=doppio.folder
    )


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "name a command"),
        ("compile -o net.so", "name the model"),
        ("compile net.onnx", "name the output"),
        ("compile net.onnx -o -", "a library cannot be printed"),
        ("compile net.onnx -o net.so --fast", "--fast"),
        ("compile net.onnx -o net.so --emit pdf", "pdf"),
        ("compile net.onnx -o net.so --stop-after fuse", "needs --emit mlir"),
        ("compile net.onnx -o - --emit mlir --stop-after lunch", "the stages are import, "),
    ],
)
def test_wrong_calls(command, line, message):
    done = command(line, status=2)
    assert message in done.stderr
    assert not done.stdout


def test_wrong_call_of_doppio_opt(doppio):
    doppio.call("doppio-opt", "--no-such-pass", status=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.onnx -o old.so", "missing.onnx: error: "),
        ("net.onnx -o old.so --output nothing", "'nothing'"),
        ("net.onnx -o old.so --cpu abacus", "'abacus' is not a known"),
        ("net.onnx -o old.so --triple sparc-sun-solaris", "is not supported"),
        ("net.onnx -o missing/net.so", "cannot write 'missing/net.so'"),
        ("net.onnx -o .", "it is a folder"),
        ("net.onnx -o taken.so", "cannot write 'taken.h'"),
        ("net.onnx -o old.h", "since its header is"),
        ("net.onnx -o ./net.onnx", "would overwrite an input"),
        ("model.h -o model.so", "would overwrite an input"),
        ("net.onnx --emit asm -o /dev/full", "No space left"),
    ],
)
def test_errors_leave_all_files_as_they_were(command, tmp_path, arguments, message):
    (tmp_path / "old.so").write_text("library")
    (tmp_path / "old.h").write_text("header")
    (tmp_path / "model.h").write_bytes((tmp_path / "net.onnx").read_bytes())
    (tmp_path / "taken.h").mkdir()
    before = files_in(tmp_path)
    assert message in command(f"compile {arguments}", status=1).stderr
    assert files_in(tmp_path) == before


def test_success_is_silent_and_writes_two_files(command, tmp_path):
    done = command("compile net.onnx -o net.so")
    assert done.stdout + done.stderr == ""
    assert set(files_in(tmp_path)) == {"net.onnx", "net.so", "net.h"}


@pytest.mark.parametrize(
    ("flags", "header", "function"),
    [
        ("-o 'my net-v1.5.so'", "my net-v1.5.h", "my_net_v1_5_model"),
        ("-o 3d", "3d.h", "net_3d_model"),
        ("-o doppio_get.so", "doppio_get.h", "net_doppio_get_model"),
        ("-o libnet.so --name eyes", "libnet.h", "eyes_model"),
    ],
)
def test_names_become_c_identifiers(command, tmp_path, flags, header, function):
    command(f"compile net.onnx {flags}")
    assert f"*{function}(void);" in (tmp_path / header).read_text()


@pytest.mark.parametrize(
    ("kind", "text"), [("mlir", "net.kernel"), ("llvm", "define "), ("asm", ".text")]
)
def test_text_is_printed(command, tmp_path, kind, text):
    assert text in command(f"compile net.onnx --emit {kind} -o -").stdout
    assert set(files_in(tmp_path)) == {"net.onnx"}


@pytest.mark.parametrize("stage", STAGES)
def test_a_dumped_stage_compiles_on(doppio, command, stage):
    command(f"compile net.onnx --emit mlir --stop-after {stage} --keep-weights -o net.mlir")
    x = np.eye(3, 64, dtype=np.float32)
    results = doppio.compile(doppio.folder / "net.mlir").run({"x": x})
    np.testing.assert_array_equal(results["y"], x @ WEIGHTS)


@pytest.mark.parametrize("stage", ["import", "buffers", "llvm"])
def test_a_dump_without_its_weights_is_refused(doppio, command, stage):
    command(f"compile net.onnx --emit mlir --stop-after {stage} -o net.mlir")
    assert "--keep-weights" in doppio.refuses(doppio.folder / "net.mlir")


def test_a_dump_keeps_its_cpu(doppio, command):
    command("compile net.onnx --cpu x86-64 --emit mlir --keep-weights -o net.mlir")
    assert "another CPU" in doppio.refuses(doppio.folder / "net.mlir", "--cpu", "x86-64-v3")


def test_an_output_that_is_a_link_stays_one(doppio, command):
    target, link = doppio.folder / "target.so", doppio.folder / "link.so"
    target.write_bytes(b"old")
    link.symlink_to(target)
    command("compile net.onnx -o link.so")
    assert link.is_symlink() and target.read_bytes().startswith(b"\x7fELF")
