"""doppio-run: its command line, and the .npz files that it reads and writes."""

import functools
import io
import json
import os
import random
import re
import resource
import subprocess
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from c_interface import TYPE_CODES, Array
from conftest import BUILD, LLVM_BIN, execute
from stand_ins import build_library, c_string, clang

RUNNER = BUILD / "bin/doppio-run"
ROWS = np.arange(6, dtype="f4").reshape(2, 3)
BF16 = "V2"

Echo = Callable[..., Path]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def toy(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return build_library(tmp_path_factory.mktemp("run") / "toy.so", "toy.c")


@pytest.fixture(scope="module")
def echo(tmp_path_factory: pytest.TempPathFactory) -> Echo:
    """Builds a library that returns its input."""

    @functools.cache
    def build(dtype: str = "f4", rank: int = 2, name: str = "x") -> Path:
        code = 4 if dtype == BF16 else TYPE_CODES[dtype[0]]
        output, bits = tmp_path_factory.mktemp("echo") / "echo.so", 8 * int(dtype[1])
        return build_library(output, "echo.c", NAME=c_string(name), CODE=code, BITS=bits, RANK=rank)

    return build


def run(*arguments: str | Path, status: int = 0, **more: Any) -> subprocess.CompletedProcess[str]:
    command = [RUNNER, *arguments]
    done = subprocess.run(command, capture_output=True, errors="replace", check=False, **more)
    assert done.returncode == status, done.stderr
    return done


def results(library: Path, *flags: str) -> dict[str, Array]:
    assert run(library, "--inputs", "in.npz", "--outputs", "out.npz", *flags).stdout == ""
    with np.load("out.npz") as file:
        return dict(file)


def error(library: str | Path, *flags: str, **more: Any) -> str:
    """Also checks that the failure leaves no file behind."""
    before = sorted(Path().iterdir())
    done = run(library, "--inputs", "in.npz", "--outputs", "out.npz", *flags, status=1, **more)
    assert (done.stdout, sorted(Path().iterdir())) == ("", before)
    return done.stderr


def assert_same(got: Array, want: Array) -> None:
    assert (got.dtype, got.shape, got.tobytes()) == (want.dtype, want.shape, want.tobytes())


def save_member(contents: bytes, compression: int = zipfile.ZIP_STORED, name: str = "x") -> None:
    with zipfile.ZipFile("in.npz", "w", compression) as archive:
        archive.writestr(name + ".npy", contents)


def npy(array: Array, version: tuple[int, int] = (1, 0)) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npy_with_header(header: str) -> bytes:
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + ROWS.tobytes()


# ---- The command line ----------------------------------------------------------------------------


def test_it_needs_only_glibc() -> None:
    needs = re.findall(r"NEEDED.*\[(\w+)", execute(LLVM_BIN / "llvm-readelf", "-d", RUNNER))
    assert not {"libstdc", "libz", "libLLVM", "libMLIR"} & set(needs)


def test_help_has_examples() -> None:
    assert "examples:" in run("--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no library was given"),
        ("a.so b.so", "unexpected argument 'b.so'"),
        ("a.so --fast", "unknown flag '--fast'\n"),
        ("a.so --proflie", "unknown flag '--proflie'; did you mean '--profile'?"),
        ("a.so -Threads=2", "did you mean '--threads'?"),
        ("a.so --batch 2", "did you mean '--batch-size'?"),
        ("a.so --trace t.json --epochs 1", "--profile passes the arrays whole"),
        ("a.so --inputs", "--inputs needs a value"),
        ("a.so --outputs --bench", "--outputs needs a value"),
        ("a.so --outputs x --trace ./x", "--outputs and --trace are the same file"),
        ("a.so --inputs d --outputs d", "--inputs and --outputs are the same file"),
        ("a.so --save a.so", "the library and --save are the same file"),
        ("a.so --inputs d --save d", "--inputs and --save are the same file"),
        ("a.so --load c --outputs c", "--outputs and --load are the same file"),
        ("a.so --bench=1", "--bench takes no value"),
        ("a.so --repeat 0", "--repeat takes a whole number"),
        ("a.so --threads=2x", "--threads takes a whole number"),
        ("a.so --threads 99999999999", "--threads takes a whole number"),
    ],
)
def test_a_wrong_call_exits_with_2(arguments: str, message: str) -> None:
    assert message in run(*arguments.split(), status=2).stderr


