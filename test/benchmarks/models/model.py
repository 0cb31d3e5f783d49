"""What a module of this package returns for each of its nets."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch


@dataclass(frozen=True)
class Model:
    """A net for inference."""

    net: torch.nn.Module
    weights: str
    """Where the weights came from, for the report."""
    draw_inputs: Callable[[], dict[str, torch.Tensor]]
    """Gives new random inputs on each call, in the order of the net's arguments."""
    results: tuple[str, ...]
    write_onnx: Callable[[Path], None] | None = None
    """Takes the place of PyTorch's exporter."""


@dataclass(frozen=True)
class Trainee:
    """A net from one input to logits, whose last axis has the classes, and a batch to train on."""

    net: torch.nn.Module
    x: torch.Tensor
    labels: torch.Tensor
    run_time_sizes: dict[int, str] = field(default_factory=dict)
    """Names for the axes of `x` whose sizes the export leaves open."""
