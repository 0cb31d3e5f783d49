"""Image classifiers to train, from random weights."""

import timm
import torch
from torch import nn

from benchmarks.models.model import Trainee


def on_noise(net: nn.Module, shape: tuple[int, ...], classes: int) -> Trainee:
    return Trainee(net, torch.randn(shape), torch.randint(classes, shape[:1]))


def mlp() -> Trainee:
    net = nn.Sequential(
        nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 10)
    )
    return on_noise(net, (64, 784), classes=10)


def convnet() -> Trainee:
    net = nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(64 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    return on_noise(net, (64, 1, 28, 28), classes=10)


def resnet18_train() -> Trainee:
    # A block whose last scale starts at zero gives its convolutions no gradient to check.
    net = timm.create_model("resnet18", num_classes=200, zero_init_last=False)
    return on_noise(net, (32, 3, 64, 64), classes=200)