def test_without_a_file_the_inputs_are_listed(toy: Path) -> None:
    assert "input 'y'  f32[batch,3]" in run(toy, "--entry", "run", status=2).stderr


def test_train_is_the_default_and_repeats_on_one_instance(toy: Path) -> None:
    np.savez("in.npz", index=1)
    assert results(toy, "--repeat", "5") == {"steps": 5}


def test_an_entry_is_chosen_and_other_arrays_are_ignored(toy: Path) -> None:
    np.savez("in.npz", y=ROWS, x=ROWS, text=np.array(["unused"]), objects=np.array([{}]))
    got = results(toy, "--entry=run")
    assert list(got) == ["sum", "ends"]
    assert got["sum"].tolist() == [[10, 22, 34], [16, 28, 40]]
    assert "no entry 'walk'; it has 'run', 'train'" in error(toy, "--entry", "walk")


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_are_as_asked(toy: Path, threads: int) -> None:
    np.savez("in.npz", shape=np.zeros(1000, "u1"), grain=1, meet=threads)
    assert len(set(results(toy, "--entry=spread", f"--threads={threads}")["threads"])) == threads


def test_results_are_printed_without_a_file(toy: Path) -> None:
    np.savez("in.npz", x=np.zeros((3, 3), "f4"), y=np.full((3, 3), 0.5, "f4"))
    Path("toy.so").symlink_to(toy)
    assert run("toy.so", "--inputs=in.npz", "--entry=run").stdout == (
        "sum: f32[3,3] = 10.5 20.5 30.5 10.5 20.5 30.5 10.5 20.5 ...\nends: f32[6] = 0 0 0 0 0 0\n"
    )


def test_results_whose_size_data_decides_are_written() -> None:
    np.savez("in.npz", x=[3, 0, 4])
    got = results(build_library(Path("selecting.so"), "selecting.c"), "--repeat=2")
    assert (got["positive"].tolist(), got["negative"].shape) == ([3, 4], (0,))


def test_a_benchmark_reports_its_median(echo: Echo) -> None:
    np.savez("in.npz", x=ROWS)
    assert re.search(r"median \S+ ms", run(echo(), "--inputs", "in.npz", "--bench").stdout)


def test_json_is_valid_for_any_name() -> None:
    name = os.fsdecode(b'a"\\\n\x01\xff\xed\xa0\x80' + "é😀".encode())
    np.savez("in.npz", index=0)
    library = build_library(Path("toy.so"), "toy.c", NAME=c_string(name))
    report = json.loads(run(library, "--inputs", "in.npz", "--bench", "--json").stdout)
    assert (report["model"], report["entry"]) == ('a"\\\n\x01' + 4 * "\ufffd" + "é😀", "train")
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]


def test_the_cause_of_a_failed_call_is_shown(toy: Path) -> None:
    np.savez("in.npz", index=9, x=ROWS)
    assert error(toy) == f"{toy}: error: node 'pick' (Gather): an index is out of range\n"
    missing = error(toy, "--entry=run")
    assert "no array for input 'y' of entry 'run'; the file has 'index', 'x'" in missing
    np.savez("in.npz", x=ROWS, y=ROWS.T)
    assert "input 'y' is f32[3,2], but must be f32[batch,3]" in error(toy, "--entry=run")


def test_a_mistyped_name_gets_a_suggestion(toy: Path) -> None:
    np.savez("in.npz", Indx=1, other=2)
    assert "; did you mean 'train'?" in error(toy, "--entry=trian")
    assert "did you mean" not in error(toy, "--entry=predict")
    assert "; is 'Indx' meant to be 'index'?" in error(toy)
    np.savez("in.npz", 1)
    assert "numpy.savez names arrays by their keywords" in error(toy)


def test_what_is_not_a_compiled_library_is_refused(toy: Path) -> None:
    assert "missing.so: error: cannot open the file" in error("missing.so")
    Path("model.onnx").write_bytes(b"\x08\x07")
    assert "doppio compile" in error("model.onnx")
    Path("part.so").write_bytes(toy.read_bytes()[:5000])
    assert "the library is cut short" in error("part.so")
    Path("other.c").write_text("int other;")
    clang("-shared", "other.c", "-o", "other.so")
    assert "doppio did not compile this library" in error("other.so")


