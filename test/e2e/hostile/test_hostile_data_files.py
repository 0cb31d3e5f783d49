"""ONNX's external data, which may come only from regular files in the model's folder."""

import os

import numpy as np
import pytest
from onnx import TensorProto

from hostile import TOO_MANY_CONSTANTS, Case, each_of
from hostile_onnx import model

OUTSIDE = "must be named by a path inside the model's folder"
LINK = "is a link that leads out of the model's folder"
DATA = np.array([1, 2], np.float32).tobytes()


def reading(location, count=1, size=2, **more):
    """The sum of `count` weights, which all lie in the same place."""
    made = model(f"y = Sum ({', '.join(f'w{i}' for i in range(count))})", inputs="")
    for i in range(count):
        tensor = made.graph.initializer.add(
            name=f"w{i}", dims=[size], data_type=1, data_location=TensorProto.EXTERNAL
        )
        for key, value in {"location": location, **more}.items():
            tensor.external_data.add(key=key, value=str(value))
    return made.SerializeToString()


def lay_out(root):
    """Returns the model's folder. The name of its neighbour starts with its own."""
    folder = root / "model"
    for each in [folder, folder / "inner", root / "model2"]:
        each.mkdir()
    for file in [root / "outside", root / "model2/data", folder / "data"]:
        file.write_bytes(DATA)
    (folder / "large").write_bytes(bytes(2**20))
    links = {
        "link": "../outside",
        "absolute": root / "outside",
        "link_to_link": "link",
        "up": "..",
        "neighbour": "../model2/data",
        "circle": "circle",
        "link_to_pipe": "pipe",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    return folder


def case_in(root, cause, location, more):
    path = lay_out(root) / "model.onnx"
    path.write_bytes(reading(location.format(root=root), **more))
    return Case(lambda: path, cause)


CASES = {
    "an absolute path": (OUTSIDE, "{root}/outside", {}),
    "an absolute path inside": (OUTSIDE, "{root}/model/data", {}),
    "the parent": (OUTSIDE, "../outside", {}),
    "down and then up": (OUTSIDE, "inner/../../outside", {}),
    "a zero byte": ("holds a zero byte", "data\0", {}),
    "no name": (OUTSIDE, "", {}),
    "a link": (LINK, "link", {}),
    "an absolute link": (LINK, "absolute", {}),
    "a link to a link": (LINK, "link_to_link", {}),
    "a link to the parent": (LINK, "up/outside", {}),
    "a link to a like name": (LINK, "neighbour", {}),
    "a link to itself": ("cannot be opened", "circle", {}),
    "no file": ("cannot be opened", "absent", {}),
    "a pipe": ("not a regular file", "pipe", {}),
    "a link to a pipe": ("not a regular file", "link_to_pipe", {}),
    "a folder": ("not a regular file", "inner", {}),
    "an offset past the end": ("which has only 8", "data", {"offset": 9}),
    "an offset that wraps": ("which has only 8", "data", {"offset": 2**64 - 4}),
    "a negative offset": ("not a number of bytes", "data", {"offset": -4}),
    "a length past the end": ("which has only 8", "data", {"length": 2**63}),
    "a length that is too short": ("needs 8 bytes, but has 4", "data", {"length": 4}),
    "a shape past the end": ("which has only 8", "data", {"size": 2**33}),
    "the same bytes many times": (TOO_MANY_CONSTANTS, "large", {"count": 1000, "size": 2**18}),
}


@each_of(CASES)
def test_hostile_data(doppio, case):
    case_in(doppio.folder, *case).check(doppio)


@pytest.mark.parametrize("inside", ["", "onnx/"])
def test_a_download_cache(doppio, inside):
    """As Hugging Face lays it out: each file of a snapshot is a link into one folder of blobs."""
    blobs, snapshot = doppio.folder / "blobs", doppio.folder / "snapshots/4f2a" / inside
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    for name, blob, content in [("model.onnx", "9c01", reading("data")), ("data", "e7b3", DATA)]:
        (blobs / blob).write_bytes(content)
        (snapshot / name).symlink_to(os.path.relpath(blobs / blob, snapshot))
    assert list(doppio.compile(snapshot / "model.onnx").run({})["y"]) == [1, 2]

    (doppio.folder / "token").write_bytes(DATA)
    (blobs / "e7b3").unlink()
    (blobs / "e7b3").symlink_to("../token")
    assert LINK in doppio.refuses(snapshot / "model.onnx")
