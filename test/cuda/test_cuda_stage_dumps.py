"""Each dumped stage of a training step for the GPU compiles on to the same results."""

import numpy as np

from named_nets import STAGES, normal, perceptron
from on_gpu import gpu_compiler  # noqa: F401


def test_every_stage_compiles_on(doppio):
    folder = doppio.folder / "stages"
    flags = ["--loss-fn=mse", "--optimizer=adam", "--lr=0.1", "--keep-weights"]
    inputs = {"x": normal(3, 12), "targets": normal(3, 5)}
    wanted = doppio.compile(perceptron(), *flags, "--dump-stages", folder).run(inputs, repeat=2)
    files = sorted(folder.iterdir())
    assert len(files) == len(STAGES)
    for file in files:
        np.testing.assert_equal(doppio.compile(file).run(inputs, repeat=2), wanted, file.name)
