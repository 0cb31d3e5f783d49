"""What a module of this package returns for each of its nets."""

from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Model:
    net: torch.nn.Module
    weights: str
    """Where the weights came from, for the report."""
    draw_inputs: Callable[[], dict[str, torch.Tensor]]
    """Gives new random inputs on each call, in the order of the net's arguments."""
    results: tuple[str, ...]
