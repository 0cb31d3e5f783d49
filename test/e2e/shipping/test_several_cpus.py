"""One library with code for several CPUs."""

import re
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from conftest import BIN, Compiler, execute, save_arrays
from machines import ARM, needs_qemu
from on_gpu import require_cuda
from onnx_graph import parse
from shipped import (
    ARM_CC,
    ARM_QEMU,
    LEVELS,
    compile_to,
    cpus,
    description_of,
    layer,
    link,
    message_of_failure,
    needs_x86_qemu,
    whole_numbers,
)

MODEL, RESULT = layer()
TABLE, FIRST, SECOND = (whole_numbers(*shape) for shape in [(4096, 48), (48, 80), (80, 3)])
# The table is the same for all CPUs, while each packs the products' weights in its own way.
LOOKUP = parse(
    """(int64[n] i) => (float[n,3] y) {
      rows = Gather(table, i) p = MatMul(rows, first) q = Add(p, bias) r = Relu(q)
      y = MatMul(r, second) }""",
    table=TABLE,
    first=FIRST,
    bias=FIRST[0],
    second=SECOND,
)


def run_on(cpu, library, inputs, *flags):
    given, results = library.with_suffix(".in.npz"), library.with_suffix(".out.npz")
    save_arrays(given, inputs)
    files = ["--inputs", given, "--outputs", results]
    execute("qemu-x86_64", "-cpu", cpu, BIN / "doppio-run", library, *files, *flags)
    with np.load(results) as arrays:
        return dict(arrays)


@pytest.fixture(scope="module", params=["net.so", "net.a"])
def application(request, tmp_path_factory):
    doppio = Compiler(tmp_path_factory.mktemp("levels"))
    return link([compile_to(doppio, request.param, MODEL, *cpus(*LEVELS))])


@needs_x86_qemu
@pytest.mark.parametrize(
    ("emulated", "chosen"),
    [
        ("qemu64", "x86-64"),
        ("Nehalem", "x86-64-v2"),
        ("Haswell,-fma", "x86-64-v2"),
        ("Haswell", "x86-64-v3"),
    ],
)
def test_picks_the_best_that_the_machine_runs(application, emulated, chosen):
    assert execute("qemu-x86_64", "-cpu", emulated, application).split() == [chosen, RESULT]


@needs_x86_qemu
def test_a_machine_that_runs_none_hears_what_it_lacks_for_the_least(doppio):
    program = link([compile_to(doppio, "net.so", MODEL, *cpus(*LEVELS[2:]))])
    message = message_of_failure("qemu-x86_64", "-cpu", "Nehalem", program)
    assert "the CPU 'x86-64-v3', but this machine lacks avx, avx2, fma," in message


@needs_qemu
def test_aarch64(doppio):
    library = compile_to(doppio, "net.so", MODEL, *ARM, *cpus("generic", "neoverse-n1"))
    program = link([library], cc=ARM_CC)
    assert execute(*ARM_QEMU, "cortex-a53", program).split() == ["generic", RESULT]
    assert execute(*ARM_QEMU, "neoverse-n1", program).split() == ["neoverse-n1", RESULT]


@needs_x86_qemu
def test_equal_weights_are_held_once_and_every_cpu_finds_its_own(doppio):
    library = compile_to(doppio, "net.so", LOOKUP, *cpus(*LEVELS))
    assert TABLE.nbytes < library.stat().st_size < 1.5 * TABLE.nbytes
    assert description_of(library)["weight_bytes"] > TABLE.nbytes + 2 * FIRST.nbytes
    rows = np.array([0, 7, 4095])
    wanted = np.maximum(TABLE[rows] @ FIRST + FIRST[0], 0) @ SECOND
    for emulated in ["qemu64", "Nehalem", "Haswell"]:
        np.testing.assert_array_equal(run_on(emulated, library, {"i": rows})["y"], wanted)


