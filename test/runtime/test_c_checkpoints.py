"""Checkpoints through the C interface: their format, and files that must be refused."""

import contextlib
import json
import os
import resource
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import safetensors.numpy

from c_interface import Array, Failure, Instance, Model, fails
from stand_ins import build_library, c_string

VERSION = "doppio_checkpoint_version"


def build(folder: Path, name: bytes = b"w") -> Model:
    return Model(build_library(folder / "s.so", "stateful.c", NAME=c_string(os.fsdecode(name))))


def filled(model: Model, seed: int) -> Instance:
    instance, generator = model.instance(), np.random.default_rng(seed)
    for name, array in instance.state().items():
        instance.write(name, np.array(generator.integers(100, size=array.shape), array.dtype))
    return instance


def bits(arrays: dict[Any, Array]) -> dict[bytes, object]:
    return {os.fsencode(name): (a.dtype, a.shape, a.tobytes()) for name, a in arrays.items()}


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> Model:
    return build(tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture
def saved(model: Model, tmp_path: Path) -> Path:
    path = tmp_path / "state.safetensors"
    filled(model, 1).save(path)
    return path


def split(path: Path) -> tuple[bytes, bytes]:
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    return content[8:end], content[end:]


def join(path: Path, header: bytes, data: bytes) -> None:
    path.write_bytes(len(header).to_bytes(8, "little") + header + data)


def assert_refused(model: Model, path: Path, message: str) -> None:
    instance = filled(model, 2)
    with fails(message):
        instance.load(path)
    assert bits(instance.state()) == bits(filled(model, 2).state())


def assert_loads(model: Model, path: Path) -> None:
    instance = model.instance()
    instance.load(path)
    assert bits(instance.state()) == bits(filled(model, 1).state())


# ---- The format ----------------------------------------------------------------------------------


def test_the_format_is_frozen(model: Model, saved: Path) -> None:
    header, data = split(saved)
    assert len(header) % 8 == 0
    assert json.loads(header) == {
        "__metadata__": {VERSION: "1"},
        "step": {"dtype": "I64", "shape": [], "data_offsets": [0, 8]},
        "w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [8, 32]},
        "empty": {"dtype": "F32", "shape": [0, 4], "data_offsets": [32, 32]},
        "half": {"dtype": "F16", "shape": [1], "data_offsets": [32, 34]},
        "flags": {"dtype": "BOOL", "shape": [3], "data_offsets": [34, 37]},
        "bytes": {"dtype": "U8", "shape": [3], "data_offsets": [37, 40]},
    }
    assert len(data) == 40
    assert_loads(model, saved)


def test_safetensors_reads_and_writes_it(model: Model, saved: Path) -> None:
    arrays = safetensors.numpy.load(saved.read_bytes())
    assert bits(arrays) == bits(filled(model, 1).state())
    for metadata in [None, {"note": 'a "b"\n'}]:
        saved.write_bytes(safetensors.numpy.save(arrays, metadata))
        assert_loads(model, saved)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        (b"", ""),
        (b'/a b:0,"c"\\\n\x01\x7f', '/a b:0,"c"\\\n\x01\x7f'),
        ("größe€😀".encode(), "größe€😀"),
        (b"long" * 5000, "long" * 5000),
        (b"\xff\xc3(\xc0\x80", "\uefff\uefc3(\uefc0\uef80"),
        (b"\xed\xa0\x80\xf4\x90\x80\x80", "\uefed\uefa0\uef80\ueff4\uef90\uef80\uef80"),
        ("\uefff".encode(), "\uefee\uefbf\uefbf"),
        (b"__metadata__", "\uef5f_metadata__"),
    ],
    ids=["empty", "ascii", "unicode", "long", "bytes", "no code points", "an escape", "reserved"],
)
def test_a_name_holds_any_bytes(tmp_path: Path, name: bytes, key: str) -> None:
    model, path = build(tmp_path, name), tmp_path / "state"
    filled(model, 1).save(path)
    assert key in safetensors.numpy.load(path.read_bytes())
    assert_loads(model, path)
    header, data = split(path)
    for ascii_only in [True, False]:
        text = json.dumps(json.loads(header), indent=1, sort_keys=True, ensure_ascii=ascii_only)
        join(path, text.encode(), data)
        assert_loads(model, path)


