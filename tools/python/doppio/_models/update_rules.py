"""The optimizers' update rules, as operators. Each has a dense form and most a sparse one."""

from collections.abc import Sequence
from typing import Any

from doppio import core
from doppio._models.blobs import constant, resolve
from doppio._models.layers.plain import decay_gradient
from doppio._models.optimizer_base import Optimizer
from doppio.modeling.parameter_info import ParameterInfo

_LARGEST_FLOAT = 3.4028234663852886e38

# Caffe2's options that change the update, and would otherwise pass for a schedule's arguments.
_UNSUPPORTED = (
    "ema_options",
    "enableRAdam",
    "output_effective_lr",
    "output_effective_lr_and_update",
    "pruning_options",
    "swa_options",
    "use_lr_adaption",
    "use_smart_decay",
    "weight_scale",
)


def _scalar(init: core.Net, name: str, value: float) -> core.BlobReference:
    blob = resolve(name)
    if not init.BlobIsDefined(blob):
        init.ConstantFill([], blob, shape=[1], value=float(value))
    return blob


def _shape(init: core.Net, info: ParameterInfo, purpose: str) -> Sequence[int]:
    if info.shape is not None:
        return info.shape
    for op in init.Proto().op:
        for arg in op.arg:
            if info.name in op.output and arg.name == "shape":
                return list(arg.ints)
    raise ValueError(f"{purpose} needs the shape of '{info}'; make it with create_param")


class _Rule(Optimizer):
    """An optimizer with a schedule. Further arguments go to the operator LearningRate."""

    def __init__(
        self,
        rate: float,
        policy: str,
        schedule: dict[str, Any],
        aggregator: str | None = None,
        lars: float | None = None,
    ) -> None:
        super().__init__()
        if rate < 0:
            raise ValueError(f"the learning rate must not be negative, but is {rate}")
        if lars is not None and lars < 0:
            raise ValueError(f"lars must not be negative, but is {lars}")
        for option in _UNSUPPORTED:
            if schedule.pop(option, None):
                raise NotImplementedError(f"{type(self).__name__} does not support {option}")
        if schedule.pop("counter_halflife", -1) > 0:
            raise NotImplementedError(f"{type(self).__name__} does not support counter_halflife")
        self._rate = rate
        self._schedule = {"policy": policy, **schedule}
        self._aggregator = aggregator
        self._lars = lars

    def scale_learning_rate(self, scale: float) -> None:
        """Scales the rate of the nets that are built from now on."""
        self._rate *= scale

    def _run(self, net: core.Net, param_init_net: core.Net, param_info: ParameterInfo) -> None:
        if self._rate > 0:
            self._update(net, param_init_net, param_info)

    def _update(self, net: core.Net, init: core.Net, info: ParameterInfo) -> None:
        raise NotImplementedError

    def _signed_rate(
        self, net: core.Net, init: core.Net, info: ParameterInfo, sign: int
    ) -> tuple[core.BlobReference, core.BlobReference]:
        """Some operators add their step and some subtract it, so the rate carries the sign."""
        rate, count = self.build_lr(net, init, sign * self._rate, **self._schedule)
        if self._lars is not None and not isinstance(info.grad, core.GradientSlice):
            settings = [
                _scalar(init, self.make_unique_blob_name(name), value)
                for name, value in (("lars_decay", 0), ("trust", 1), ("lr_max", _LARGEST_FLOAT))
            ]
            factor = net.Lars(
                [info.blob, info.grad, *settings],
                self.make_unique_blob_name(f"{info}_lars"),
                offset=float(self._lars),
                lr_min=0.0,
            )
            scaled = self.make_unique_blob_name("local_scaled_lr")
            rate = net.Mul([rate, factor], scaled, broadcast=1)
        return rate, count

    def _state(
        self, init: core.Net, info: ParameterInfo, suffix: str, shape: list[int] | None = None
    ) -> core.BlobReference:
        """Zeros, by default like the parameter."""
        blob = resolve(f"{info}_{suffix}")
        if shape is None:
            init.ConstantFill(info.blob, blob, value=0.0)
        else:
            init.ConstantFill([], blob, shape=shape, value=0.0)
        self._aux_params.local.append(blob)
        return blob

    def _gradient(self, net: core.Net, info: ParameterInfo) -> tuple[str, list[Any]]:
        """The prefix of the operator's type, and the gradient: one blob, or indices and rows."""
        grad = info.grad
        if not isinstance(grad, core.GradientSlice):
            return "", [grad]
        if self._aggregator:
            grad = net.DeduplicateGradientSlices(grad, self._aggregator)
        return "Sparse", [grad.indices, grad.values]


