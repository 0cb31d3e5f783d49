"""Operators that take indices or lengths from data."""

import numpy as np
import pytest

from caffe2_nets import (
    Case,
    Fixed,
    Net,
    assert_matches,
    check_cases,
    declare,
    declare_like,
    floats,
    ints,
    op,
)

TABLE, ROWS = floats(9, 3), floats(6, 3)
INDICES, LENGTHS = ints(8, 0, 3, 3, 1, 7), ints(0, 2, 0, 3, 1, 0)


def per_segment(reduce, rows, lengths=LENGTHS):
    parts = np.split(rows, np.cumsum(lengths)[:-1])
    return np.stack([reduce(part, 0) if len(part) else np.zeros(3) for part in parts])


def test_segment_reductions(doppio):
    weights, ids = floats(6), ints(1, 1, 3, 3, 3, 4)
    weighted = per_segment(np.sum, TABLE[INDICES] * weights[:, None])
    check_cases(
        doppio,
        Case("SparseLengthsSum", [TABLE, INDICES, LENGTHS], per_segment(np.sum, TABLE[INDICES])),
        Case("SparseLengthsWeightedSum", [TABLE, weights, INDICES, LENGTHS], weighted),
        Case("LengthsMean", [ROWS, LENGTHS], per_segment(np.mean, ROWS)),
        Case("LengthsMax", [ROWS, LENGTHS], per_segment(np.max, ROWS)),
        Case("UnsortedSegmentMean", [ROWS, ids], per_segment(np.mean, ROWS), {"num_segments": 6}),
    )


def test_indexing(doppio):
    cube, own = floats(2, 3, 4), ints([2, 0], [1, 1])
    added = TABLE.copy()
    np.add.at(added, INDICES, ROWS * 2)
    one, two = np.float32([1]), np.float32([2])
    mask = np.array([True, False, True])
    check_cases(
        doppio,
        Case("Gather", [TABLE, ints(-1, 2)], TABLE[[-1, 2]]),
        Case("BatchGather", [cube, own], cube[:, own]),
        Case("BatchGather", [cube, own], cube[[[0], [1]], own], {"match_outer": 1}),
        Case("ScatterWeightedSum", [TABLE, one, INDICES, ROWS, two], added),
        Case("SparseToDense", [INDICES, ROWS * 2, TABLE], added - TABLE),
        Case("BooleanUnmask", [mask, ints(4, 5), ~mask, ints(6)], ints(4, 6, 5)),
        Case(
            "SparseToDenseMask",
            [ints(5, 9, 7), ints(1, 2, 3), np.int32(-1), ints(2, 1)],
            ints([-1, 1], [3, -1]),
            {"mask": [7, 5]},
        ),
    )


def test_sequences(doppio):
    rows, lengths = ints(1, 2, 3), ints(2, 0, 1)
    padded = ints(0, 1, 2, 0, 0, 0, 0, 3, 0)
    steps, square = floats(3, 2, 1), floats(3, 3)
    check_cases(
        doppio,
        Case("LengthsRangeFill", [Fixed(lengths)], ints(0, 1, 0)),
        Case("LengthsToRanges", [lengths], ints([0, 2], [2, 0], [2, 1])),
        Case("PackSegments", [lengths, rows], ints([1, 2], [0, 0], [3, 0]), {"max_length": 2}),
        Case("AddPadding", [rows, lengths], (padded, lengths + 2)),
        Case("RemovePadding", [padded, lengths + 2], (rows, lengths)),
        Case("ReversePackedSegs", [steps, ints(2, 3)], steps[[[1, 2], [0, 1], [2, 0]], [0, 1]]),
        Case("SequenceMask", [square], np.tril(square), {"mode": "upper", "fill_val": 0.0}),
    )


def test_features(doppio):
    x = np.float32([[-1], [0.5], [1.5], [9]])
    pieces = {"bounds": [0.0, 1.0, 2.0], "slopes": [2.0, 0.0], "intercepts": [1.0, 5.0]}
    check_cases(
        doppio,
        Case("OneHot", [ints(2, 0), Fixed(ints(3))], np.eye(3)[[2, 0]]),
        Case("Bucketize", [x], ints([0], [0], [1], [2]), {"boundaries": [0.5, 2.0]}),
        Case("BatchBucketOneHot", [x, ints(2), np.float32([0.5, 2])], np.eye(3)[[0, 0, 1, 2]]),
        Case("PiecewiseLinearTransform", [x], [[1.0], [2], [5], [5]], pieces),
    )


def test_bags_of_any_size_are_checked_on_each_call(doppio):
    net = Net(op("SparseLengthsSum", "table indices lengths", "bags"))
    types = declare("table:f32[9,3]", "indices:i32[n]", "lengths:i32[bags]")
    library = doppio.compile(net.text(), *types)

    def inputs(indices, lengths):
        return {"table": TABLE, "indices": indices, "lengths": lengths}

    for indices, lengths in [(INDICES, LENGTHS), (ints(), ints(0, 0))]:
        bags = library.run(inputs(indices, lengths))["bags"]
        assert_matches(bags, per_segment(np.sum, TABLE[indices], lengths))
    for indices, lengths, cause in [
        (ints(9), ints(1), "out of range"),
        (ints(-1), ints(1), "out of range"),
        (ints(1, 2), ints(1), "do not add up"),
        (ints(1, 2), ints(2, 1, -1), "negative"),
    ]:
        message = library.fails(inputs(indices, lengths))
        assert "node 'bags' (SparseLengthsSum)" in message
        assert cause in message


@pytest.mark.parametrize(
    ("kind", "first", "second", "cause"),
    [
        ("Div", ints(4, 2), ints(2, 0), "divided by zero"),
        ("LabelCrossEntropy", floats(2, 3), ints(0, 3), "out of range"),
        ("ReduceBackSum", floats(2, 3), ints(1, 4), "a length"),
    ],
)
def test_bad_values_fail_the_call(doppio, kind, first, second, cause):
    inputs = {"a": first, "b": second}
    library = doppio.compile(Net(op(kind, "a b", "y")).text(), *declare_like(inputs))
    assert cause in library.fails(inputs)
