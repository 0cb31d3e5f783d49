"""A training step in eager PyTorch: forward, cross-entropy, backward and the fused Adam."""

import torch
from torch.nn.functional import cross_entropy

from benchmarks.agreement import Arrays
from benchmarks.peers.command_line import Call, run_peer
from benchmarks.training import LEARNING_RATE


def load(model: str, inputs: Arrays, threads: int) -> Call:
    torch.set_num_threads(threads)
    net = torch.load(model, weights_only=False)
    optimizer = torch.optim.Adam(net.parameters(), lr=LEARNING_RATE, fused=True)
    x, labels = torch.from_numpy(inputs["x"]), torch.from_numpy(inputs["labels"]).flatten()

    def step() -> Arrays:
        optimizer.zero_grad()
        loss = cross_entropy(net(x).flatten(end_dim=-2), labels)
        torch.autograd.backward(loss)
        optimizer.step()
        return {"loss": loss.detach().numpy()}

    return step


if __name__ == "__main__":
    run_peer(load)