# ---- Reading -------------------------------------------------------------------------------------


@pytest.mark.parametrize(
    "dtype", ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", BF16]
)
def test_every_type_survives_every_layout(echo: Echo, dtype: str) -> None:
    noise = np.random.default_rng(0).integers(2 if dtype == "b1" else 256, size=24 * int(dtype[1]))
    array = noise.astype("u1").view(dtype).reshape(2, 3, 4)
    forms = [array, np.asfortranarray(array)]
    if dtype != BF16:
        forms += [form.byteswap().view(">" + dtype) for form in forms]
    for form in forms:
        for save in [np.savez, np.savez_compressed]:
            save("in.npz", x=form)
            assert_same(results(echo(dtype, 3))["x"], array)


@pytest.mark.parametrize("shape", [(), (1,), (0,), (0, 3), (2, 0, 5), (700, 900)])
def test_any_shape_survives(echo: Echo, shape: tuple[int, ...]) -> None:
    array = np.random.default_rng(0).random(shape, "f4")
    np.savez_compressed("in.npz", x=array)
    assert_same(results(echo("f4", len(shape)))["x"], array)


@pytest.mark.parametrize("name", ["/gpu_0/a b:0,c", "../up", "größe😀", "x.npy", "a\\\"'\n", ""])
def test_any_name_survives(echo: Echo, name: str) -> None:
    save_member(npy(ROWS), name=name)
    assert list(results(echo(name=name))) == [name]


@pytest.mark.parametrize(
    "contents",
    [
        npy(ROWS, (2, 0)),
        npy(ROWS, (3, 0)),
        npy_with_header('{"shape":(2L,3L),"fortran_order":False,"descr":"=f4"}'),
    ],
    ids=["version 2", "version 3", "another writer"],
)
def test_other_headers_are_read(echo: Echo, contents: bytes) -> None:
    save_member(contents)
    assert_same(results(echo())["x"], ROWS)


