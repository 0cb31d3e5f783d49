"""Checks the gradients of operators and nets against central differences."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from doppio._nets.blobs import Blob, GradientSlice, name_of
from doppio._nets.net import Net
from doppio._workspace.inference import copy_of_current
from doppio._workspace.tables import Workspace
from doppio._workspace.values import Array
from doppio.proto.caffe2_pb2 import DeviceOption, NetDef, OperatorDef

__all__ = ["GradientChecker", "NetGradientChecker"]


class _Experiment:
    """A copy of a net with its gradient, which runs on the same blobs and random numbers."""

    def __init__(
        self, net: NetDef, ys: Mapping[Any, Blob | None], inputs: Mapping[Any, Any] | None
    ) -> None:
        self._net = Net(net)
        self._gradients = self._net.AddGradientOperators(ys)
        option = self._net.Proto().device_option
        # Assigning marks the field as present, even at its default of 0. A net without a seed would
        # draw other numbers on each run.
        option.random_seed = option.random_seed
        self._start = copy_of_current()
        for name, value in (inputs or {}).items():
            self._start.feed_blob(name, value)

    def run(self, changes: Mapping[str, Array] | None = None) -> Workspace:
        workspace = Workspace()
        workspace._values.update(self._start._values, **changes or {})
        workspace.run(self._net)
        return workspace

    def _input(self, blob: Blob) -> Array:
        x = self._start.fetch_blob(blob)
        if not isinstance(x, np.ndarray) or x.dtype.kind != "f":
            raise ValueError(f"'{blob!s}' has no gradient to check: it is not a tensor of floats")
        return x

    def gradient(self, blob: Blob, after: Workspace) -> Array:
        """Dense, and zero if none reaches the blob."""
        gradient = self._gradients.get(name_of(blob))
        if gradient is not None and not isinstance(gradient, GradientSlice):
            return np.asarray(after.fetch_blob(gradient))
        dense = np.zeros_like(self._input(blob))
        if gradient is not None:
            np.add.at(dense, after.fetch_blob(gradient.indices), after.fetch_blob(gradient.values))
        return dense

    def estimate(self, blob: Blob, loss: Callable[[Workspace], float], step: float) -> Array:
        x = self._input(blob)
        slopes = np.zeros_like(x)
        for index in np.ndindex(x.shape):
            above, below = x.copy(), x.copy()
            above[index] += step
            below[index] -= step
            # Rounding makes the step that is taken differ from the one that was asked for.
            width = float(above[index]) - float(below[index])
            if width == 0:
                raise ValueError(f"a step of {step} is lost in rounding the value {x[index]}")
            losses = [loss(self.run({name_of(blob): each})) for each in (above, below)]
            slopes[index] = (losses[0] - losses[1]) / width
        return slopes


class GradientChecker:
    """Checks one operator. `threshold` is both the absolute and the relative tolerance."""

    def __init__(
        self,
        stepsize: float,
        threshold: float,
        device_option: DeviceOption | None = None,
        workspace_name: str = "gradient_check",
        input_device_options: object = None,
    ) -> None:
        self._stepsize, self._threshold, self._device_option = stepsize, threshold, device_option

    def CheckSimple(
        self,
        op: OperatorDef,
        inputs: Sequence[Any],
        input_to_check: int,
        outputs_with_grads: Sequence[int],
        *,
        input_device_options: object = None,
    ) -> tuple[bool, Array, Array]:
        """Gives whether they agree, the gradient, and its estimate.

        The loss is half the sum of the squares of the outputs at `outputs_with_grads`.
        """
        if len(inputs) != len(op.input):
            raise ValueError(f"{op.type} has {len(op.input)} inputs, but got {len(inputs)} values")
        ys = [op.output[position] for position in outputs_with_grads]
        net = NetDef(name="gradient_check", op=[op], device_option=self._device_option)
        experiment = _Experiment(net, {y: y for y in ys}, dict(zip(op.input, inputs, strict=True)))

        def loss(after: Workspace) -> float:
            return sum(np.square(after.fetch_blob(y), dtype=np.float64).sum() / 2 for y in ys)

        x = op.input[input_to_check]
        estimate = experiment.estimate(x, loss, self._stepsize)
        gradient = experiment.gradient(x, experiment.run())
        agree = gradient.shape == estimate.shape and np.allclose(
            gradient, estimate, atol=self._threshold, rtol=self._threshold
        )
        return agree, gradient, estimate


class NetGradientChecker:
    """Checks whole nets, on a copy of the current workspace. A failure is an AssertionError."""

    @staticmethod
    def Check(
        net: Net,
        outputs_with_grad: Sequence[Blob],
        input_values: Mapping[Any, Any],
        input_to_check: Blob,
        step_size: float = 0.0001,
        threshold: float = 0.05,
        print_net: bool = True,
    ) -> tuple[float, float]:
        """Checks the gradient of the outputs' sum, and gives the mean and the largest error."""
        experiment = _Experiment(net.Proto(), dict.fromkeys(outputs_with_grad), input_values)

        def loss(after: Workspace) -> float:
            return sum(after.fetch_blob(y).sum(dtype=np.float64) for y in outputs_with_grad)

        estimate = experiment.estimate(input_to_check, loss, step_size)
        gradient = experiment.gradient(input_to_check, experiment.run())
        message = f"the gradient of '{input_to_check!s}' in the net '{net}' is not its estimate"
        np.testing.assert_allclose(gradient, estimate, threshold, threshold, err_msg=message)
        errors = np.abs(gradient - estimate)
        return (float(errors.mean()), float(errors.max())) if errors.size else (0.0, 0.0)

    @staticmethod
    def CompareNets(
        nets: Sequence[Net],
        outputs: Sequence[Sequence[Blob]],
        outputs_with_grad_ids: Sequence[int],
        inputs_with_grads: Sequence[Blob],
        input_values: Mapping[Any, Any] | None = None,
        threshold: float = 1e-7,
        print_net_images: bool = False,
    ) -> None:
        """Checks that all nets give the first one's outputs and gradients."""
        labels = [*map(name_of, outputs[0]), *(f"the gradient of {x!s}" for x in inputs_with_grads)]
        expected = None
        for net, blobs in zip(nets, outputs, strict=True):
            ys = dict.fromkeys(blobs[position] for position in outputs_with_grad_ids)
            experiment = _Experiment(net.Proto(), ys, input_values)
            after = experiment.run()
            values = [after.fetch_blob(blob) for blob in blobs]
            values += [experiment.gradient(x, after) for x in inputs_with_grads]
            expected = expected or values
            for label, value, first in zip(labels, values, expected, strict=True):
                message = f"the nets '{net}' and '{nets[0]}' differ in {label}"
                np.testing.assert_allclose(value, first, threshold, threshold, err_msg=message)
