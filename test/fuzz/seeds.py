"""The inputs from which each target starts. `python -m fuzz.seeds FOLDER` writes them."""

import contextlib
import hashlib
import io
import itertools
import json
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from google.protobuf.text_format import ParseError
from onnx import helper

from fuzz import cases
from fuzz.cases import ROOT, Arrays, Case
from fuzz.recording import record_models

TARGETS = ["onnx", "caffe2", "npz", "checkpoint", "types"]
# Larger models are slow to import, and a mutation seldom meets the part that matters.
MAX_BYTES = 4096

Seed = tuple[str, bytes]
"""A target's name, and an input."""


def operators(heading: str) -> list[str]:
    """From the page that a test keeps current, so that fuzzing needs no other build."""
    section = (ROOT / "docs/operators.md").read_text().split(f"\n## {heading}\n")[1]
    return re.findall(r"^\| ([\w.]+) \|", section.split("\n## ")[0], re.MULTILINE)[1:]


def _encoded(target: str, all_cases: Iterable[Case]) -> Iterator[Seed]:
    return ((target, case.SerializeToString()) for case in all_cases)


def bare_onnx_node(name: str, count: int) -> Case:
    domain, _, kind = name.rpartition(".")
    names = [f"x{i}" for i in range(count)]
    inputs = [helper.make_tensor_value_info(each, 1, [2, 2, 2]) for each in names]
    node = helper.make_node(kind, names, ["y"], domain=domain)
    graph = helper.make_graph([node], "", inputs, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, 21)])
    return cases.onnx_case(model.SerializeToString())


def bare_caffe2_operator(name: str, count: int) -> Case:
    case = cases.new_case("caffe2")
    case.net.op.add(type=name.encode(), input=[b"x%d" % i for i in range(count)], output=[b"y"])
    case.request.output.append(b"y")
    for i in range(count):
        cases.add_flags(case.request, ["--input", f"x{i}:f32[2,2,2,2]"])
    return case


def bare_operators() -> Iterator[tuple[str, Seed]]:
    """Every operator's name, with seeds that reach its definition. Caffe2's importer first counts
    the inputs, so all numbers are tried; the fuzzer drops the seeds that reach no new code."""
    for name in operators("ONNX"):
        yield name, ("onnx", bare_onnx_node(name, 3).SerializeToString())
    for name, count in itertools.product(operators("Caffe2"), range(8)):
        yield name, ("caffe2", bare_caffe2_operator(name, count).SerializeToString())


def _ones_for(case: Case) -> Arrays:
    dtypes = list(cases.ELEMENTS.values())
    return {
        each.name.decode(): np.broadcast_to(np.ones((), dtypes[each.element]), each.size)
        for each in case.request.input
        if all(0 <= size < 100 for size in each.size) and dtypes[each.element] != "bfloat16"
    }


def tested_models(folder: Path) -> Iterator[Seed]:
    for path, flags in record_models(folder):
        # Some tests are of files that are no models.
        with contextlib.suppress(DecodeError, ParseError, OSError, ValueError):
            if path.suffix == ".onnx":
                case = cases.onnx_case(path.read_bytes())
                cases.add_flags(case.request, flags)
                parts = list(cases.onnx_parts(case))
                yield from _encoded("onnx", [*parts, *map(cases.in_idle_loop, parts[:1])])
            elif path.suffix != ".mlir":
                init = Path(flags[flags.index("--init") + 1]) if "--init" in flags else None
                case = cases.caffe2_case(path.read_bytes(), init.read_bytes() if init else None)
                cases.add_flags(case.request, flags)
                for part in cases.caffe2_parts(case):
                    ones = _ones_for(part)
                    declared = len(part.request.input)
                    cases.add_examples(part, ones)
                    del part.request.input[declared:]
                    yield "caffe2", part.SerializeToString()


