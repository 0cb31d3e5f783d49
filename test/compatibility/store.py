"""Makes stored/VERSION: what users may store with this version, and what it must then compute.

Run it once for each release, and never change or remove what it has made:

    PYTHONPATH=tools/python .venv/bin/python test/compatibility/store.py
"""

import gzip
import json
import os
from pathlib import Path

import numpy as np

import doppio
from doppio import autograd as ag
from doppio import brew, model_helper, optimizer, workspace
from tiny_net import ADAM, FLAGS, MODEL, batch

STORED = Path(__file__).with_name("stored")
STEPS_BEFORE, STEPS_AFTER = 3, 2


def train(model, first, count):
    return [model.run(batch(step))["loss"].item() for step in range(first, first + count)]


def state_of(model):
    return {name: array.tolist() for name, array in model.state.items()}


def store_library_and_checkpoint(folder):
    model = doppio.compile(MODEL, name="stored", cpu="x86-64", flags=[*FLAGS, *ADAM])
    model.save(folder / "library.so")
    # Packed, so that no formatter takes it for a source.
    header = folder / "library.h"
    header.with_suffix(".h.gz").write_bytes(gzip.compress(header.read_bytes(), mtime=0))
    header.unlink()

    train(model, 0, STEPS_BEFORE)
    model.save_checkpoint(folder / "checkpoint.safetensors")
    saved = state_of(model)
    losses = train(model, STEPS_BEFORE, STEPS_AFTER)
    return {"saved": saved, "losses": losses, "resumed": state_of(model)}


def run_nets(init, net):
    """The losses of three steps."""
    with workspace.WorkspaceGuard("stored nets"):
        workspace.ResetWorkspace()
        workspace.RunNetOnce(init)
        workspace.blobs.update(batch(0))
        workspace.CreateNet(net)
        return [workspace.RunNet(net) and workspace.FetchBlob("loss").item() for _ in range(3)]


def store_nets(folder):
    """They hold doppio's own additions to the format: Gradient, and a `gradient_net` for Clip."""
    model = model_helper.ModelHelper("stored")
    values = ("GivenTensorFill", {"values": [0.5, -1.0, 2.0, 0.25, -0.5, 1.0]})
    y = brew.fc(model, "x", "fc", 2, 3, weight_init=values).Clip([], "y", min=-0.75, max=0.75)
    model.AddGradientOperators([y.SquaredL2Distance("targets").AveragedLoss([], "loss")])
    optimizer.build_sgd(model, 0.1, momentum=0.5)
    (folder / "init.pbtxt").write_text(str(model.InitProto()))
    (folder / "net.pbtxt").write_text(str(model.Proto()))
    return run_nets(model.InitProto(), model.Proto())


class EveryLayer(ag.Layer):
    """One of each layer that has tensors."""

    def __init__(self):
        self.table = ag.Embedding(4, 2)
        self.image = ag.Sequential(ag.Conv2d(1, (1, 2), bias=False), ag.BatchNorm2d())
        self.lstm, self.gru = ag.LSTM(2, bidirectional=True), ag.GRU(3)
        self.head = ag.Sequential(ag.LayerNorm(), ag.Linear(2))

    def forward(self, tokens):
        x = self.image(self.table(tokens).reshape(3, 1, 2, 2)).reshape(3, 2, 1)
        return self.head(self.gru(self.lstm(x)[0])[1])


def step_of(model, adam):
    with ag.train_mode():
        loss = ag.softmax_cross_entropy(model(np.int32([[0, 1], [2, 3], [1, 2]])), np.int32([0, 1]))
        adam(loss)
        return loss.item()


def store_autograd_states(folder):
    ag.set_random_seed(0)
    model, adam = EveryLayer(), ag.Adam(0.05)
    step_of(model, adam)
    np.savez(folder / "layers.npz", **{k: v.numpy() for k, v in model.get_states().items()})
    np.savez(folder / "adam.npz", **adam.get_states(model.get_params()))
    return [step_of(model, adam) for _ in range(STEPS_AFTER)]


def main():
    os.environ["DOPPIO_CACHE_MB"] = "0"
    folder = STORED / doppio.__version__
    folder.mkdir(parents=True)
    expected = store_library_and_checkpoint(folder)
    expected |= {"nets": store_nets(folder), "autograd": store_autograd_states(folder)}
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
