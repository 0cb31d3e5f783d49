"""Generated code and the runtime under valgrind and ThreadSanitizer, and a test of the guard pages
between which the tests of kernels run."""

import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from conftest import BIN, ROOT, execute, save_arrays
from guard_pages import FencedLibrary, fenced_compiler  # noqa: F401
from onnx_graph import normal, parse
from stand_ins import build_application, build_library

# Convolutions, a pool, attention in a parallel loop, a recurrence, a sort and reductions.
MIXED = """(float[2,5,19,{width}] image, float[13,5,3,3] filters, float[13,1,3,3] depthwise,
            float[1,107,17] w, float[1,107,107] r) => (y) <int64[4] heads = {{2, 13, -1, 17}},
            int64[3] steps = {{-1, 26, 17}}, int64[1] k = {{7}}> {{
  mapped = Conv <pads = [1, 0, 1, 0]> (image, filters)
  spread = Conv <group = 13, pads = [0, 1, 0, 1]> (mapped, depthwise)
  pooled = MaxPool <kernel_shape = [2, 2], pads = [0, 0, 1, 1]> (spread)
  q = Reshape (pooled, heads)
  attended = Attention (q, q, q)
  sequence = Reshape (attended, steps)
  states = RNN <hidden_size = 107> (sequence, w, r)
  turned = Transpose <perm = [3, 1, 2, 0]> (states)
  weighed = Softmax <axis = 0> (turned)
  best, places = TopK (weighed, k)
  y = Tanh (best)
}}"""
WIDTH = 41


def mixed(width: int | str) -> Any:
    return parse(MIXED.format(width=width), opset=23)


@pytest.mark.parametrize(("buffer", "size"), [(0, 8), (1, 1), (2, 64)])
def test_guard_pages_catch_one_byte_too_many(doppio: Any, buffer: int, size: int) -> None:
    library = FencedLibrary(build_library(doppio.folder / "s.so", "straying.c"), doppio.fence)
    for offset in [-1, size]:
        with pytest.raises(AssertionError, match=f"{-signal.SIGSEGV} == 0"):
            library.run({"buffer": buffer, "offset": offset})
    if buffer == 0:
        assert library.run({"buffer": buffer, "offset": size - 1})["byte"] == 0
    else:
        with pytest.raises(AssertionError, match="byte holds rubbish"):
            library.run({"buffer": buffer, "offset": size - 1})


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_valgrind_finds_nothing_in_a_training_step(doppio: Any, tmp_path: Path) -> None:
    """Writing the results shows whether any depends on memory that was not set."""
    model = mixed("n")
    # valgrind lacks AVX-512.
    cpu = "haswell" if "avx2" in Path("/proc/cpuinfo").read_text() else "x86-64"
    gradients = [f"--wrt={tensor.name}" for tensor in model.graph.input]
    library = doppio.compile(model, "--cpu", cpu, "--loss=y", *gradients).path
    inputs = {
        tensor.name: normal(
            *(size.dim_value or WIDTH for size in tensor.type.tensor_type.shape.dim)
        )
        for tensor in model.graph.input
    }
    save_arrays(tmp_path / "in.npz", inputs)
    command = [BIN / "doppio-run", library, "--inputs=in.npz", "--outputs=out.npz", "--threads=2"]
    execute("valgrind", "--fair-sched=yes", "--error-exitcode=1", *command, cwd=tmp_path)
    assert all(np.isfinite(array).all() for array in np.load(tmp_path / "out.npz").values())


def test_thread_sanitizer_finds_no_race(doppio: Any, tmp_path: Path) -> None:
    """It sees no access of more than 16 bytes, so the kernels are those for the oldest CPU."""
    flags = ["--cpu=x86-64", "--unroll=none", "--emit=llvm", "-o", "-"]
    code = doppio.call("doppio", "compile", doppio.path_of(mixed(WIDTH)), *flags).stdout
    for function in ["parallel", "parallel_directed", "run_turns", "start_turn"]:
        assert f"@doppio_rt_{function}(" in code
    (tmp_path / "net.ll").write_text(code.replace("{ nounwind", "{ sanitize_thread nounwind"))
    runtime = [path for path in (ROOT / "runtime").glob("*.c") if path.name != "shared_object.c"]
    sources = [tmp_path / "net.ll", *runtime]
    program = build_application(
        tmp_path / "racing", "racing.c", "-fsanitize=thread", "-g", "-w", *sources, "-lm"
    )
    done = subprocess.run([program], capture_output=True, text=True, timeout=300)
    if "memory layout" in done.stderr or "unexpected memory mapping" in done.stderr:
        pytest.skip("ThreadSanitizer cannot run with this system's random addresses")
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
