"""What a compiled library is made of, and how C programs use it."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from conftest import execute

# Its kernels call the runtime's threads and libm.
NET = """
func.func @run(%x: tensor<?x2xf32, #net.sizes<"n">> {{net.name = "x"}})
    -> (tensor<?x2xf32, #net.sizes<"n">> {{net.name = "y */ ??/\\0A\\5C"}}) {{
  %w = net.weight "w" dense<{weight}> : tensor<2x2xf32>
  %cos = net.cos %x : tensor<?x2xf32, #net.sizes<"n">>
  %y = net.matmul %cos, %w
      : (tensor<?x2xf32, #net.sizes<"n">>, tensor<2x2xf32>) -> tensor<?x2xf32, #net.sizes<"n">>
  return %y : tensor<?x2xf32, #net.sizes<"n">>
}}"""

PRINT_RESULT = r"""
#include <stdio.h>

static void print_result(const doppio_model *model) {
  float x[2] = {0, 0}, y[2] = {0, 0};
  int64_t sizes[2] = {1, 2};
  doppio_tensor input = doppio_dense_tensor(x, DOPPIO_FLOAT, 32, 2, sizes);
  doppio_tensor result = doppio_dense_tensor(y, DOPPIO_FLOAT, 32, 2, sizes);
  doppio_instance *instance;
  if (doppio_create_instance(model, NULL, &instance, NULL) == DOPPIO_OK &&
      doppio_run(instance, "run", &input, 1, &result, 1, NULL) == DOPPIO_OK)
    printf("%g\n", (double)y[0]);
  doppio_destroy_instance(instance);
}
"""

LINKED = f"""
#include "first.h"
#include "second.h"
{PRINT_RESULT}
int main(void) {{
  print_result(first_model());
  print_result(second_model());
  return 0;
}}
"""

LOADED = f"""
#include "first.h"
#include <dlfcn.h>
{PRINT_RESULT}
int main(int argc, char **argv) {{
  for (int i = 1; i < argc; ++i) {{
    void *library = dlopen(argv[i], RTLD_NOW | RTLD_GLOBAL);
    print_result(((const doppio_model *(*)(void))dlsym(library, "doppio_get_model"))());
  }}
  return 0;
}}
"""


@pytest.fixture
def folder(doppio):
    """Holds first.so and second.so, compiled with no other program in reach."""
    for name, weight in [("first", 1.0), ("second", 3.0)]:
        model = doppio.path_of(NET.format(weight=weight))
        doppio.call(
            "doppio", "compile", model, "-o", doppio.folder / f"{name}.so", env={"PATH": ""}
        )
    return doppio.folder


def test_is_small(folder):
    assert (folder / "first.so").stat().st_size < 100_000


def test_large_weights_are_aligned_to_huge_pages_in_the_file_and_in_memory(doppio):
    table = np.arange(2**21, dtype="f4")
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "i"], ["y"])],
        "lookup",
        [helper.make_tensor_value_info("i", TensorProto.INT64, [2])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [2])],
        [numpy_helper.from_array(table, "table")],
    )
    library = doppio.compile(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]))
    sections = execute("readelf", "--sections", "--wide", library.path, cwd=doppio.folder)
    _, address, offset = sections.split(".lrodata")[1].split()[:3]
    assert int(address, 16) % 2**21 == int(offset, 16) % 2**21 == 0
    assert library.run({"i": np.array([1, -1])})["y"].tolist() == [1, 2**21 - 1]


def test_needs_only_libc_and_libm(folder):
    lines = execute("readelf", "--dynamic", "first.so", cwd=folder).splitlines()
    assert {line.split()[-1] for line in lines if "NEEDED" in line} == {
        "[libc.so.6]",
        "[libm.so.6]",
    }


def test_exports_only_its_two_symbols(folder):
    lines = execute("nm", "--dynamic", "--defined-only", "first.so", cwd=folder).splitlines()
    assert {line.split()[-1] for line in lines} == {"doppio_get_model", "first_model"}


def test_has_no_memory_both_writable_and_executable(folder):
    segments = execute("readelf", "--segments", "--wide", "first.so", cwd=folder)
    assert "GNU_STACK" in segments
    assert "RWE" not in segments


def test_compiles_to_the_same_bytes_again(doppio, folder):
    before = (folder / "first.so").read_bytes()
    doppio.call(
        "doppio", "compile", doppio.path_of(NET.format(weight=1.0)), "-o", folder / "first.so"
    )
    assert (folder / "first.so").read_bytes() == before


@pytest.mark.parametrize(
    "compiler", [["cc", "-std=c99", "-xc"], ["c++", "-std=c++17", "-xc++"]], ids=["c99", "c++17"]
)
def test_two_models_link_into_one_program_without_warnings(folder, compiler):
    (folder / "main.c").write_text(LINKED)
    warnings = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
    libraries = ["-xnone", "first.so", "second.so", "-Wl,-rpath,$ORIGIN"]
    execute(*compiler, *warnings, "main.c", *libraries, "-o", "main", cwd=folder)
    assert execute("./main", cwd=folder).split() == ["2", "6"]


def test_two_models_load_into_one_process(folder):
    (folder / "main.c").write_text(LOADED)
    execute("cc", "main.c", "-ldl", "-o", "main", cwd=folder)
    assert execute("./main", "./first.so", "./second.so", cwd=folder).split() == ["2", "6"]
