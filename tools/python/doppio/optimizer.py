"""Adds parameter updates to a model, after its `AddGradientOperators`.

Each builder takes the arguments of its optimizer's class, and those of a learning-rate policy,
as in `build_sgd(model, 0.1, policy="step", stepsize=100, gamma=0.9)`. `max_gradient_norm` scales
the rate down where the norm of all gradients together exceeds it. `allow_lr_injection` scales it
by the value that `set_lr_injection` gives.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from doppio import core, workspace
from doppio._models import blobs as _blobs
from doppio._models import optimizer_base as _base
from doppio._models.blobs import Blob
from doppio._models.optimizer_base import Optimizer
from doppio._models.update_rules import (
    AdadeltaOptimizer,
    AdagradOptimizer,
    AdamOptimizer,
    RmsPropOptimizer,
    SgdOptimizer,
    WeightDecayBuilder,
)
from doppio.model_helper import ModelHelper
from doppio.modeling.parameter_info import ParameterInfo

__all__ = [
    "AdadeltaOptimizer",
    "AdagradOptimizer",
    "AdamOptimizer",
    "Optimizer",
    "RmsPropOptimizer",
    "SgdOptimizer",
    "add_weight_decay",
    "build_adadelta",
    "build_adagrad",
    "build_adam",
    "build_rms_prop",
    "build_sgd",
    "get_lr_injection",
    "reset_optimizer_instance_count",
    "set_lr_injection",
]

_INJECTION = "lr_injection"
_Kind = TypeVar("_Kind", bound=Optimizer)


def _clipping_ratio(model: ModelHelper, infos: list[ParameterInfo], limit: float) -> Any:
    """limit / max(limit, the norm of all gradients)."""
    if limit <= 0:
        raise ValueError(f"max_gradient_norm must be positive, but is {limit}")
    net = model.net
    with core.NameScope("norm_clipped_grad_update"):
        squares = [
            net.SumSqrElements(
                info.grad.values if isinstance(info.grad, core.GradientSlice) else info.grad,
                f"grad_{number}_squared_sum",
            )
            for number, info in enumerate(infos)
        ]
        total = net.Sum(squares, "grad_squared_full_sum")
        norm = net.Pow(total, net.NextScopedBlob("global_norm"), exponent=0.5)
        bound = _blobs.constant(model.param_init_net, "clip_norm", limit, [])
        return net.Div(
            [bound, net.Max([norm, bound], "max_norm")], net.NextScopedBlob("norm_ratio")
        )


def _build(
    model: ModelHelper,
    optimizer: _Kind,
    max_gradient_norm: float | None,
    allow_lr_injection: bool,
    parameters: Sequence[Blob] | None = None,
) -> _Kind:
    model.Validate()
    infos = model.GetOptimizationParamInfo(parameters)
    multiplier = None
    if max_gradient_norm is not None and infos:
        multiplier = _clipping_ratio(model, infos, max_gradient_norm)
    if allow_lr_injection:
        injection = core.BlobReference(_INJECTION)
        model.param_init_net.ConstantFill([], injection, shape=[1], value=1.0)
        if multiplier is None:
            multiplier = injection
        else:
            product = model.net.NextScopedBlob("lr_multiplier")
            multiplier = model.net.Mul([multiplier, injection], product, broadcast=1)
    optimizer.add_lr_multiplier(multiplier)
    for info in infos:
        (info.optimizer or optimizer)(model.net, model.param_init_net, info)
    return optimizer


def build_sgd(
    model: ModelHelper,
    base_learning_rate: float,
    max_gradient_norm: float | None = None,
    allow_lr_injection: bool = False,
    **kwargs: Any,
) -> SgdOptimizer:
    rule = SgdOptimizer(base_learning_rate, **kwargs)
    return _build(model, rule, max_gradient_norm, allow_lr_injection)


def build_adagrad(
    model: ModelHelper,
    base_learning_rate: float,
    parameters: Sequence[Blob] | None = None,
    max_gradient_norm: float | None = None,
    allow_lr_injection: bool = False,
    **kwargs: Any,
) -> AdagradOptimizer:
    rule = AdagradOptimizer(base_learning_rate, **kwargs)
    return _build(model, rule, max_gradient_norm, allow_lr_injection, parameters)


def build_adadelta(
    model: ModelHelper,
    base_learning_rate: float,
    parameters: Sequence[Blob] | None = None,
    max_gradient_norm: float | None = None,
    allow_lr_injection: bool = False,
    **kwargs: Any,
) -> AdadeltaOptimizer:
    rule = AdadeltaOptimizer(base_learning_rate, **kwargs)
    return _build(model, rule, max_gradient_norm, allow_lr_injection, parameters)


def build_adam(
    model: ModelHelper,
    base_learning_rate: float,
    max_gradient_norm: float | None = None,
    allow_lr_injection: bool = False,
    **kwargs: Any,
) -> AdamOptimizer:
    rule = AdamOptimizer(base_learning_rate, **kwargs)
    return _build(model, rule, max_gradient_norm, allow_lr_injection)


def build_rms_prop(
    model: ModelHelper,
    base_learning_rate: float,
    max_gradient_norm: float | None = None,
    allow_lr_injection: bool = False,
    **kwargs: Any,
) -> RmsPropOptimizer:
    rule = RmsPropOptimizer(base_learning_rate, **kwargs)
    return _build(model, rule, max_gradient_norm, allow_lr_injection)


def add_weight_decay(model: ModelHelper, weight_decay: float) -> None:
    """Adds `weight_decay` times each of `model.weights` to its gradient. Build the rest after."""
    builder = WeightDecayBuilder(weight_decay)
    weights = set(map(str, model.weights))
    for info in model.GetOptimizationParamInfo():
        if info.name in weights:
            builder(model.net, model.param_init_net, info)


def get_lr_injection() -> Any:
    return workspace.FetchBlob(core.BlobReference(_INJECTION))


def set_lr_injection(lr_injection_value: float) -> None:
    value = np.array([lr_injection_value], dtype=np.float32)
    workspace.FeedBlob(core.BlobReference(_INJECTION), value)


def reset_optimizer_instance_count() -> None:
    """Numbers optimizers and their constants from 0 again, as in `SgdOptimizer_0_lr_cpu`."""
    _base.instances.clear()
    _blobs.constants.clear()