def test_zip64_and_comments_are_read(echo: Echo, monkeypatch: pytest.MonkeyPatch) -> None:
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 1)
        np.savez_compressed("in.npz", first=ROWS, x=ROWS)
        with zipfile.ZipFile("in.npz", "a") as archive:
            archive.comment = b"a comment"
    assert b"PK\6\6" in Path("in.npz").read_bytes()
    assert_same(results(echo())["x"], ROWS)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"text", "it is not in the .npy format"),
        (b"\x93NUMPY\x09\0", "it has version 9.0"),
        (npy(ROWS)[:20], "the data is damaged or cut short"),
        (npy(ROWS)[:-1], "it has 23 bytes of data, but f32[2,3] needs 24"),
        (npy(ROWS.astype("c8")), "its NumPy type is '<c8'"),
        (npy(np.array([{}])), "it holds pickled Python objects"),
        (npy(np.zeros(2, "f4,i4")), "it is a structured array"),
        (npy_with_header("{'descr': '<f4', 'shape': (2, 3)}"), "its .npy header is damaged"),
        (npy(ROWS).replace(b"(2, 3)", b"(-2,3)"), "its .npy header is damaged"),
        (
            npy_with_header(f"{{'descr':'<f4','fortran_order':False,'shape':({2**62},4)}}"),
            f"f32[{2**62},4] is too large",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_array_is_named(echo: Echo, contents: bytes, message: str) -> None:
    save_member(contents)
    assert f"in.npz: error: array 'x': {message}" in error(echo())


def test_a_bad_archive_is_explained(echo: Echo) -> None:
    assert "in.npz: error: cannot open the file" in error(echo())
    save_member(npy(ROWS), zipfile.ZIP_BZIP2)
    assert "only deflate is supported" in error(echo())
    save_member(npy(ROWS))
    whole = Path("in.npz").read_bytes()
    for contents, message in [
        (b"", "the file is empty"),
        (b"1,2,3\n" * 9, "this is not an .npz file"),
        (npy(ROWS), "an .npy file has no names"),
        (whole.replace(b"x.npy", b"x.pkl"), "holds no NumPy arrays, but 'x.pkl'"),
        (whole[:-30], "the zip archive is cut short"),
        (whole.replace(ROWS.tobytes(), bytes(24)), "its checksum is wrong"),
    ]:
        Path("in.npz").write_bytes(contents)
        assert message in error(echo())


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_gives_an_error_or_the_right_result(echo: Echo, save: Callable[..., None]) -> None:
    save("in.npz", x=ROWS)
    whole, generator = Path("in.npz").read_bytes(), random.Random(0)
    for at in range(len(whole)):
        Path("in.npz").write_bytes(whole[:at] + generator.randbytes(1) + whole[at + 1 :])
        done = subprocess.run([RUNNER, echo(), "--inputs=in.npz"], capture_output=True, check=False)
        right = (done.returncode, done.stdout) == (0, b"x: f32[2,3] = 0 1 2 3 4 5\n")
        assert right or (done.returncode == 1 and done.stderr.startswith(b"in.npz: error: "))


# ---- Converting ----------------------------------------------------------------------------------


@pytest.mark.parametrize(
    ("values", "source", "target"),
    [
        ([0.1, -0.0, 1e-60, np.inf, np.nan], "f8", "f4"),
        ([0.1, -0.0, 0.0, 3e-8, 1e-6, 2049, 2051, 65519, -np.inf, np.nan], "f8", "f2"),
        ([-0.0, 6e-8, 0.1, -65504, np.inf], "f2", "f4"),
        ([-(2**31), 2**31 - 1], "i4", "i8"),
        ([-128, 127], "i8", "i1"),
        ([2**63 - 1], "u8", "i8"),
        ([0, 255], "u1", "f4"),
        ([-3.0, 2.0**40], "f8", "i8"),
        ([0, 1], "i8", "b1"),
        ([False, True], "b1", "f4"),
    ],
)
def test_a_safe_conversion_is_made(echo: Echo, values: Any, source: str, target: str) -> None:
    array = np.array(values, source)
    np.savez("in.npz", x=array)
    assert "in.npz: note: converted 'x' from" in run(echo(target, 1), "--inputs=in.npz").stderr
    assert_same(results(echo(target, 1))["x"], array.astype(target))


def test_floats_convert_to_bf16(echo: Echo) -> None:
    np.savez("in.npz", x=np.array([1, -257, 259, 2.0**-133], "f4"))
    assert results(echo(BF16, 1))["x"].view("u2").tolist() == [0x3F80, 0xC380, 0x4382, 1]


@pytest.mark.parametrize(
    ("value", "source", "target"),
    [
        (2.0**200, "f8", "f4"),
        (65520, "f4", "f2"),
        (2**31, "i8", "i4"),
        (-1, "i1", "u8"),
        (2**63, "u8", "i8"),
        (2**24 + 1, "i4", "f4"),
        (0.5, "f4", "i8"),
        (np.nan, "f4", "i4"),
        (2, "u1", "b1"),
    ],
)
def test_a_lossy_conversion_is_refused(echo: Echo, value: float, source: str, target: str) -> None:
    np.savez("in.npz", x=np.array([0, value], source))
    assert re.search("array 'x' is .* cannot hold its value", error(echo(target, 1)))


# ---- Writing -------------------------------------------------------------------------------------


def test_results_can_be_inputs(echo: Echo) -> None:
    np.savez("in.npz", x=ROWS)
    run(echo(), "--inputs=in.npz", "--outputs=first.npz")
    Path("first.npz").replace("in.npz")
    assert_same(results(echo())["x"], ROWS)


def test_a_failed_write_leaves_the_old_file(echo: Echo) -> None:
    np.savez("in.npz", x=np.zeros((100, 100), "f4"))
    Path("out.npz").write_text("old")
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000, 1000))
    assert "out.npz: error: cannot write the file" in error(echo(), preexec_fn=limit)
    assert Path("out.npz").read_text() == "old"
    assert "No such file or directory" in error(echo(), "--outputs=no/out.npz")
    assert "Is a directory" in error(echo(), "--outputs=.")


def test_a_link_and_permissions_are_kept(echo: Echo) -> None:
    np.savez("in.npz", x=ROWS)
    Path("real.npz").touch(0o600)
    Path("out.npz").symlink_to("real.npz")
    assert_same(results(echo())["x"], ROWS)
    assert Path("out.npz").is_symlink()
    assert Path("real.npz").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_and_not_replaced(echo: Echo) -> None:
    np.savez("in.npz", x=ROWS)
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        run(echo(), "--inputs=in.npz", "--outputs=pipe")
        assert_same(np.load(io.BytesIO(pipe.read()))["x"], ROWS)
