"""Programs and scripts as they were written for the first release. None of them may ever change."""

import gzip
import itertools
import platform
from pathlib import Path

import pytest
import safetensors.numpy

from conftest import LLVM_BIN, ROOT, call, execute
from mpi import needs_mpi
from releases import each_library, each_release  # noqa: F401
from tiny_net import MODEL

CMAKE_LISTS = """
cmake_minimum_required(VERSION 3.20)
project(app CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(doppio 0.1 REQUIRED)

add_custom_command(OUTPUT made.onnx COMMAND doppio::doppio --version
                   COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/tiny.onnx made.onnx)
set(training --loss loss --carry present=past --optimizer adam --lr 0.1)
doppio_add_model(loaded ${CMAKE_BINARY_DIR}/made.onnx ${training} SHARED DEPENDS made.onnx)

add_library(stored SHARED IMPORTED)
set_target_properties(stored PROPERTIES IMPORTED_LOCATION ${CMAKE_SOURCE_DIR}/libstored.so
                                        IMPORTED_NO_SONAME ON)

add_executable(app main.cpp old_header_first.cpp)
doppio_add_model(app tiny.onnx ${training} STATIC NAME linked)
target_link_libraries(app PRIVATE doppio::headers stored)
target_compile_definitions(app PRIVATE LOADED="$<TARGET_FILE:loaded>")
"""
# Each header has its own release's copy of doppio.h, of which only the first counts.
OLD_HEADER_FIRST = """
#include "stored.h"
#include "linked.h"
#include <doppio.hpp>

doppio::Model stored() { return stored_model(); }
"""
MAIN = r"""
#include <doppio.hpp>
#include "linked.h"
#include "stored.h"
#include <cstdio>
#include <type_traits>

static_assert(std::is_base_of_v<std::runtime_error, doppio::Error>);
static_assert(LINKED_IN_X_COUNT(3) == 6 && LINKED_OUT_Y_SIZE_0(3) == 3);
doppio::Model stored();

template <typename Train> void step(doppio::Model model, Train train, const char *checkpoint) {
  doppio_model_info info;
  model.call(doppio_describe_model, &info);
  doppio::call(doppio_describe_model, model.get(), &info);
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = 1;
  doppio::Instance first(model, options), instance(model);
  instance = std::move(first);
  instance.call(doppio_load_checkpoint, checkpoint);

  const float x[] = {4, 0, 0, 2, -4, 1}, targets[] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  float loss, y[LINKED_OUT_Y_COUNT(3)];
  doppio_tensor places;
  instance.call(train, 3, x, targets, &loss, y, nullptr, &places);
  try {
    doppio::call(doppio_run, instance.get(), "fly", nullptr, 0, nullptr, 0);
  } catch (const doppio::Error &error) {
    if (error.status() == DOPPIO_NOT_FOUND && places.shape[1] == 4 && !instance.cancel())
      std::printf("%s %.9g\n", info.name, loss);
  }
}

int main(int, char **arguments) {
  step(doppio::Model(linked_model()), linked_train, arguments[1]);
  step(doppio::Model::load(LOADED), linked_train, arguments[1]);
  step(stored(), stored_train, arguments[1]);
}
"""
# The words that flags take. The flags themselves are in pinned/commands.txt.
VALUES = {
    "--emit": "so static mlir svg llvm asm ptx",
    "--format": "onnx caffe2 caffe2-plan mlir",
    "--target": "cpu cuda",
    "--loss-fn": "cross-entropy mse bce",
    "--optimizer": "sgd momentum nesterov adam adamw adagrad rmsprop",
    "--unroll": "auto none full 3",
    "--save": "all states checkpoints",
    "--remarks-filter": "fusion attention winograd",
}
STAGES = (
    "import entries simplify hoist split autodiff update unroll layout fuse buffers kernels llvm"
)


def test_a_binding_to_the_binary_interface(release, library, tmp_path):
    program, saved = tmp_path / "version1", tmp_path / "saved.safetensors"
    execute(LLVM_BIN / "clang", "-std=c11", Path(__file__).with_name("version1.c"), "-o", program)
    loss = execute(program, library, release.checkpoint, saved)
    assert float(loss) == pytest.approx(release.expected("losses")[0], rel=1e-4)
    state = safetensors.numpy.load_file(saved)
    assert state["optimizer.step"] == 40 and state["past"].shape == (0, 2)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the stored libraries are for x86-64")
def test_an_application_in_cpp_with_cmake(release, prefix, tmp_path):
    files = {
        "CMakeLists.txt": CMAKE_LISTS.encode(),
        "main.cpp": MAIN.encode(),
        "old_header_first.cpp": OLD_HEADER_FIRST.encode(),
        "tiny.onnx": MODEL.SerializeToString(),
        "libstored.so": (release.folder / "library.so").read_bytes(),
        "stored.h": gzip.decompress((release.folder / "library.h.gz").read_bytes()),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    execute("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    execute("cmake", "--build", "build", cwd=tmp_path)
    words = execute(tmp_path / "build/app", release.checkpoint).split()
    assert words[::2] == ["linked", "loaded", "stored"]
    loss = pytest.approx(release.expected("losses")[0], rel=1e-4)
    assert [*map(float, words[1::2])] == [loss] * 3


@needs_mpi
def test_the_all_reduce_for_mpi():
    source = '#include "doppio_mpi.h"\ndoppio_all_reduce sum = doppio_mpi_all_reduce;\n'
    flags = ["-Werror", "-fsyntax-only", f"-I{ROOT}/runtime/include"]
    execute("cc", *flags, *execute("mpicc", "--showme:compile").split(), "-xc", "-", input=source)


def test_the_values_of_flags(tmp_path):
    """A right call gets as far as the missing file. A wrong one would end with status 2."""
    rounds = itertools.zip_longest(*(values.split() for values in VALUES.values()))
    calls = [[f"{flag}={v}" for flag, v in zip(VALUES, each, strict=True) if v] for each in rounds]
    calls += [["--emit=mlir", f"--stop-after={stage}"] for stage in STAGES.split()]
    calls += [["--target=cuda", f"--precision={each}"] for each in ["f32", "tf32", "bf16"]]
    for flags in calls:
        call(
            "doppio", "compile", "none", "-o", "out", "--loss", "y", *flags, status=1, cwd=tmp_path
        )


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("doppio --version", 0),
        ("doppio compile tiny.onnx -o tiny.so --triple x86_64-linux-gnu --cpu x86-64-v2", 0),
        ("doppio inspect @arguments", 0),
        ("doppio verify tiny.onnx --input x:f32[4,2] --input past:float32[5,2] --output y", 0),
        ("doppio compile tiny.onnx -o tiny.so --output none", 1),
        ("doppio inspect none", 1),
        ("doppio verify none", 1),
        ("doppio", 2),
        ("doppio compile tiny.onnx", 2),
        ("doppio inspect tiny.onnx --none", 2),
        ("doppio-run -h", 0),
        ("doppio-run none --inputs=data --resume state", 1),
        ("doppio-run", 2),
        ("doppio-run none --threads none", 2),
    ],
)
def test_exit_status(command, status, tmp_path):
    (tmp_path / "tiny.onnx").write_bytes(MODEL.SerializeToString())
    (tmp_path / "arguments").write_text("tiny.onnx --json")
    done = call(*command.split(), status=status, cwd=tmp_path)
    assert done.stderr or status == 0
