"""The bundle's nets, and the program `nets NAME FOLDER`, which exports one.

Each weight tensor repeats one short table of normal numbers, from an offset that its name decides.
So a library compresses to almost nothing, however the compiler has reordered the weights, and
PyTorch can make the same ones on the other machine.
"""

import sys
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from torch import nn

from benchmarks.export import export_model
from benchmarks.export_cache import Export
from benchmarks.models import classifiers, recurrent, vision
from benchmarks.models.model import Model, Trainee
from gpu_bundle.layout import TINY

# A prime, so that a matrix's rows differ. Unlike Generator's, RandomState's numbers never change.
TABLE = np.random.RandomState(0).standard_normal(4099).astype(np.float32)
WEIGHTS = "a repeated table"


def pattern(name: str, like: torch.Tensor) -> torch.Tensor:
    values = np.resize(np.roll(TABLE, zlib.crc32(name.encode()) % len(TABLE)), like.numel())
    return torch.from_numpy(values).view_as(like)


def fill_weights(net: nn.Module) -> None:
    """Batch norms keep a scale of 1: folding another would give each filter its own numbers."""
    for name, weight in net.named_parameters():
        owner = net.get_submodule(name.rpartition(".")[0])
        values = pattern(name, weight)
        if weight.ndim > 1:
            weight.data = values / weight[0].numel() ** 0.5
        elif "bias" in name:
            weight.data = values / 100
        elif isinstance(owner, nn.BatchNorm2d):
            weight.data = torch.ones_like(weight)
        else:
            weight.data = 1 + values / 10


class Encoder(nn.Module):  # type: ignore[misc, unused-ignore]
    """BERT on one text without padding."""

    def __init__(self, **sizes: int) -> None:
        import transformers  # Takes seconds, which the other nets can save.

        super().__init__()
        self.bert = transformers.AutoModel.from_config(transformers.BertConfig.from_dict(sizes))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        states: torch.Tensor = self.bert(tokens).last_hidden_state
        return states


def bert(length: int, **sizes: int) -> Model:
    net = Encoder(**sizes)
    words = net.bert.config.vocab_size
    return Model(net, WEIGHTS, lambda: {"tokens": torch.randint(words, (1, length))}, ("states",))


def tiny_tagger() -> Trainee:
    net = nn.Sequential(nn.Embedding(20, 8), recurrent.Lstm(8, 8), nn.Linear(8, 4))
    x = torch.randint(20, (5, 3))
    return Trainee(net, x, x % 4)


def tiny_resnet() -> Model:
    net = nn.Sequential(
        *(nn.Conv2d(3, 8, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(8 * 3 * 3, 10)),
    )
    return Model(net, WEIGHTS, lambda: {"image": torch.randn(1, 3, 8, 8)}, ("logits",))


RECIPES: dict[str, Callable[[], Model | Trainee]] = {
    "mlp": classifiers.mlp,
    "tagger": recurrent.tagger,
    "resnet50": lambda: vision.classifier(timm.create_model("resnet50"), WEIGHTS),
    "bert": lambda: bert(128),
    TINY + "mlp": lambda: classifiers.on_noise(
        nn.Sequential(nn.Linear(12, 16), nn.ReLU(), nn.Linear(16, 4)), (8, 12), classes=4
    ),
    TINY + "tagger": tiny_tagger,
    TINY + "resnet50": tiny_resnet,
    TINY + "bert": lambda: bert(
        6,
        vocab_size=50,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
    ),
}


def make(name: str) -> Model | Trainee:
    torch.manual_seed(0)
    model = RECIPES[name]()
    fill_weights(model.net)
    return model


def main() -> None:
    name, folder = sys.argv[1:]
    export_model(make(name), Export(Path(folder)))


if __name__ == "__main__":
    main()
