"""An installed doppio, and the examples that it brings, as an application's author builds them."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from conftest import BUILD, LLVM_BIN, ROOT, execute

ARM = Path("/usr/aarch64-linux-gnu")
LIFE = ["net.pbtxt", "--init", "weights.pbtxt", "--input", "board:f32[1,1,height,width]"]
GLIDER = "side 5: 11 generations\nside 10: 31 generations\nside 20: 71 generations\n"

needs_arm = pytest.mark.skipif(
    platform.machine() != "x86_64" or not ARM.exists() or not shutil.which("qemu-aarch64"),
    reason="needs qemu-user and the C library for AArch64",
)


@pytest.fixture
def life(prefix, tmp_path, monkeypatch):
    shutil.copytree(prefix / "share/doc/doppio/examples/life", tmp_path / "life")
    monkeypatch.chdir(tmp_path / "life")
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")


def compile_life(*flags):
    execute(shutil.which("doppio"), "compile", *LIFE, *flags, env={})


def test_the_programs_need_neither_the_checkout_nor_the_build(prefix):
    programs = [*prefix.glob("bin/*"), *prefix.glob("lib/doppio/*")]
    assert {"doppio", "doppio-opt", "doppio-run"} <= {program.name for program in programs}
    for program in programs:
        assert program.resolve().is_relative_to(prefix)
        needs = execute(LLVM_BIN / "llvm-readelf", "--dynamic", program)
        assert str(ROOT) not in needs
        assert str(BUILD) not in needs
    for program in prefix.glob("bin/*"):
        assert execute(program, "--help", env={})


def test_c(life):
    compile_life("-o", "life.so")
    execute("cc", "-std=c99", "main.c", "./life.so")
    assert execute("./a.out").count("generation") == 3
    blinker = np.float32([[[[0, 0, 0], [1, 1, 1], [0, 0, 0]]]])
    np.savez("in.npz", board=blinker)
    execute("doppio-run", "life.so", "--inputs", "in.npz", "--outputs", "out.npz")
    (result,) = np.load("out.npz").values()
    np.testing.assert_array_equal(result, blinker.swapaxes(2, 3))


@pytest.mark.parametrize("shared", ["OFF", "ON"])
def test_cpp_with_cmake(life, shared):
    execute("cmake", "-GNinja", "-Bbuild", f"-DBUILD_SHARED_LIBS={shared}")
    execute("cmake", "--build", "build")
    assert execute("build/glider") == GLIDER
    assert ("liblife.so" in execute("ldd", "build/glider")) == (shared == "ON")


def test_rust(life):
    compile_life("--emit", "static", "--name", "life", "-o", "liblife.a")
    execute("rustc", "--edition", "2021", "-Dwarnings", "main.rs", "-L", ".", "-o", "blinker")
    assert execute("./blinker") == ".#.\n" * 3


@needs_arm
def test_cross_compiling_with_cmake(life):
    settings = {
        "SYSTEM_NAME": "Linux",
        "SYSTEM_PROCESSOR": "aarch64",
        "CXX_COMPILER": LLVM_BIN / "clang++",
        "CXX_COMPILER_TARGET": "aarch64-linux-gnu",
        "EXE_LINKER_FLAGS": "-fuse-ld=lld",
    }
    execute("cmake", "-GNinja", "-Bbuild", *(f"-DCMAKE_{k}={v}" for k, v in settings.items()))
    execute("cmake", "--build", "build")
    assert execute("qemu-aarch64", "-L", ARM, "build/glider") == GLIDER


TWO_MODELS = r"""
#include "first_net.h"
#include "second.h"
#include <stdio.h>