def test_the_weights_of_other_cpus_stay_out_of_memory(doppio):
    model, result = layer(width=2048)
    library = compile_to(doppio, "net.so", model, *cpus("x86-64", "x86-64-v4"))
    assert description_of(library)["weight_bytes"] > 32 << 20
    output = execute(link([library], width=2048), "/proc/self/smaps")
    assert output.split()[1] == result
    kilobytes = re.findall(r"/net\.so\n(?:.*\n)*?Rss: +(\d+)", output)
    assert 16 << 10 <= sum(map(int, kilobytes)) < 24 << 10


@needs_x86_qemu
def test_training_goes_on_from_the_checkpoint_of_another_cpu(doppio):
    flags = [
        "--loss",
        "y",
        "--optimizer",
        "momentum",
        "--lr",
        "0.001",
        *cpus("x86-64", "x86-64-v3"),
    ]
    library, inputs = compile_to(doppio, "net.so", LOOKUP, *flags), {"i": np.array([3, 9])}
    half, moved, stayed = (doppio.folder / f"{name}.safetensors" for name in "abc")
    run_on("qemu64", library, inputs, "--save", half)
    run_on("Haswell", library, inputs, "--load", half, "--save", moved)
    run_on("Haswell", library, inputs, "--repeat", "2", "--save", stayed)
    got, wanted = map(safetensors.numpy.load_file, [moved, stayed])
    assert got.keys() == wanted.keys()
    assert not np.array_equal(got["first"], FIRST)
    for name, array in wanted.items():
        np.testing.assert_allclose(got[name], array, 1e-4, 1e-2)


def test_notes_are_printed_once(doppio):
    command = ["compile", doppio.path_of(LOOKUP), "-o", doppio.folder / "net.so"]
    command += ["--loss", "y", "--optimizer", "sgd"]
    once = doppio.call("doppio", *command).stderr
    assert "note" in once
    assert doppio.call("doppio", *command, *cpus(*LEVELS[:3])).stderr == once


@pytest.mark.skipif("avx512" in Path("/proc/cpuinfo").read_text(), reason="it would run all code")
def test_flags_outlast_the_linker(doppio):
    """The model's name is a flag, and this warning follows a link."""
    model = doppio.path_of(MODEL)
    message = doppio.call("doppio", "verify", model, *cpus("x86-64-v4", "x86-64")).stderr
    assert f"{model}: warning: the code for x86-64-v4 is not verified" in message


def test_constants_of_two_shapes_share_their_data(doppio):
    data = np.arange(64, dtype="f4")
    library = doppio.compile(
        f"""func.func @run() -> (tensor<64xf32>, tensor<8x8xf32>) {{
          %0 = net.constant dense_resource<both> : tensor<64xf32>
          %1 = net.constant dense_resource<both> : tensor<8x8xf32>
          return %0, %1 : tensor<64xf32>, tensor<8x8xf32>
        }}
        {{-# dialect_resources: {{builtin: {{both: "0x40000000{data.tobytes().hex()}"}}}} #-}}"""
    )
    np.testing.assert_equal(list(library.run({}).values()), [data, data.reshape(8, 8)])


def test_the_order_and_repeats_of_the_flags_do_not_matter(doppio):
    first = compile_to(doppio, "net.so", MODEL, *cpus(*LEVELS[1:3])).read_bytes()
    again = compile_to(doppio, "net.so", MODEL, *cpus(LEVELS[2], LEVELS[1], LEVELS[2]))
    assert again.read_bytes() == first


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (cpus("haswell", "znver3"), "cannot choose between the CPUs 'haswell' and 'znver3'"),
        (cpus("x86-64", "hasswell"), "did you mean 'haswell'?"),
        ([*ARM, *cpus("neoverse_n1")], "did you mean 'neoverse-n1'?"),
        (cpus("x86-64", "cortex-a72"), "add --triple aarch64-linux-gnu"),
    ],
)
def test_cpus_that_are_refused(doppio, flags, problem):
    assert problem in doppio.refuses(MODEL, *flags)


def test_a_gpu_has_one_cpu(doppio):
    require_cuda()
    assert "give --cpu once" in doppio.refuses(MODEL, "--target", "cuda", *cpus(*LEVELS))