def npz_files() -> Iterator[Seed]:
    matrix = np.arange(6).reshape(2, 3)
    arrays = [matrix.astype(dtype) for dtype in ("?", "i1", ">u2", "<i8", "f2", ">f4", "f8", "c8")]
    arrays += [
        np.asfortranarray(matrix[None]),
        np.zeros((0, 2)),
        np.array(1.5),
        np.zeros(1, "i4,f4"),
    ]
    members = []
    for array, version in zip(arrays, itertools.cycle([(1, 0), (2, 0), (3, 0)])):
        file = io.BytesIO()
        np.lib.format.write_array(file, array, version)  # type: ignore[no-untyped-call, unused-ignore]
        members.append(file.getvalue())
    yield from (("npz", member) for member in members)
    for method, large in itertools.product(
        [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED], [False, True]
    ):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = b"a comment"
            for name, member in zip(["x.npy", "y/é.npy", "z"], members, strict=False):
                info = zipfile.ZipInfo(name)
                info.compress_type = method
                with archive.open(info, "w", force_zip64=large) as stream:
                    stream.write(member)
        yield "npz", file.getvalue()
    # Python writes the directory's zip64 records only past its limits.
    with contextlib.ExitStack() as stack:
        stack.callback(setattr, zipfile, "ZIP64_LIMIT", zipfile.ZIP64_LIMIT)
        zipfile.ZIP64_LIMIT = 1  # type: ignore[misc]
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo("x.npy"), members[0])
    yield "npz", file.getvalue()


def checkpoints() -> Iterator[Seed]:
    """Of the model in targets/state.c."""
    for cache, metadata in [
        ([2, 1, 2], {"doppio_checkpoint_version": "1"}),
        ([0, 3, 1], {"doppio_checkpoint_version": "1", "a": "\n😀"}),
    ]:
        tensors = {
            "flags": ("BOOL", [3], 1),
            "w\uefff": ("F32", [2, 3], 4),
            "empty": ("F16", [0, 4], 2),
            "step": ("I64", [], 8),
            "cache": ("U8", cache, 1),
        }
        header: dict[str, object] = {"__metadata__": metadata}
        end = 0
        for name, (dtype, shape, width) in tensors.items():
            start, end = end, end + width * int(np.prod(shape))
            header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
        for escapes in True, False:
            text = json.dumps(header, ensure_ascii=escapes).encode()
            for length in len(text), 0:
                yield "checkpoint", length.to_bytes(8, "little") + text + b"\1" * end


def types() -> Iterator[Seed]:
    declarations = ["x:f32[batch,3,224,224]", "a:b/c: float16[ n , 0 ]", "x:bool[]", "x:1x3x8x8"]
    sizes = ["4*n*((h + 1)//2)", "min(n, 8) - max(m - 3, -k)", "(a*b + b)//b", "'batch ''size'''"]
    sizes += [
        "broadcast(a, min(a, 512))",
        "((n + 2)//3 + 1)//2 - n//(m + 1)",
        "max(2*n - n//4*8, 0)",
    ]
    return (("types", text.encode()) for text in declarations + sizes)


def _arrays_beside(path: Path) -> Arrays:
    try:
        with np.load(path.with_name("inputs.npz")) as arrays:
            return dict(arrays)
    except (OSError, ValueError):
        return {}


def files_in(folder: Path) -> Iterator[Seed]:
    """A model takes `init_net.pb` and `inputs.npz` from its folder, where those exist."""
    for path in sorted(folder.rglob("*")):
        with contextlib.suppress(DecodeError, ParseError, ValueError):
            if path.suffix == ".safetensors":
                yield "checkpoint", path.read_bytes()
            elif path.suffix == ".onnx":
                case = cases.onnx_case(path.read_bytes())
                yield from _encoded(
                    "onnx", [case, cases.with_constants(case, _arrays_beside(path))]
                )
            elif path.suffix in (".pb", ".pbtxt") and path.stem != "init_net":
                init = path.with_name("init_net.pb")
                case = cases.caffe2_case(
                    path.read_bytes(), init.read_bytes() if init.exists() else None
                )
                cases.add_examples(case, _arrays_beside(path))
                yield "caffe2", case.SerializeToString()


def own_seeds() -> Iterator[Seed]:
    with tempfile.TemporaryDirectory() as folder:
        yield from tested_models(Path(folder))
    yield from (seed for _, seed in bare_operators())
    yield from itertools.chain(npz_files(), checkpoints(), types())


def file_name(content: bytes) -> str:
    """As libFuzzer would name it."""
    return hashlib.sha1(content).hexdigest()


def write(seeds: Iterable[Seed], folder: Path) -> None:
    """Each goes to FOLDER/TARGET."""
    for target in TARGETS:
        (folder / target).mkdir(parents=True, exist_ok=True)
    for target, content in seeds:
        if len(content) <= MAX_BYTES:
            (folder / target / file_name(content)).write_bytes(content)


if __name__ == "__main__":
    write(own_seeds(), Path(sys.argv[1]))
