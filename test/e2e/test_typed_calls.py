"""The functions and macros that a model's header has for its entries, and the C++ wrapper."""

import subprocess

import numpy as np
import pytest
from onnx import TensorProto as T
from onnx import helper, numpy_helper

from conftest import LLVM_BIN, ROOT

INCLUDE = ROOT / "runtime/include"
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wshadow", "-Wcast-qual", "-Werror"]
COMPILERS = {
    "gcc": ["gcc", "-std=c99", "-xc"],
    "clang": [LLVM_BIN / "clang", "-std=c99", "-xc"],
    "g++": ["g++", "-std=c++17", "-xc++"],
    "clang++": [LLVM_BIN / "clang++", "-std=c++17", "-xc++"],
    "c++11": ["g++", "-std=c++11", "-xc++"],
}
node = helper.make_node


@pytest.fixture
def build(doppio):
    def compile_model(name, nodes, inputs, results, *flags, **weights):
        graph = helper.make_graph(
            nodes,
            name,
            [helper.make_tensor_value_info(*given) for given in inputs],
            [helper.make_empty_tensor_value_info(result) for result in results],
            [numpy_helper.from_array(array, key) for key, array in weights.items()],
        )
        model = doppio.path_of(helper.make_model(graph))
        doppio.call("doppio", "compile", model, "-o", doppio.folder / f"{name}.so", *flags)

    return compile_model


@pytest.fixture
def run(tmp_path):
    def run_program(source, compiler="gcc", links=True):
        (tmp_path / "main.c").write_text(source)
        libraries = ["-xnone", *sorted(tmp_path.glob("*.so"))] if links else []
        command = [*COMPILERS[compiler], "main.c", *libraries, f"-I{INCLUDE}", *STRICT]
        subprocess.run(command, cwd=tmp_path, check=True)
        return subprocess.check_output("./a.out", cwd=tmp_path).decode().splitlines()

    return run_program


def program(names, body):
    includes = "".join(f'#include "{name}.h"\n' for name in names)
    return f"""{includes}#include <stdio.h>
    #define CHECK(call) if (call) return puts(error.message), 1
    int main(void) {{
      doppio_instance *net;
      doppio_error error;
      CHECK(doppio_create_instance({names[0]}_model(), NULL, &net, &error));
      {{ {body} }}
      doppio_destroy_instance(net);
      return 0;
    }}
    """


def build_doubler(build, name="twice"):
    build(name, [node("Add", ["x", "x"], ["y"])], [("x", T.FLOAT, ["batch", 2])], ["y"])


@pytest.mark.parametrize("compiler", COMPILERS)
def test_sizes_that_inputs_and_data_decide(build, run, compiler):
    nodes = [
        node("MaxPool", ["x"], ["pooled"], kernel_shape=[3], strides=[2]),
        node("NonZero", ["flags"], ["places"]),
        node("Neg", ["one"], ["minus"]),
    ]
    inputs = [("x", T.FLOAT, [1, 2, "n"]), ("flags", T.BOOL, [3]), ("one", T.INT16, [])]
    build("net", nodes, inputs, ["pooled", "places", "minus"])
    build_doubler(build)
    body = r"""
      static const float x[NET_IN_X_COUNT(2 + 4)] = {0, 1, 2, 3, 4, 5, 9, 8, 7, 6, 5, 4};
      uint8_t flags[NET_IN_FLAGS_SIZE_0] = {1, 0, 1};
      int16_t one = 1, minus = 0;
      float pooled[4];
      doppio_tensor places;
      CHECK(net_run(net, 6, x, flags, &one, pooled, &places, &minus, &error));
      printf("%s %d %d\n", NET_OUT_POOLED_NAME, NET_OUT_POOLED_RANK, (int)NET_OUT_POOLED_COUNT(6));
      printf("%g %g %g %g %d\n", pooled[0], pooled[1], pooled[2], pooled[3], minus);
      printf("%d %d\n", (int)places.shape[1], (int)((int64_t *)places.data)[1]);
      CHECK(net_run(net, 6, x, flags, &one, NULL, NULL, NULL, &error));
      printf("%d\n", net_run(net, -1, x, flags, &one, pooled, NULL, NULL, NULL));
      printf("%d\n", twice_run(net, 1, x, pooled, NULL));
    """
    shown = run(program(["net", "twice", "net"], body), compiler)
    assert shown == ["pooled 3 4", "2 4 9 7 -1", "2 2", "1", "1"]