class SgdOptimizer(_Rule):
    """Gradient descent. With `momentum`, it is Nesterov's unless `nesterov` is false."""

    def __init__(
        self,
        base_learning_rate: float = 0.01,
        policy: str = "fixed",
        momentum: float = 0.0,
        nesterov: bool = True,
        sparse_dedup_aggregator: str | None = None,
        lars: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(base_learning_rate, policy, kwargs, sparse_dedup_aggregator, lars)
        self._momentum = float(momentum)
        self._nesterov = bool(nesterov)

    def _update(self, net: core.Net, init: core.Net, info: ParameterInfo) -> None:
        w = info.blob
        rate, _ = self._signed_rate(net, init, info, 1 if self._momentum else -1)
        sparse, gradient = self._gradient(net, info)
        if not self._momentum:
            add = net.ScatterWeightedSum if sparse else net.WeightedSum
            add([w, _scalar(init, "ONE_0_0", 1), *gradient, rate], w)
            return
        *indices, g = gradient
        m = self._state(init, info, "momentum")
        getattr(net, sparse + "MomentumSGDUpdate")(
            [g, m, rate, w, *indices], [g, m, w], momentum=self._momentum, nesterov=self._nesterov
        )


class AdagradOptimizer(_Rule):
    """With `rowWise`, a sparse parameter keeps one sum a row. Vectors take no weight decay."""

    def __init__(
        self,
        alpha: float = 0.01,
        epsilon: float = 1e-4,
        decay: float = 1,
        weight_decay: float = 0.0,
        policy: str = "fixed",
        sparse_dedup_aggregator: str | None = None,
        rowWise: bool = False,
        engine: str = "",
        lars: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(alpha, policy, kwargs, sparse_dedup_aggregator, lars)
        self._epsilon = float(epsilon)
        self._decay = float(decay)
        self._weight_decay = float(weight_decay)
        self._row_wise = rowWise

    def _update(self, net: core.Net, init: core.Net, info: ParameterInfo) -> None:
        rate, _ = self._signed_rate(net, init, info, -1)
        kind, gradient = self._gradient(net, info)
        arguments = {"epsilon": self._epsilon}
        if not kind:
            arguments["decay"] = self._decay
        elif self._decay != 1:
            raise ValueError(f"the gradient of '{info}' is sparse, so Adagrad's decay must be 1")
        if self._weight_decay and len(_shape(init, info, "weight_decay")) != 1:
            arguments["weight_decay"] = self._weight_decay
        if kind and self._row_wise:
            kind = "RowWiseSparse"
            h = self._state(init, info, "avg_squared_sum", [_shape(init, info, "rowWise")[0]])
        else:
            h = self._state(init, info, "squared_sum")
        getattr(net, kind + "Adagrad")([info.blob, h, *gradient, rate], [info.blob, h], **arguments)


class AdadeltaOptimizer(_Rule):
    def __init__(
        self,
        alpha: float = 0.01,
        epsilon: float = 1e-4,
        decay: float = 0.95,
        policy: str = "fixed",
        sparse_dedup_aggregator: str | None = None,
        engine: str = "",
        **kwargs: Any,
    ) -> None:
        super().__init__(alpha, policy, kwargs, sparse_dedup_aggregator)
        self._arguments = {"epsilon": float(epsilon), "decay": float(decay)}

    def _update(self, net: core.Net, init: core.Net, info: ParameterInfo) -> None:
        rate, _ = self._signed_rate(net, init, info, -1)
        kind, gradient = self._gradient(net, info)
        moments = [self._state(init, info, s) for s in ("squared_moment", "squared_moment_update")]
        kept = [info.blob, *moments]
        getattr(net, kind + "Adadelta")([*kept, *gradient, rate], kept, **self._arguments)


class AdamOptimizer(_Rule):
    def __init__(
        self,
        alpha: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        policy: str = "fixed",
        *,
        sparse_dedup_aggregator: str | None = None,
        rowWise: bool = False,
        engine: str = "",
        **kwargs: Any,
    ) -> None:
        super().__init__(alpha, policy, kwargs, sparse_dedup_aggregator)
        if rowWise:
            raise NotImplementedError("AdamOptimizer does not support rowWise")
        self._arguments = {"beta1": float(beta1), "beta2": float(beta2), "epsilon": float(epsilon)}

    def _update(self, net: core.Net, init: core.Net, info: ParameterInfo) -> None:
        rate, count = self._signed_rate(net, init, info, -1)
        if count not in self._aux_params.shared:
            self._aux_params.shared.append(count)
        kind, gradient = self._gradient(net, info)
        kept = [info.blob, *(self._state(init, info, s) for s in ("first_moment", "second_moment"))]
        getattr(net, kind + "Adam")([*kept, *gradient, rate, count], kept, **self._arguments)


class RmsPropOptimizer(_Rule):
    def __init__(
        self,
        alpha: float = 0.01,
        decay: float = 0.9,
        momentum: float = 0.0,
        epsilon: float = 1e-5,
        policy: str = "fixed",
        engine: str = "",
        **kwargs: Any,
    ) -> None:
        super().__init__(alpha, policy, kwargs)
        self._arguments = {
            "decay": float(decay),
            "momentum": float(momentum),
            "epsilon": float(epsilon),
        }

    def _update(self, net: core.Net, init: core.Net, info: ParameterInfo) -> None:
        if isinstance(info.grad, core.GradientSlice):
            raise ValueError(f"the gradient of '{info}' is sparse, which RmsProp cannot take")
        rate, _ = self._signed_rate(net, init, info, 1)
        squares, m = self._state(init, info, "mean_squares"), self._state(init, info, "momentum")
        step, one = resolve(f"{info}_grad_o"), _scalar(init, "ONE_0_0", 1)
        net.RmsProp([info.grad, squares, m, one], [step, squares, m], **self._arguments)
        net.MomentumSGDUpdate([step, m, rate, info.blob], [step, m, info.blob])


class WeightDecayBuilder(Optimizer):
    """Adds a multiple of a parameter to its gradient."""

    def __init__(self, weight_decay: float) -> None:
        super().__init__()
        self._weight_decay = weight_decay

    def _run(self, net: core.Net, param_init_net: core.Net, param_info: ParameterInfo) -> None:
        one = _scalar(param_init_net, "ONE_0_0", 1)
        factor = constant(param_init_net, "wd_0_0", self._weight_decay, [1])
        decay_gradient(net, param_info.blob, param_info.grad, one, factor)
