"""The layers of `brew` that have no parameters."""

from collections.abc import Callable, Sequence
from typing import Any

from doppio import core, scope
from doppio._models.blobs import Blob, constant
from doppio.model_helper import ModelHelper
from doppio.proto.caffe2_pb2 import TensorProto


def single(name: str, op_type: str) -> Callable[..., Any]:
    """The layer `name`, which is the operator `op_type` and nothing else."""

    def layer(
        model: ModelHelper,
        blob_in: Blob | Sequence[Blob],
        blob_out: Blob | None = None,
        **kwargs: Any,
    ) -> Any:
        return getattr(model.net, op_type)(blob_in, blob_out, **kwargs)

    layer.__name__ = layer.__qualname__ = name
    layer.__doc__ = f"Adds the operator {op_type}."
    return layer


def _with_second_output(blob_out: Blob, suffix: str) -> list[Blob]:
    return [blob_out, f"_{blob_out}_{suffix}"]


def dropout(model: ModelHelper, blob_in: Blob, blob_out: Blob, **kwargs: Any) -> Any:
    """Zeroes a share `ratio` of the elements, unless `is_test`."""
    if "is_test" not in kwargs:
        raise TypeError(f"the dropout '{blob_out}' needs the argument is_test")
    return model.net.Dropout(blob_in, _with_second_output(blob_out, "mask"), **kwargs)[0]


def lrn(model: ModelHelper, blob_in: Blob, blob_out: Blob, **kwargs: Any) -> Any:
    """Local response normalisation."""
    return model.net.LRN(blob_in, _with_second_output(blob_out, "scale"), **kwargs)[0]


def concat(model: ModelHelper, blobs_in: Sequence[Blob], blob_out: Blob, **kwargs: Any) -> Any:
    """Joins along `axis`, or else along the channels of `order`."""
    if "axis" in kwargs:
        kwargs.pop("order", None)
    return model.net.Concat(blobs_in, _with_second_output(blob_out, "concat_dims"), **kwargs)[0]


def iter(model: ModelHelper, blob_out: Blob, **kwargs: Any) -> Any:
    """A counter of the net's runs, which is 1 in the first."""
    model.param_init_net.ConstantFill([], blob_out, shape=[1], value=0, dtype=TensorProto.INT64)
    return model.net.Iter(blob_out, blob_out, **kwargs)


def add_weight_decay(model: ModelHelper, weight_decay: float) -> None:
    """Adds `weight_decay` times each weight in the current name scope to its gradient."""
    if weight_decay <= 0:
        return
    factor = constant(model.param_init_net, "wd", weight_decay, [1])
    one = model.param_init_net.ConstantFill([], "ONE", shape=[1], value=1.0)
    weights = [w for w in model.weights if str(w).startswith(scope.CurrentNameScope())]
    for weight, grad in model.get_param_to_grad(weights).items():
        decay_gradient(model.net, weight, grad, one, factor)


def decay_gradient(net: core.Net, weight: Blob, grad: Any, one: Blob, factor: Blob) -> None:
    if isinstance(grad, core.GradientSlice):
        raise ValueError(f"the gradient of '{weight}' is sparse, so it cannot take weight decay")
    net.WeightedSum([grad, one, weight, factor], grad)
