"""Layers with a weight for each feature, or for each pair of them."""

from typing import Any

from doppio._models.blobs import Blob
from doppio._models.parameters import XAVIER, ZEROS, Fill, constant, parameter
from doppio.model_helper import ModelHelper
from doppio.modeling.initializers import Initializer
from doppio.modeling.parameter_info import ParameterTags


def fc(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob | None,
    dim_in: int,
    dim_out: int,
    weight_init: Fill | None = None,
    bias_init: Fill | None = None,
    WeightInitializer: type[Initializer] | None = None,
    BiasInitializer: type[Initializer] | None = None,
    **kwargs: Any,
) -> Any:
    """A fully connected layer, with the parameters `_w` and `_b`."""
    blob_out = blob_out or model.net.NextName()
    weight, bias = ParameterTags.WEIGHT, ParameterTags.BIAS
    shape = [dim_out, dim_in]
    w = parameter(model, blob_out + "_w", shape, weight, XAVIER, weight_init, WeightInitializer)
    b = parameter(model, blob_out + "_b", [dim_out], bias, ZEROS, bias_init, BiasInitializer)
    return model.net.FC([blob_in, w, b], blob_out, **kwargs)


def elementwise_linear(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob | None,
    dim: int,
    weight_init: Fill | None = None,
    bias_init: Fill | None = None,
    **kwargs: Any,
) -> Any:
    """A scale `_w` and a shift `_b` for each feature."""
    blob_out = blob_out or model.net.NextName()
    w = parameter(model, blob_out + "_w", [dim], ParameterTags.WEIGHT, constant(1), weight_init)
    b = parameter(model, blob_out + "_b", [dim], ParameterTags.BIAS, ZEROS, bias_init)
    return model.net.ElementwiseLinear([blob_in, w, b], blob_out, **kwargs)


def prelu(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob,
    num_channels: int = 1,
    slope_init: Fill | None = None,
    **kwargs: Any,
) -> Any:
    """A leaky ReLU whose `_slope` is trained."""
    slope = parameter(model, blob_out + "_slope", [num_channels], None, constant(0.25), slope_init)
    return model.net.PRelu([blob_in, slope], blob_out, **kwargs)
