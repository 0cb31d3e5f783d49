"""Convolutions, whose parameters are `_w` and `_b`."""

from collections.abc import Callable
from typing import Any

from doppio._models.blobs import Blob
from doppio._models.parameters import XAVIER, ZEROS, Fill, Sizes, listed, parameter
from doppio.model_helper import ModelHelper
from doppio.modeling.initializers import Initializer
from doppio.modeling.parameter_info import ParameterTags


def _filter_shape(first: int, channels: int, window: list[int], order: str) -> list[int]:
    if order not in ("NCHW", "NHWC"):
        raise ValueError(f"the order is 'NCHW' or 'NHWC', not {order!r}")
    return [first, channels, *window] if order == "NCHW" else [first, *window, channels]


def _window_arguments(window: list[int]) -> dict[str, Any]:
    if len(window) != 2:
        return {"kernels": window}
    height, width = window
    return {"kernel": height} if height == width else {"kernel_h": height, "kernel_w": width}


def _plane(kernel: Sizes) -> list[int]:
    window = listed(kernel, 2)
    if len(window) != 2:
        raise ValueError(f"the kernel {window} does not have two sizes; see conv_nd")
    return window


def conv_nd(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob | None,
    dim_in: int,
    dim_out: int,
    kernel: Sizes,
    weight_init: Fill | None = None,
    bias_init: Fill | None = None,
    WeightInitializer: type[Initializer] | None = None,
    BiasInitializer: type[Initializer] | None = None,
    group: int = 1,
    transform_inputs: Callable[[ModelHelper, Blob, list[Blob]], object] | None = None,
    order: str = "NCHW",
    no_bias: bool = False,
    **kwargs: Any,
) -> Any:
    """A convolution with as many axes as `kernel` has sizes, and the parameters `_w` and `_b`."""
    blob_out = blob_out or model.net.NextName()
    if group < 1 or dim_in % group or dim_out % group:
        raise ValueError(
            f"'{blob_out}' cannot split {dim_in} and {dim_out} channels into {group} groups"
        )
    window = listed(kernel)
    shape = _filter_shape(dim_out, dim_in // group, window, order)
    weight, bias = ParameterTags.WEIGHT, ParameterTags.BIAS
    w = parameter(model, blob_out + "_w", shape, weight, XAVIER, weight_init, WeightInitializer)
    inputs: list[Blob] = [blob_in, w]
    if not no_bias:
        inputs.append(
            parameter(model, blob_out + "_b", [dim_out], bias, ZEROS, bias_init, BiasInitializer)
        )
    if transform_inputs:
        transform_inputs(model, blob_out, inputs)
    if group != 1:
        kwargs["group"] = group
    return model.net.Conv(inputs, blob_out, order=order, **_window_arguments(window), **kwargs)


def conv(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob | None,
    dim_in: int,
    dim_out: int,
    kernel: Sizes,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """A convolution over two axes. The further arguments are those of `conv_nd`."""
    return conv_nd(model, blob_in, blob_out, dim_in, dim_out, _plane(kernel), *args, **kwargs)


def group_conv(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob | None,
    dim_in: int,
    dim_out: int,
    kernel: Sizes,
    weight_init: Fill | None = None,
    bias_init: Fill | None = None,
    group: int = 1,
    **kwargs: Any,
) -> Any:
    """A convolution whose channels fall into `group` groups."""
    layer = (blob_in, blob_out, dim_in, dim_out, kernel, weight_init, bias_init)
    return conv(model, *layer, group=group, **kwargs)


def conv_transpose(
    model: ModelHelper,
    blob_in: Blob,
    blob_out: Blob | None,
    dim_in: int,
    dim_out: int,
    kernel: Sizes,
    weight_init: Fill | None = None,
    bias_init: Fill | None = None,
    *,
    order: str = "NCHW",
    **kwargs: Any,
) -> Any:
    """A transposed convolution, with the parameters `_w` and `_b`."""
    blob_out = blob_out or model.net.NextName()
    window = _plane(kernel)
    shape = _filter_shape(dim_in, dim_out, window, order)
    w = parameter(model, blob_out + "_w", shape, ParameterTags.WEIGHT, XAVIER, weight_init)
    b = parameter(model, blob_out + "_b", [dim_out], ParameterTags.BIAS, ZEROS, bias_init)
    return model.net.ConvTranspose(
        [blob_in, w, b], blob_out, order=order, **_window_arguments(window), **kwargs
    )
