"""Normalisations, each with a scale and a bias."""

from typing import Any

from doppio import core
from doppio._models.blobs import Blob
from doppio._models.parameters import ZEROS, Sizes, constant, listed, parameter
from doppio.model_helper import ModelHelper
from doppio.modeling.initializers import Initializer
from doppio.modeling.parameter_info import ParameterTags


def _scale_and_bias(
    model: ModelHelper,
    layer: Blob,
    channels: int,
    scale: float = 1,
    bias: float = 0,
    scale_kind: type[Initializer] | None = None,
    bias_kind: type[Initializer] | None = None,
) -> list[core.BlobReference]:
    shape = [channels]
    return [
        parameter(
            model, layer + "_s", shape, ParameterTags.WEIGHT, constant(scale), kind=scale_kind
        ),
        parameter(model, layer + "_b", shape, ParameterTags.BIAS, constant(bias), kind=bias_kind),
    ]


def spatial_bn(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob | None,
    dim_in: int,
    init_scale: float = 1.0,
    init_bias: float = 0.0,
    ScaleInitializer: type[Initializer] | None = None,
    BiasInitializer: type[Initializer] | None = None,
    RunningMeanInitializer: type[Initializer] | None = None,
    RunningVarianceInitializer: type[Initializer] | None = None,
    order: str = "NCHW",
    **kwargs: Any,
) -> Any:
    """Batch normalisation: `_s` and `_b` are trained, and `_rm` and `_riv` are statistics."""
    out = blob_out or model.net.NextName()
    trained = _scale_and_bias(
        model, out, dim_in, init_scale, init_bias, ScaleInitializer, BiasInitializer
    )
    tag = ParameterTags.COMPUTED_PARAM
    running = [
        parameter(model, out + "_rm", [dim_in], tag, ZEROS, kind=RunningMeanInitializer),
        parameter(model, out + "_riv", [dim_in], tag, constant(1), kind=RunningVarianceInitializer),
    ]
    inputs = [blob_in, *trained, *running]
    if kwargs.get("is_test"):
        return model.net.SpatialBN(inputs, out, order=order, **kwargs)
    outputs = [out, *running, out + "_sm", out + "_siv"]
    return model.net.SpatialBN(inputs, outputs, order=order, **kwargs)[0]


def spatial_gn(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob | None,
    dim_in: int,
    init_scale: float = 1.0,
    init_bias: float = 0.0,
    ScaleInitializer: type[Initializer] | None = None,
    BiasInitializer: type[Initializer] | None = None,
    **kwargs: Any,
) -> Any:
    """Group normalisation, with the parameters `_s` and `_b`. Give the operator's `group`."""
    out = blob_out or model.net.NextName()
    trained = _scale_and_bias(
        model, out, dim_in, init_scale, init_bias, ScaleInitializer, BiasInitializer
    )
    return model.net.GroupNorm([blob_in, *trained], [out, out + "_mean", out + "_std"], **kwargs)[0]


def instance_norm(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob | None,
    dim_in: int,
    order: str = "NCHW",
    **kwargs: Any,
) -> Any:
    """Instance normalisation, with the parameters `_s` and `_b`."""
    out = blob_out or model.net.NextName()
    inputs = [blob_in, *_scale_and_bias(model, out, dim_in)]
    if kwargs.get("is_test"):
        return model.net.InstanceNorm(inputs, out, order=order, **kwargs)
    outputs = [out, out + "_sm", out + "_siv"]
    return model.net.InstanceNorm(inputs, outputs, order=order, **kwargs)[0]


def layer_norm(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob,
    dim_in: Sizes,
    axis: int = 1,
    epsilon: float = 1e-4,
    initial_scale: float = 1.0,
    initial_bias: float = 0.0,
) -> Any:
    """Normalises the axes from `axis` on, whose sizes are `dim_in`, with `_scale` and `_bias`.

    Returns the result, the mean and the standard deviation.
    """
    out, shape = blob_out, listed(dim_in)
    scale = parameter(model, out + "_scale", shape, ParameterTags.WEIGHT, constant(initial_scale))
    bias = parameter(model, out + "_bias", shape, ParameterTags.BIAS, constant(initial_bias))
    return model.net.LayerNorm(
        [blob_in, scale, bias],
        [out, out + "_mean", out + "_std"],
        axis=axis,
        epsilon=float(epsilon),
        elementwise_affine=True,
    )
