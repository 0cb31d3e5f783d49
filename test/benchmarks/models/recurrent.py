"""LSTMs with random weights. Time is the first axis."""

from dataclasses import replace

import torch
from torch import nn

from benchmarks.models.model import Model, Trainee
from benchmarks.models.scan_lstm import write_as_scans


class Lstm(nn.LSTM):  # type: ignore[misc, unused-ignore]
    """Returns only the outputs of all steps, so that it fits into a Sequential."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:  # type: ignore[override, unused-ignore]
        outputs: torch.Tensor = super().forward(x)[0]
        return outputs


def lstm2() -> Model:
    net = Lstm(256, 256, num_layers=2)
    return Model(net, "random", lambda: {"x": torch.randn(100, 1, 256)}, ("y",))


def lstm2_scan() -> Model:
    model = lstm2()
    weights = {name: value.numpy() for name, value in model.net.state_dict().items()}
    return replace(model, write_onnx=lambda path: write_as_scans(weights, 100, 1, path))


def tagger() -> Trainee:
    words, tags = 5000, 20
    net = nn.Sequential(nn.Embedding(words, 256), Lstm(256, 256), nn.Linear(256, tags))
    x = torch.randint(words, (50, 32))
    return Trainee(net, x, x % tags)


def lstm_long() -> Trainee:
    # Every step has a label. A gradient from the last step alone would fade into subnormal numbers,
    # whose slowness would be all that is measured.
    net = nn.Sequential(Lstm(16, 128), nn.Linear(128, 8))
    x = torch.randn(10_000, 8, 16)
    return Trainee(net, x, x[..., :8].argmax(dim=-1), run_time_sizes={0: "T"})
