"""Caffe2's choice of gradient where an operator has no derivative: at ties, and at corners.

Flat regions of an image make these common. The compiler's saved gradient operators hold the rules.
"""

from doppio._nets.arguments import ArgsToDict
from doppio.proto.caffe2_pb2 import NetDef, OperatorDef

# What each gradient operator reads: x is the first input, r the rest, y the output, g its gradient.
_TYPES_BY_LAYOUT = {
    "xygr": """ColwiseMax MaxPool MaxPool1D MaxPool2D MaxPool3D RowwiseMax
        SortedSegmentRangeMax""",
    "gxyr": "ReduceBackMax ReduceFrontMax ReduceMax ReduceMin",
    "ygxr": "Max Min",
    "ygrx": "LengthsMax",
    "yg": "Clip Elu HardSigmoid LeakyRelu ReluN Selu",
}
_LAYOUTS = {name: layout for layout, names in _TYPES_BY_LAYOUT.items() for name in names.split()}
_IRREGULAR = {"LengthsMax": "LengthsMaxWithMainInputAndForwardOutputGradient"}
# These rules take the input's sign from the output, which has it only if the factors are positive.
_FACTORS = {"Elu": ["alpha"], "LeakyRelu": ["alpha"], "Selu": ["alpha", "scale"]}


def _hides_sign(op: OperatorDef) -> bool:
    factors = ArgsToDict(each for each in op.arg if each.name in _FACTORS.get(op.type, ()))
    return any(isinstance(value, int | float) and value <= 0 for value in factors.values())


def gradient_net(op: OperatorDef) -> NetDef | None:
    """None for other operators, and for one that does not leave what its rule needs."""
    layout = _LAYOUTS.get(op.type)
    if layout is None or not op.input or len(op.output) != 1:
        return None
    if ("x" in layout and op.output[0] in op.input) or _hides_sign(op):
        return None
    given = "gradient of output 0"
    count = len(op.input) if op.type in ("Max", "Min") else 1
    made = [f"gradient of input {index}" for index in range(count)]
    blobs = {"x": op.input[:1], "r": op.input[1:], "y": list(op.output), "g": [given]}
    gradient = OperatorDef(
        type=_IRREGULAR.get(op.type, f"{op.type}Gradient"),
        input=[name for role in layout for name in blobs[role]],
        output=made,
        arg=op.arg,
    )
    unused = [""] * (len(op.input) - count)
    return NetDef(op=[gradient], external_input=[given], external_output=made + unused)
