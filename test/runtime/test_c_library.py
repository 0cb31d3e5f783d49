"""A library as a part of an application: its header, its symbols, and its life in a process."""

import ctypes as c
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from c_interface import Array, Failure, Model
from conftest import LLVM_BIN, ROOT, execute
from stand_ins import build_application, build_library, c_string, clang

HEADER = '#include "runtime/include/doppio.h"\n'
DLPACK = "#include <dlpack/dlpack.h>\n"
SAME_LAYOUT = "extern char same[1], same[sizeof(DLTensor) == sizeof(doppio_tensor)];\n" + "".join(
    f"extern char same[offsetof(DLTensor, {field}) == offsetof(doppio_tensor, {field})];\n"
    for field in ["data", "device", "ndim", "dtype", "shape", "strides", "byte_offset"]
)
ONE_TYPE = "const doppio_tensor *pass(const DLTensor *tensor) { return tensor; }\n"
SOURCES = {
    "twice": HEADER + HEADER,
    "after dlpack": DLPACK + HEADER + ONE_TYPE,
    "before dlpack": HEADER + DLPACK + SAME_LAYOUT,
}


@pytest.fixture(scope="module")
def toy(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build_library(tmp_path_factory.mktemp("library") / "toy.so", "toy.c")


@pytest.fixture(scope="module")
def host(toy: Path) -> Path:
    return build_application(toy.with_name("host"), "host.c", "-lm")


@pytest.fixture(scope="module")
def narrow(toy: Path) -> c.CDLL:
    return c.CDLL(str(build_library(toy.with_name("narrow.so"), "narrow.c")))


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("suffix", "standard"), [("c", "c99"), ("cpp", "c++11"), ("cpp", "c++17")])
def test_the_header_is_clean(tmp_path: Path, source: str, suffix: str, standard: str) -> None:
    file = tmp_path / f"user.{suffix}"
    file.write_text(SOURCES[source])
    clang(f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", file)


def test_a_library_exports_two_names_and_needs_only_libc(toy: Path) -> None:
    exports = execute(LLVM_BIN / "llvm-nm", "--dynamic", "--defined-only", "-j", toy)
    assert exports.split() == ["doppio_get_model", "toy_model"]
    needs = re.findall(r"NEEDED.*\[(.*)\]", execute(LLVM_BIN / "llvm-readelf", "-d", toy))
    assert needs == ["libc.so.6"]


def test_the_runtime_is_small(tmp_path: Path) -> None:
    library = build_library(tmp_path / "echo.so", "echo.c", NAME='"x"', CODE=2, BITS=32, RANK=1)
    total = execute(LLVM_BIN / "llvm-size", library).splitlines()[1].split()
    assert int(total[0]) + int(total[1]) < 44 * 1024


def test_glibc_has_every_symbol_of_the_stubs() -> None:
    find = c.CDLL(None).dlvsym
    find.argtypes, find.restype = [c.c_void_p, c.c_char_p, c.c_char_p], c.c_void_p
    for line in (ROOT / "runtime/glibc/symbols.txt").read_text().splitlines():
        if line.startswith("lib"):
            library, version, *symbols = line.split()
            handle = c.CDLL(library)._handle
            assert [s for s in symbols if not find(handle, s.encode(), version.encode())] == []


@pytest.mark.parametrize(
    "scenario",
    [
        "lifetime",
        "forks",
        "forks_during_calls",
        "unloads",
        "leaves_nothing",
        "exits_during_a_call",
        "float_mode",
        "bad_handles",
    ],
)
def test_a_process_that_hosts_a_library(host: Path, toy: Path, scenario: str) -> None:
    execute(host, scenario, toy)


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_valgrind_finds_nothing_left_after_unloading(host: Path, toy: Path) -> None:
    checks = ["--error-exitcode=1", "--leak-check=full", "--errors-for-leak-kinds=all"]
    execute("valgrind", "--fair-sched=yes", *checks, host, "lives_once", toy)


def test_two_models_share_a_process(tmp_path: Path) -> None:
    first = build_library(tmp_path / "first.so", "toy.c", MODEL="first_model")
    second = build_library(tmp_path / "second.so", "toy.c", MODEL="second_model", BIAS=7)
    linked = build_application(tmp_path / "linked", "two_models.c", first, second)
    assert execute(linked).split() == ["10", "70"]

    zeros = np.zeros((1, 3), "f4")
    loaded = [Model(library).instance() for library in [first, second]]
    assert [instance.run("run", zeros, zeros)[0, 0] for instance in loaded] == [10, 70]


def features() -> list[str]:
    table = (ROOT / "runtime/cpu_features.def").read_text()
    return re.findall(r'^DOPPIO_X86_FEATURE\("(.*?)"', table, re.MULTILINE)


@pytest.mark.parametrize("feature", [*features(), "telepathy"])
def test_the_cpu_check_agrees_with_linux(tmp_path: Path, feature: str) -> None:
    flag = {"sse3": "pni", "bmi": "bmi1", "lzcnt": "abm"}.get(feature, feature.replace(".", "_"))
    model = Model(build_library(tmp_path / "toy.so", "toy.c", FEATURE=c_string(feature)))
    if flag in Path("/proc/cpuinfo").read_text().split():
        model.instance()
    else:
        with pytest.raises(Failure, match=f"UNSUPPORTED: .*'toy-cpu'.* lacks {feature}; .*--cpu"):
            model.instance()


def convert(library: c.CDLL, function: str, values: Array, dtype: str) -> Array:
    converted = np.empty(len(values), dtype)
    getattr(library, function)(values.ctypes, converted.ctypes, len(values))
    return converted


@pytest.mark.parametrize("wide", ["f32", "f64"])
def test_every_f16_widens(narrow: c.CDLL, wide: str) -> None:
    halves = np.arange(2**16, dtype="u2").view("f2")
    dtype = "float" + wide[1:]
    with np.errstate(invalid="ignore"):
        widened = convert(narrow, f"f16_to_{wide}", halves, dtype)
        np.testing.assert_array_equal(widened, halves.astype(dtype))


@pytest.mark.parametrize("wide", ["f32", "f64"])
@pytest.mark.parametrize(("name", "infinity"), [("f16", 0x7C00), ("bf16", 0x7F80)])
def test_narrowing_rounds_once_to_even(narrow: c.CDLL, wide: str, name: str, infinity: int) -> None:
    def narrowed(values: Array) -> Array:
        return convert(narrow, f"{wide}_to_{name}", values.astype("float" + wide[1:]), "u2")

    bits = np.arange(infinity, dtype="u2")
    exact = (bits.view("f2") if name == "f16" else (bits.astype("u4") << 16).view("f4")).astype(
        "f8"
    )
    gaps = np.diff(exact)
    ties = (exact + np.append(gaps, gaps[-1]) / 2).astype("float" + wide[1:])
    np.testing.assert_array_equal(narrowed(exact), bits)
    np.testing.assert_array_equal(narrowed(-exact), bits | 0x8000)
    np.testing.assert_array_equal(narrowed(ties), bits + bits % 2)
    np.testing.assert_array_equal(narrowed(np.nextafter(ties, 0)), bits)
    np.testing.assert_array_equal(narrowed(np.nextafter(ties, np.inf)), bits + 1)
    infinite, nan = narrowed(np.array([np.inf, np.nan]))
    assert infinite == infinity < nan & 0x7FFF