@pytest.mark.parametrize("compiler", ["gcc", "clang++"])
def test_any_names_stay_text(build, run, compiler):
    names = ["class", "CLASS", "a.b", "a__b", '*/"\\??/\n1', "é", "1" + "long/" * 40]
    types = [T.FLOAT16, T.BFLOAT16, T.DOUBLE, T.UINT64, T.INT8, T.UINT32, T.INT64]
    inputs = [(name, kind, ["size t", "int"]) for name, kind in zip(names, types, strict=True)]
    results = ["error", *(f"{name}'" for name in names[1:])]
    nodes = [node("Identity", [x], [y]) for x, y in zip(names, results, strict=True)]
    build("odd", nodes, inputs, results)
    body = r"""
      uint16_t half = 0x3c00, copy = 0;
      double real = 0;
      uint64_t u64 = 0;
      int8_t i8 = 0;
      uint32_t u32 = 0;
      int64_t i64 = 0;
      CHECK(odd_run(net, 1, 1, &half, &half, &real, &u64, &i8, &u32, &i64, &copy, NULL, NULL, NULL,
                    NULL, NULL, NULL, &error));
      printf("%x %s %s %s\n", copy, ODD_IN_CLASS_2_NAME, ODD_IN_A_B_2_NAME, ODD_OUT_ERROR_2_NAME);
      printf("%s%s\n", ODD_IN_1_NAME, ODD_IN_UNNAMED_NAME);
    """
    shown = run(program(["odd"], body), compiler)
    assert shown == ["3c00 CLASS a__b error", '*/"\\??/', "1é"]


def test_a_name_is_one_argument_though_the_graph_leaves_its_sizes_free(build, run):
    inputs = [("a", T.FLOAT, ["n"]), ("b", T.FLOAT, ["n"])]
    build("pair", [node("Concat", ["a", "b"], ["y"], axis=0)], inputs, ["y"])
    body = r"""
      static float a[] = {1, 2}, b[] = {3, 4}, y[PAIR_OUT_Y_COUNT(2)];
      CHECK(pair_run(net, 2, a, b, y, &error));
      printf("%d %g\n", (int)(sizeof y / sizeof *y), y[3]);
    """
    assert run(program(["pair"], body)) == ["4 4"]


def test_each_entry_has_a_call(build, run):
    flags = ["--loss", "y", "--optimizer", "sgd", "--lr", "0.5"]
    nodes = [node("Mul", ["x", "w"], ["y"])]
    build("fit", nodes, [("x", T.FLOAT, [2])], ["y"], *flags, w=np.float32([1, 1]))
    body = r"""
      float x[FIT_IN_X_COUNT] = {1, 4}, y[FIT_OUT_Y_COUNT];
      CHECK(fit_train(net, x, y, &error));
      CHECK(fit_run(net, x, y, &error));
      printf("%g %g\n", y[0], y[1]);
    """
    assert run(program(["fit"], body)) == ["0.5 -4"]


def test_carried_state_decides_sizes_and_takes_no_argument(build, run):
    nodes = [node("Concat", ["past", "x"], ["all"], axis=0), node("Neg", ["all"], ["y"])]
    inputs = [("x", T.FLOAT, ["n"]), ("past", T.FLOAT, ["n"])]
    build("log", nodes, inputs, ["y", "all"], "--carry", "all=past")
    body = r"""
      float x[] = {1, 2};
      doppio_tensor y;
      CHECK(log_run(net, 2, x, &y, &error) || log_run(net, 1, x, &y, &error));
      printf("%d %g\n", (int)y.shape[0], ((float *)y.data)[2]);
    """
    assert run(program(["log"], body)) == ["3 -1"]


def test_an_entry_with_no_inputs(build, run):
    build("fixed", [node("Neg", ["w"], ["y"])], [], ["y"], w=np.int32([7]))
    body = r"""int32_t y; CHECK(fixed_run(net, &y, &error)); printf("%d\n", (int)y);"""
    assert run(program(["fixed"], body)) == ["-7"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_wrapper_owns_instances_and_their_libraries(build, run, compiler):
    build_doubler(build)
    build_doubler(build, "other")
    source = r"""
    #include <doppio.hpp>
    #include "twice.h"
    #include <cstdio>

    static void show(const char *path) {
      void *library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
      std::puts(library && !dlclose(library) ? "loaded" : "gone");
    }
    template <typename Work> static void refused(Work work) {
      try {
        work();
      } catch (const doppio::Error &error) {
        std::printf("%d %s\n", error.status(), error.what());
      }
    }
    int main() {
      float x[] = {1, 2}, y[2];
      doppio::Instance first(doppio::Model::load("twice.so"));
      doppio::Instance net = std::move(first);
      net.call(twice_run, 1, x, y);
      std::printf("%g %d\n", y[1], net.cancel() || first.cancel());
      show("./twice.so");
      net = doppio::Instance(doppio::Model::load("other.so"));
      show("./twice.so");
      refused([&] { first.call(twice_run, 1, x, y); });
      refused([&] { net.call(doppio_get_state_sizes, "w", 0, nullptr); });
      refused([] { doppio::Model::load("missing.so"); });
    }
    """
    *shown, missing = run(source, compiler, links=False)
    assert shown == [
        "4 0",
        "loaded",
        "gone",
        "1 the instance is null",
        "2 the model has no state 'w'",
    ]
    assert missing.startswith("7 ./missing.so")
