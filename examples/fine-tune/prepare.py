"""Exports a pretrained ResNet-18 with a new last layer, and writes a small data set for it."""

import argparse
import gzip
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray

DATA = Path("/usr/share/datasets/fashion-mnist")
SIDE = 96


def export(net: torch.nn.Module, path: Path, exporter: str) -> None:
    """Apart from names and a batch of any size, these are the exporter's defaults."""
    options: dict[str, Any]
    if exporter == "dynamo":
        options = {"dynamic_shapes": [{0: "batch"}], "verbose": False}
    else:
        options = {"dynamic_axes": {"images": {0: "batch"}}, "dynamo": False}
    images = torch.zeros(2, 3, SIDE, SIDE)
    torch.onnx.export(
        net, (images,), path, input_names=["images"], output_names=["scores"], **options
    )


def read_bytes(name: str, header_bytes: int) -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), "u1", offset=header_bytes)


def write_set(settings: dict[str, Any], name: str, count: int, path: Path) -> None:
    """Enlarges the images, and gives them the three channels and the scale that the net expects."""
    pixels = read_bytes(f"{name}-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)[:count]
    labels = read_bytes(f"{name}-labels-idx1-ubyte.gz", 8)[:count]
    images = torch.nn.functional.interpolate(torch.tensor(pixels) / 255, SIDE, mode="bilinear")
    mean, std = (torch.tensor(settings[key]).view(3, 1, 1) for key in ["mean", "std"])
    np.savez(path, images=((images - mean) / std).numpy(), labels=labels.astype("i8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--exporter", choices=["dynamo", "torchscript"], default="dynamo")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    net = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=10).eval()
    export(net, arguments.folder / "resnet18.onnx", arguments.exporter)
    settings = vars(net)["pretrained_cfg"]
    write_set(settings, "train", 640, arguments.folder / "train.npz")
    write_set(settings, "t10k", 500, arguments.folder / "test.npz")


if __name__ == "__main__":
    main()
