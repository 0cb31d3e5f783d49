"""Convolutions, pools and resizing, over one to three axes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from random_graphs.builder import Builder, Motif, require
from random_graphs.graph import F32, I64, Value
from random_graphs.motifs.movement import slice_
from random_graphs.motifs.products import afford, epilogue
from random_graphs.sizes import Shape, Size, apply, least, product


@dataclass
class Window:
    taps: list[int]
    strides: list[int]
    dilations: list[int]
    before: list[int]
    after: list[int]
    auto_pad: str | None = None

    def reach(self, axis: int) -> int:
        return (self.taps[axis] - 1) * self.dilations[axis] + 1

    def attributes(self) -> dict[str, Any]:
        pads = None if self.auto_pad else self.before + self.after
        sizes = {"kernel_shape": self.taps, "strides": self.strides, "dilations": self.dilations}
        return {**sizes, "pads": pads, "auto_pad": self.auto_pad}

    def places(self, sizes: Shape, rounds_up: bool = False) -> list[Size]:
        def count(size: int, axis: int) -> int:
            stride, start = self.strides[axis], self.before[axis]
            if self.auto_pad in ("SAME_UPPER", "SAME_LOWER"):
                return -(-size // stride)
            room = size + start + self.after[axis] - self.reach(axis)
            require(room >= 0)
            if not rounds_up:
                return room // stride + 1
            last = -(-room // stride)
            return last if last * stride >= size + start else last + 1

        return [apply(count, size, axis) for axis, size in enumerate(sizes)]


def draw_window(net: Builder, axes: int, pads_beyond: bool) -> Window:
    def each(*options: int) -> list[int]:
        common = net.choose(*options)
        return [common if net.chance(0.7) else net.choose(*options) for _ in range(axes)]

    taps = each(1, 2, 3, 3, 3, 3, 4, 5, *[7] * (axes < 3))
    strides, dilations = each(1, 1, 1, 1, 2, 2, 3), each(1, 1, 1, 1, 1, 1, 2, 3)
    # The oracles disagree on automatic padding with dilations, or where it would be negative.
    if net.chance(0.2):
        strides = list(map(min, strides, taps))
        auto_pad = net.choose("SAME_UPPER", "SAME_LOWER", "VALID")
        return Window(taps, strides, [1] * axes, [0] * axes, [0] * axes, auto_pad)
    before, after = (
        [net.choose(0, n // 2, n // 2, net.between(0, n - 1 + 2 * pads_beyond)) for n in taps]
        for _ in range(2)
    )
    return Window(taps, strides, dilations, before, after)


def image(net: Builder) -> Value:
    x = net.pick("f", (3, 4, 4, 4, 4, 5))
    if isinstance(x.shape[1], int) and least(product(x.shape[1:])) > 0 and net.chance(0.8):
        return x
    sides = [net.size(32) + net.choose(1, 2, 4) for _ in x.shape[2:]]
    batch = net.choose(1, 1, 2, 3, net.size(8))
    return net.input(x.dtype, (batch, net.fixed_size(128), *sides))


def _groups(net: Builder, channels: int) -> tuple[int, int]:
    """And the filters of each."""
    divisors = [count for count in range(2, 9) if channels % count == 0]
    groups = net.choose(1, 1, 1, 1, channels, channels, *divisors[:2])
    return groups, net.fixed_size(128) if groups == 1 else net.choose(1, 1, 1, 2, 3, 8, 9, 17)


def convolution(net: Builder) -> None:
    x = image(net)
    batch, channels = x.shape[0], least(x.shape[1])
    groups, each = _groups(net, channels)
    window = draw_window(net, x.rank - 2, pads_beyond=True)
    shape = (batch, groups * each, *window.places(x.shape[2:]))
    terms = channels // groups * math.prod(window.taps)
    afford(net, *shape, terms)
    weights = net.weight(x.dtype, (groups * each, channels // groups, *window.taps), terms)
    bias = net.weight(x.dtype, (groups * each,)) if net.chance(0.5) else None
    y = net.add("Conv", x, weights, bias, shape=shape, group=groups, **window.attributes())
    if net.chance(0.15):
        slice_(net, y)
    else:
        epilogue(net, y, 1)


def transposed_convolution(net: Builder) -> None:
    x = image(net)
    batch, channels = x.shape[0], least(x.shape[1])
    groups, each = _groups(net, channels)
    window = draw_window(net, x.rank - 2, pads_beyond=False)
    is_same = window.auto_pad in ("SAME_UPPER", "SAME_LOWER")
    extra = [0 if is_same else net.choose(0, net.between(0, n - 1)) for n in window.strides]
    sides = [
        size * stride
        if is_same
        else (size - 1) * stride
        + (window.reach(axis) + extra[axis] - window.before[axis] - window.after[axis])
        for axis, (size, stride) in enumerate(zip(x.shape[2:], window.strides, strict=True))
    ]
    require(min(map(least, sides)) > 0)
    terms = channels // groups * math.prod(window.taps)
    shape = (batch, groups * each, *sides)
    afford(net, *shape, terms)
    weights = net.weight(x.dtype, (channels, each, *window.taps), terms)
    bias = net.weight(x.dtype, (groups * each,)) if net.chance(0.5) else None
    settings = {**window.attributes(), "group": groups, "output_padding": extra}
    epilogue(net, net.add("ConvTranspose", x, weights, bias, shape=shape, **settings), 1)


def pool(net: Builder) -> None:
    x = image(net)
    window = draw_window(net, x.rank - 2, pads_beyond=False)
    # Otherwise a window could hold nothing but padding.
    require(all(least(n) >= gap for n, gap in zip(x.shape[2:], window.dilations, strict=True)))
    rounds_up = not window.auto_pad and net.chance(0.3)
    shape = (*x.shape[:2], *window.places(x.shape[2:], rounds_up))
    afford(net, *shape, *window.taps)
    operator = net.choose("MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool")
    settings = {**window.attributes(), "ceil_mode": int(rounds_up)}
    results = [net.value(x.dtype, shape)]
    if operator == "AveragePool":
        settings["count_include_pad"] = net.between(0, 1)
    elif operator == "LpPool":
        require(not net.is_smooth)
        settings["p"] = net.between(1, 3)
    elif net.chance(0.2):
        results.append(net.value(I64, shape))
    net.node(operator, [x], results, **settings)


def global_pool(net: Builder) -> None:
    x = image(net)
    operator = net.choose("GlobalAveragePool", "GlobalMaxPool")
    y = net.add(operator, x, shape=(*x.shape[:2], *[1] * (x.rank - 2)))
    if net.chance(0.5):
        net.add("Mul", x, net.add("Sigmoid", y))


def resize(net: Builder) -> None:
    """Scales are exact in binary, so no coordinate is near a tie without being on it."""
    x = image(net)
    scales = [net.choose(0.5, 1, 2, 2, 4) for _ in x.shape[2:]]
    sides = [n * int(2 * scale) // 2 for n, scale in zip(x.shape[2:], scales, strict=True)]
    require(min(map(least, sides)) > 0)
    mode = net.choose("nearest", "linear", *["cubic"] * (x.rank == 4))
    require(mode == "nearest" or x.rank > 3)
    roundings = "floor", "ceil", "round_prefer_floor", "round_prefer_ceil"
    net.add(
        "Resize",
        x,
        None,
        np.array([1, 1, *scales], F32),
        shape=(*x.shape[:2], *sides),
        mode=mode,
        nearest_mode=net.choose(*roundings),
        coordinate_transformation_mode=net.choose("half_pixel", "asymmetric"),
    )


MOTIFS: dict[Motif, int] = {
    convolution: 12,
    transposed_convolution: 3,
    pool: 6,
    global_pool: 1,
    resize: 2,
}
