"""--emit static"""

import re
import shutil

import pytest

from conftest import LLVM_BIN, Compiler, execute
from machines import ARM, needs_qemu
from on_gpu import STAND_INS, require_cuda
from shipped import ARM_CC, ARM_QEMU, compile_to, cpus, layer, link

MODELS = [layer(seed=1), layer(seed=2)]
RESULTS = [result for _, result in MODELS]

HOST = r"""
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  void *plugin = dlopen(argv[1], RTLD_NOW);
  int status = ((int (*)(int, char **))dlsym(plugin, "start"))(0, 0);
  if (status || dlclose(plugin) || dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD))
    return 1;
  /* It would call a handler that the plugin had left behind. */
  if (fork() == 0)
    _exit(0);
  wait(&status);
  return status != 0;
}
"""


def compile_both(doppio, *flags):
    return [compile_to(doppio, f"lib{i}.a", model, *flags) for i, (model, _) in enumerate(MODELS)]


def results_of(*command):
    return execute(*command).split()[1::2]


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    doppio = Compiler(tmp_path_factory.mktemp("archives"))
    return compile_both(doppio, *cpus("x86-64", "x86-64-v3"))


@pytest.mark.parametrize("flags", ["-pie -fPIE", "-no-pie -Wl,--gc-sections", "-static"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_two_models_link_into_one_program(archives, linker, flags):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs ld.{linker}")
    program = link(archives, f"-fuse-ld={linker}", *flags.split())
    assert results_of(program) == RESULTS
    assert "RWE" not in execute("readelf", "--segments", "--wide", program)


def test_only_the_models_function_is_global(archives):
    symbols = execute("nm", "--extern-only", "--defined-only", "-j", archives[0])
    assert [line for line in symbols.split() if not line.endswith(":")] == ["lib0_model"]


def test_the_applications_fork_handlers_run_and_the_child_goes_on(archives):
    lines = execute(link(archives), "fork").splitlines()
    assert lines[1:3] == lines[4:6] == ["forking", "child 0"]


def test_a_constructor_of_the_application_can_call_a_model_on_threads(archives):
    output = execute(link(archives[:1], "-DBEFORE_MAIN"))
    assert output.splitlines()[0] == output.splitlines()[-1]
    assert re.search(r"^Threads:\s+2$", output, re.MULTILINE)


def test_links_into_a_shared_library_that_unloads(archives, tmp_path):
    plugin = link(archives, "-shared", "-fPIC", "-Dmain=start", "-Wl,-zdefs,-ztext")
    exports = execute("nm", "--dynamic", "--defined-only", "-j", plugin).split()
    assert exports == ["lib0_model", "lib1_model", "start"]
    (tmp_path / "host.c").write_text(HOST)
    execute("cc", tmp_path / "host.c", "-o", tmp_path / "host")
    assert results_of(tmp_path / "host", plugin) == RESULTS


def test_a_static_and_a_shared_model_in_one_program(doppio, archives):
    shared = compile_to(doppio, "other.so", MODELS[1][0])
    assert results_of(link([shared, archives[0]])) == RESULTS[::-1]


def test_large_weights_stay_aligned_to_huge_pages(doppio):
    model, result = layer(width=1536)
    program = link([compile_to(doppio, "large.a", model)], width=1536)
    assert results_of(program) == [result]
    address = re.search(r"^(\w+) r doppio_rt_weights$", execute("nm", program), re.MULTILINE)
    assert int(address[1], 16) % 2**21 == 0


@needs_qemu
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_aarch64(doppio, flags):
    archives = compile_both(doppio, *ARM)
    assert "AArch64" in execute(LLVM_BIN / "llvm-readelf", "--file-header", archives[0])
    assert results_of(*ARM_QEMU, "cortex-a53", link(archives, *flags, cc=ARM_CC)) == RESULTS


def test_cuda(doppio):
    require_cuda()
    program = link(compile_both(doppio, "--target", "cuda"))
    assert results_of("env", f"LD_LIBRARY_PATH={STAND_INS}", program) == RESULTS


def test_has_the_header_of_the_shared_library(doppio):
    headers = [
        compile_to(doppio, file, MODELS[0][0]).with_suffix(".h").read_text()
        for file in ["libnet.a", "libnet.so"]
    ]
    assert headers[0] == headers[1]
    assert "libnet_model(void)" in headers[0]


def test_leaves_no_other_file_even_if_it_fails(doppio):
    model = doppio.path_of(MODELS[0][0])
    archive = compile_to(doppio, "net.a", model)
    before = {path: path.read_bytes() for path in doppio.folder.iterdir()}
    assert before.keys() == {model, archive, archive.with_suffix(".h")}
    doppio.call("doppio", "compile", model, "--emit=static", "--output=z", "-o", archive, status=1)
    assert {path: path.read_bytes() for path in doppio.folder.iterdir()} == before