# ---- Refusals ------------------------------------------------------------------------------------


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda h: h.pop("half"), "BAD_CHECKPOINT: the checkpoint lacks the model's state 'half'"),
        (lambda h: h.update({"a\nb": h["w"]}), "has 'a?b', but the model has no such state"),
        (lambda h: h["w"].update(dtype="I32"), "'w' is I32[2,3] in the checkpoint, but F32[2,3]"),
        (lambda h: h["w"].update(shape=[3, 2]), "'w' is F32[3,2] in the checkpoint"),
        (lambda h: h["w"].update(shape=[2]), "'w' is F32[2] in the checkpoint"),
        (lambda h: h["step"].update(shape=[1]), "I64[1] in the checkpoint, but I64[] in the model"),
        (lambda h: h["w"].update(data_offsets=[32, 8]), "offsets do not match its shape"),
        (lambda h: h["w"].update(data_offsets=[0, 24]), "two tensors overlap"),
        (lambda h: h["w"].update(data_offsets=[2**63 - 25, 2**63 - 1]), "it is cut short"),
        (lambda h: h["w"].update(data_offsets=[2**64 + 8, 2**64 + 32]), "header is malformed"),
        (lambda h: h["w"].update(data_offsets=[-16, 8]), "header is malformed"),
        (lambda h: h["w"].update(data_offsets=[8, 0, 32]), "header is malformed"),
        (lambda h: h["w"].update(shape=[2.0, 3]), "header is malformed"),
        (lambda h: h["step"].pop("shape"), "header is malformed"),
        (lambda h: h.update(w=None), "header is malformed"),
        (lambda h: h.update({"w\0": h.pop("w")}), "header is malformed"),
        (lambda h: h.update({"\ud800": h.pop("w")}), "header is malformed"),
        (
            lambda h: h.update(w=[h.pop("__metadata__")], __metadata__={VERSION: "2"}),
            "UNSUPPORTED: the checkpoint has version 2, but the library reads only version 1",
        ),
    ],
)
def test_a_header_that_does_not_fit(
    model: Model, saved: Path, change: Callable[[Any], object], message: str
) -> None:
    text, data = split(saved)
    header = json.loads(text)
    change(header)
    join(saved, json.dumps(header).encode(), data)
    assert_refused(model, saved, message)


def test_a_damaged_file(model: Model, saved: Path) -> None:
    header, data = split(saved)
    for text, rest, message in [
        (header, data + b"x", "it has bytes of no tensor"),
        (header.replace(b'"half"', b'"step"'), data, "it has a name twice"),
        (header + b"\0x", data, "header is malformed"),
        (b'{"w":' + b"[" * 10**6, data, "header is malformed"),
        *((header[:end], data, "header is malformed") for end in range(1, len(header.rstrip()))),
    ]:
        join(saved, text, rest)
        assert_refused(model, saved, message)
    saved.write_bytes(b"PK\3\4 a zip archive")
    assert_refused(model, saved, "BAD_CHECKPOINT: this is not a safetensors file")


def test_every_part_of_a_file_is_refused(model: Model, saved: Path) -> None:
    whole = saved.read_bytes()
    for end in range(len(whole)):
        saved.write_bytes(whole[:end])
        assert_refused(model, saved, "not a safetensors file" if end < 8 else "it is cut short")


def test_a_changed_header_is_refused_or_means_the_same(model: Model, saved: Path) -> None:
    whole, outcomes = saved.read_bytes(), [filled(model, 1).state(), model.instance().state()]
    for at in range(8 + len(split(saved)[0])):
        for byte in b'\0"\\1}\xee':
            saved.write_bytes(whole[:at] + bytes([byte]) + whole[at + 1 :])
            instance = model.instance()
            with contextlib.suppress(Failure):
                instance.load(saved)
            assert bits(instance.state()) in map(bits, outcomes)


# ---- Files ---------------------------------------------------------------------------------------


def test_what_is_not_a_file(model: Model, tmp_path: Path) -> None:
    assert_refused(model, tmp_path / "missing", "NOT_FOUND: cannot open the file: No such file")
    with fails("IO_FAILED: cannot write the file: No such file"):
        model.instance().save(tmp_path / "missing/state")
    with fails("IO_FAILED: cannot write the file: File name too long"):
        model.instance().save(tmp_path / ("x" * 5000))
    os.mkfifo(tmp_path / "pipe")
    for path in [tmp_path, tmp_path / "pipe"]:
        assert_refused(model, path, "IO_FAILED: this is not a regular file")
        with fails("IO_FAILED: this is not a regular file"):
            model.instance().save(path)
    for function in ["save_checkpoint", "load_checkpoint"]:
        with fails("INVALID_ARGUMENT: path is null"):
            model.instance().call(function, None)


def test_a_failed_save_leaves_the_old_file(model: Model, saved: Path) -> None:
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with fails("IO_FAILED: cannot write the file: File too large"):
            model.instance().save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(saved.parent.iterdir()) == [saved]
    assert_loads(model, saved)


def test_links_may_lead_to_a_file_that_is_yet_to_come(model: Model, tmp_path: Path) -> None:
    (tmp_path / "runs").mkdir()
    (tmp_path / "link").symlink_to("runs/latest")
    (tmp_path / "runs/latest").symlink_to("real")
    filled(model, 1).save(tmp_path / "link")
    assert_loads(model, tmp_path / "runs/real")


def test_a_link_and_permissions_are_kept(model: Model, tmp_path: Path) -> None:
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    filled(model, 1).save(link)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert_loads(model, real)
