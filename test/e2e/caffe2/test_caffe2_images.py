"""Convolution, pooling, resizing and normalization, in both orders."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from caffe2_nets import Case, Net, assert_matches, check_cases, declare, fill, floats, op

X = floats(2, 4, 6, 7)


def windows(x, size, stride=1, pads=(0, 0, 0, 0), value=0.0):
    """[N, C, OH, OW, KH, KW]. `pads` is top, left, bottom, right."""
    padded = np.pad(x, [(0, 0), (0, 0), pads[::2], pads[1::2]], constant_values=value)
    return sliding_window_view(padded, size, (2, 3))[:, :, ::stride, ::stride]


def conv(x, w, stride=1, pads=(0, 0, 0, 0)):
    return np.einsum("nchwij,fcij->nfhw", windows(x, w.shape[2:], stride, pads), w)


def standardize(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


@pytest.fixture(params=["NCHW", "NHWC"])
def check_images(doppio, request):
    """Checks cases that are written for NCHW, with their arrays of rank 4 in each order."""

    def arrange(value):
        if isinstance(value, tuple):
            return tuple(map(arrange, value))
        moves = request.param == "NHWC" and value.ndim == 4
        return np.ascontiguousarray(np.moveaxis(value, 1, -1) if moves else value)

    def in_order(case):
        arguments = case.arguments | {"order": request.param}
        return Case(case.kind, list(map(arrange, case.inputs)), arrange(case.expected), arguments)

    return lambda *cases: check_cases(doppio, *map(in_order, cases))


def test_convolution(check_images):
    w, bias, half, up = floats(5, 4, 3, 2), floats(5), floats(6, 2, 3, 3), floats(4, 3, 2, 2)
    sides = {"pad_t": 1, "pad_l": 0, "pad_b": 2, "pad_r": 1, "kernel_h": 3, "kernel_w": 2}
    grouped = np.concatenate([conv(X[:, :2], half[:3]), conv(X[:, 2:], half[3:])], 1)
    spread = np.einsum("nchw,cfij->nfhiwj", X, up).reshape(2, 3, 12, 14)
    check_images(
        Case("Conv", [X, w, bias], conv(X, w, 1, (1, 0, 2, 1)) + bias[:, None, None], sides),
        Case("Conv", [X, w], conv(X, w, 2, (0, 0, 1, 1)), {"stride": 2, "legacy_pad": 2}),
        Case("Conv", [X, half], grouped, {"kernel": 3, "group": 2}),
        Case("ConvTranspose", [X, up], spread[..., 1:, 1:], {"stride": 2, "pad": 1, "adj": 1}),
    )


def test_pooling(check_images):
    padded = {"kernel": 3, "stride": 2, "pad": 1}
    inside = windows(X, (3, 3), 2, (1, 1, 1, 1), np.nan)
    rounded_up = windows(X, (3, 3), 2, (0, 0, 1, 0), np.nan)
    caffe = {"kernel": 3, "stride": 2, "legacy_pad": 3}
    taps = (4, 5)
    check_images(
        Case("MaxPool", [X], np.nanmax(inside, taps), padded),
        Case("AveragePool", [X], np.nanmean(inside, taps), padded),
        Case("AveragePool", [X], np.nansum(inside, taps) / 9, padded | {"count_include_pad": 1}),
        Case("AveragePool", [X], np.nanmean(rounded_up, taps), caffe),
        Case("AveragePool", [X], X.mean((2, 3), keepdims=True), {"global_pooling": 1}),
        Case("LpPool", [X], np.sqrt(np.nansum(inside**2, taps)), padded),
    )


def test_normalization(check_images):
    scale, bias, mean, variance = floats(4), floats(4), floats(4), floats(4) ** 2
    batch = (0, 2, 3)

    def affine(x):
        return x * scale[:, None, None] + bias[:, None, None]

    frozen = (X - mean[:, None, None]) / np.sqrt(variance[:, None, None] + 1e-5)
    trained = (
        affine(standardize(X, batch)),
        0.9 * mean + 0.1 * X.mean(batch),
        0.9 * variance + 0.1 * X.var(batch, ddof=1),
    )
    groups = standardize(X.reshape(2, 2, -1), 2).reshape(X.shape)
    neighbours = sliding_window_view(np.pad(X**2, [(0, 0), (1, 1), (0, 0), (0, 0)]), 3, 1).sum(-1)
    check_images(
        Case("SpatialBN", [X, scale, bias, mean, variance], affine(frozen), {"is_test": 1}),
        Case("SpatialBN", [X, scale, bias, mean, variance], trained),
        Case("InstanceNorm", [X, scale, bias], (affine(standardize(X, (2, 3))), X.mean((2, 3)))),
        Case("GroupNorm", [X, scale, bias], affine(groups), {"group": 2}),
        Case("AffineChannel", [X, scale, bias], affine(X)),
        Case(
            "LRN", [X], X / (1 + neighbours / 10) ** 0.75, {"size": 3, "alpha": 0.3, "beta": 0.75}
        ),
    )


def test_resizing(check_images):
    resized = X[:, :, np.arange(9) * 2 // 3].repeat(2, 3)
    mirrored = np.pad(X, [(0, 0), (0, 0), (1, 0), (2, 3)], "reflect")
    check_images(
        Case("ResizeNearest", [X], resized, {"height_scale": 1.5, "width_scale": 2.0}),
        Case("PadImage", [X], mirrored, {"mode": "reflect", "pads": [1, 2, 0, 3]}),
        Case("ChannelShuffle", [X], X[:, [0, 2, 1, 3]], {"group": 2}),
    )


def test_patches_and_blocks(doppio):
    patches = windows(X, (2, 2), 2)
    columns = patches.transpose(0, 1, 4, 5, 2, 3).reshape(2, 16, 3, 3)
    local, even = floats(3, 3, 5, 4, 2, 2), X[..., :6]
    blocks = np.concatenate([even[:, :, i::2, j::2] for i in range(2) for j in range(2)])
    ramp = np.float32([[[[0, 3]]]])
    window = {"kernel": 2, "stride": 2}
    check_cases(
        doppio,
        Case("Im2Col", [X], columns, window),
        Case("Col2Im", [columns, X], X * (np.arange(7) < 6), window),
        Case("LC", [X, local], np.einsum("nchwij,hwfcij->nfhw", patches, local), window),
        Case("SpaceToBatch", [even], blocks),
        Case("BatchToSpace", [blocks], even),
        Case("UpsampleBilinear", [ramp], [[[[0.0, 1, 2, 3]]]], {"width_scale": 2.0}),
    )


def test_one_library_serves_every_image_size(doppio):
    w = floats(5, 4, 3, 3)
    net = Net(
        fill("w", w),
        op("Conv", "x w", "y", kernel=3, pad=1),
        op("MaxPool", "y", "y", kernel=2, stride=2, legacy_pad=3),
        op("ResizeNearest", "y", "y", height_scale=2.0, width_scale=1.5),
        op("Reshape", "y", "y old", shape=[0, -1]),
    )
    library = doppio.compile(net.text(), *declare("x:f32[n,4,h,w]"))
    for n, height, width in [(2, 6, 7), (1, 9, 4)]:
        x = floats(n, 4, height, width)
        y = conv(x, w, 1, (1, 1, 1, 1))
        y = windows(y, (2, 2), 2, (0, 0, height % 2, width % 2), -np.inf).max((4, 5))
        y = y.repeat(2, 2)[..., np.arange(y.shape[3] * 3 // 2) * 2 // 3]
        assert_matches(library.run({"x": x})["y"], y.reshape(n, -1))