int main(void) {
  float x = 1;
  doppio_instance *a, *b;
  if (doppio_create_instance(first_net_model(), NULL, &a, NULL) ||
      doppio_create_instance(second_model(), NULL, &b, NULL) || first_net_run(a, &x, &x, NULL) ||
      second_run(b, &x, &x, NULL))
    return 1;
  printf("%g", x);
}
"""


def write_model(path, operator, weight):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    nodes = [helper.make_node(operator, ["x", "w"], ["y"])]
    weights = [numpy_helper.from_array(np.float32([weight]), "w")]
    model = helper.make_model(helper.make_graph(nodes, "net", [x], [y], weights))
    data = path.with_suffix(".data")
    data.unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=data.name, size_threshold=0)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_rebuilds_a_model_when_it_or_its_data_changes(prefix, tmp_path, generator):
    source, build = tmp_path / "an app", tmp_path / "its build"
    source.mkdir()
    (source / "main.c").write_text(TWO_MODELS)
    (source / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        find_package(doppio 0.1 REQUIRED)
        add_executable(app main.c)
        doppio_add_model(app first-net.onnx)
        doppio_add_model(app other.onnx NAME second --no-winograd)
    """)
    write_model(source / "first-net.onnx", "Add", 2)
    write_model(source / "other.onnx", "Mul", 10)
    execute("cmake", "-G", generator, "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")

    def rebuild():
        return execute("cmake", "--build", build).count("Compiling the model"), execute(
            build / "app"
        )

    assert rebuild() == (2, "30")
    assert rebuild() == (0, "30")
    write_model(source / "other.onnx", "Add", 10)
    assert rebuild() == (1, "13")
    (source / "first-net.data").write_bytes(np.float32(5).tobytes())
    assert rebuild() == (1, "16")


def configure(prefix, folder, commands):
    head = "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nfind_package(doppio REQUIRED)\n"
    (folder / "CMakeLists.txt").write_text(head + commands)
    command = ["cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def test_cmake_passes_models_on_through_libraries(prefix, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/main.c").write_text(TWO_MODELS)
    (tmp_path / "inner/CMakeLists.txt").write_text("""
        add_library(first INTERFACE)
        doppio_add_model(first ../first-net.onnx)
        add_library(between STATIC main.c)
        target_link_libraries(between PRIVATE first)
        doppio_add_model(between ../second.onnx)
    """)
    (tmp_path / "app.c").write_text("extern int nothing;\n")
    write_model(tmp_path / "first-net.onnx", "Add", 2)
    write_model(tmp_path / "second.onnx", "Mul", 10)
    commands = """
        add_subdirectory(inner)
        add_executable(app app.c)
        target_link_libraries(app between)
    """
    assert configure(prefix, tmp_path, commands).returncode == 0
    execute("cmake", "--build", tmp_path / "build")
    assert execute(tmp_path / "build/app") == "30"


def test_cmake_refuses_one_name_for_models_that_may_meet(prefix, tmp_path):
    (tmp_path / "a.c").touch()
    targets = "add_executable(app a.c)\nadd_executable(tool a.c)\nadd_library(lib a.c)\n"
    for first, second, clashes in [
        ("app a/model.onnx", "app b/model.onnx", True),
        ("lib a/model.onnx", "app b/model.onnx", True),
        ("app model.onnx --weights w", "lib model.onnx", True),
        ("app a/model.onnx", "tool b/model.onnx", False),
        ("app a/model.onnx", "lib a/model.onnx", False),
        ("app a/model.onnx", "lib b/model.onnx NAME b", False),
    ]:
        models = f"doppio_add_model({first})\ndoppio_add_model({second})\n"
        done = configure(prefix, tmp_path, targets + models)
        assert (done.returncode != 0) == clashes, done.stderr
        assert ("two models are named 'model'" in done.stderr) == clashes


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's tools")
def test_the_debian_package_names_its_dependencies_and_works(tmp_path):
    execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("doppio_*.deb")
    depends = execute("dpkg-deb", "--field", package, "Depends")
    assert {"libc6", "libllvm22", "libmlir-22"} <= {need.split()[0] for need in depends.split(",")}
    assert "mpi" not in depends

    execute("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root/usr"
    examples = usr / "share/doc/doppio/examples/life"
    execute("cmake", "-GNinja", "-S", examples, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={usr}")
    execute("cmake", "--build", tmp_path / "b")
    assert execute(tmp_path / "b/glider") == GLIDER
