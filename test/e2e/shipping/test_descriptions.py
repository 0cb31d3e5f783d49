"""What a library says about itself to a reader that does not load it."""

import json
import struct

import numpy as np
import pytest

from conftest import LLVM_BIN, Library, execute
from machines import ARM, needs_qemu
from on_gpu import require_cuda
from onnx_graph import parse
from shipped import compile_to, cpus, description_of, layer, link, note_in, whole_numbers

MODEL, RESULT = layer()


def tensor(name, *sizes):
    text = f"f32[{','.join(map(str, sizes))}]"
    return {"name": name, "type": text, "element": "f32", "sizes": list(sizes)}


def inspect(doppio, path, status=0):
    done = doppio.call("doppio", "inspect", "--json", path, status=status)
    return done.stderr if status else json.loads(done.stdout)


@pytest.mark.parametrize(("file", "linkage"), [("net.so", "shared"), ("net.a", "static")])
def test_fields(doppio, file, linkage):
    flags = ["--loss", "y", "--optimizer", "sgd", *cpus("x86-64", "x86-64-v2")]
    found = description_of(compile_to(doppio, file, MODEL, *flags))
    assert (found["format"], found["name"], found["linkage"]) == (1, "net", linkage)
    assert found["compiler_version"] in doppio.call("doppio", "--version").stdout.split()
    assert found["target"] == {
        "triple": "x86_64-unknown-linux-gnu",
        "cpus": [
            {"name": "x86-64-v2", "features": ["sse3", "ssse3", "sse4.1", "sse4.2", "popcnt"]},
            {"name": "x86-64", "features": []},
        ],
        "gpu": None,
    }
    entries = {entry["name"]: entry for entry in found["entries"]}
    assert entries.keys() == {"run", "train"}
    assert entries["run"]["inputs"] == [tensor("x", "n", 64)]
    assert entries["run"]["results"] == [tensor("y", "n", 64)]
    assert [arena["cpu"] for arena in entries["train"]["arenas"]] == ["x86-64-v2", "x86-64"]
    assert tensor("w", 64, 64) in found["state"]
    assert 65 * 64 * 4 <= found["weight_bytes"] < 66 * 64 * 4


@pytest.mark.parametrize("rows", ["n", "500"])
def test_the_arena_is_what_a_call_takes(doppio, rows):
    graph = f"(float[{rows},64] x) => (float[{rows},64] y) {{ p = MatMul(x, w) y = MatMul(p, w) }}"
    library = compile_to(doppio, "net.so", parse(graph, w=whole_numbers(64, 64)))
    (arena,) = description_of(library)["entries"][0]["arenas"]
    assert isinstance(arena["bytes"], str if rows == "n" else int)
    assert arena["bytes_per_thread"] == 0
    wanted = eval(str(arena["bytes"]), {"n": 500})
    assert wanted >= 500 * 64 * 4
    assert 0 <= Library(library).working_bytes({"x": np.zeros((500, 64), "f4")}) - wanted <= 4096


def test_attention_needs_an_arena_for_each_thread(doppio):
    graph = """(float[1,4,t,16] x) => (float[1,4,t,16] y) {
      k = Transpose<perm=[0,1,3,2]>(x) s = MatMul(x, k) p = Softmax(s) y = MatMul(p, x) }"""
    library = compile_to(doppio, "net.so", parse(graph))
    (arena,) = description_of(library)["entries"][0]["arenas"]
    shared, own = (eval(str(arena[key]), {"t": 300}) for key in ["bytes", "bytes_per_thread"])
    taken = Library(library).working_bytes({"x": np.zeros((1, 4, 300, 16), "f4")})
    assert own > 4096
    assert 0 <= taken - shared - own <= 4096


def test_carried_state_is_no_input(doppio):
    model = parse(
        "(float[2] x, float[2] h) => (float[2] y, float[2] g) { g = Add(x, h) y = Neg(g) }"
    )
    found = description_of(compile_to(doppio, "net.so", model, "--carry", "g=h"))
    assert found["carried"] == [tensor("h", 2)]
    assert found["entries"][0]["inputs"] == [tensor("x", 2)]
    assert found["entries"][0]["results"] == [tensor("y", 2)]


def test_names_stay_text(doppio):
    model = parse("(float[2] QQQQQ) => (float[2] y) { y = Neg(QQQQQ) }").SerializeToString()
    library = compile_to(doppio, "net.so", model.replace(b"QQQQQ", b'"\\\n[\xff'))
    assert description_of(library)["entries"][0]["inputs"][0]["name"] == '"\\\n[\ufffd'
    assert inspect(doppio, library)["entries"][0]["inputs"][0]["name"] == '"\\\n[\ufffd'


def test_gpu(doppio):
    require_cuda()
    library = compile_to(doppio, "net.so", MODEL, "--target", "cuda", "--gpu", "sm_90")
    assert description_of(library)["target"]["gpu"] == "sm_90"


@needs_qemu
def test_is_read_for_another_architecture(doppio):
    library = compile_to(doppio, "net.a", MODEL, *ARM)
    assert inspect(doppio, library)["target"]["triple"] == "aarch64-unknown-linux-gnu"


@pytest.mark.parametrize(
    ("file", "strip"),
    [
        ("net.so", ["strip"]),
        ("net.so", [LLVM_BIN / "llvm-strip"]),
        ("net.a", ["strip", "--strip-unneeded"]),
    ],
)
def test_a_stripped_library_is_described_and_runs(doppio, file, strip):
    library = compile_to(doppio, file, MODEL)
    before, size = inspect(doppio, library), library.stat().st_size
    execute(*strip, library)
    assert library.stat().st_size < size
    assert inspect(doppio, library) == before
    assert execute(link([library])).split()[1] == RESULT


def test_a_program_shows_the_one_model_in_it(doppio):
    archives = [compile_to(doppio, file, MODEL) for file in ["first.a", "second.a"]]
    assert inspect(doppio, link(archives[:1], "-Wl,--gc-sections"))["name"] == "first"
    assert "holds 2 models" in inspect(doppio, link(archives), status=1)


def test_a_library_without_one(doppio):
    library = compile_to(doppio, "net.so", MODEL)
    library.write_bytes(library.read_bytes().replace(b"JSONdoppio", b"JSONothers"))
    assert "no description" in inspect(doppio, library, status=1)


@pytest.mark.parametrize("file", ["net.so", "net.a"])
def test_a_damaged_one(doppio, file):
    library = compile_to(doppio, file, MODEL)
    content = library.read_bytes()
    start, end = note_in(content)
    for damaged, problem in [
        (content[:100], "damaged"),
        (content[: end - 1], "damaged"),
        (content[: len(content) // 2], "damaged"),
        (content[: start - 16] + struct.pack("<I", 2**32 - 1) + content[start - 12 :], "damaged"),
        (content[:start] + b"[" * (end - start) + content[end:], "damaged"),
        (content.replace(b'"results"', b'"resultz"'), "damaged"),
        (content.replace(b'["n",64]', b'["n",{}]'), "damaged"),
        (content.replace(b'"format":1', b'"format":2'), "a later doppio"),
    ]:
        library.write_bytes(damaged)
        assert problem in inspect(doppio, library, status=1)
