import pytest

from onnx_graph import Graph, floats, ints

SIZES = [{"h": 5, "w": 7}, {"h": 10, "w": 4}]
COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_coordinates(doppio, mode):
    g = Graph()
    x = g.input(1, 2, "h", "w")
    for coordinates in COORDINATES:
        scales = floats(1, 1, 2, 0.75)
        g.op("Resize", x, None, scales, mode=mode, coordinate_transformation_mode=coordinates)
    g.check(doppio, *SIZES)


def test_settings(doppio):
    g = Graph()
    x, sizes = g.input(1, 2, "h", "w"), ints(1, 2, 4, 8)
    for rounding in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]:
        g.op("Resize", x, None, None, sizes, nearest_mode=rounding)
    g.op("Resize", x, None, None, sizes, mode="cubic", exclude_outside=1, cubic_coeff_a=-0.5)
    g.op("Resize", x, None, None, ints(2, 3), axes=[2, 3], mode="linear", antialias=1)
    for policy in ["not_larger", "not_smaller"]:
        g.op("Resize", x, None, None, ints(6, 7), axes=[3, 2], keep_aspect_ratio_policy=policy)
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    g.op("Resize", x, floats(0, 0, 0.2, -0.3, 1, 1, 0.9, 1.2), None, sizes, mode="linear", **crop)
    g.check(doppio, *SIZES, reference=True)


def test_a_decimal_scale_gives_the_size_that_it_reads_as(doppio):
    g = Graph()
    g.op("Resize", g.input(1, 1, "h", 10), None, floats(1, 1, 0.7, 0.7), mode="linear")
    g.check(doppio, {"h": 20})


def test_sampling(doppio):
    g = Graph()
    x = g.input(2, 3, "h", "w")
    grid = g.op("AffineGrid", g.input(2, 2, 3, low=-1, high=1), ints(2, 3, 4, 5))
    for mode, padding, corners in [
        ("linear", "zeros", 0),
        ("linear", "reflection", 1),
        ("nearest", "reflection", 0),
        ("nearest", "border", 1),
        ("cubic", "zeros", 0),
    ]:
        g.op("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=corners)
    g.check(doppio, *SIZES)
