"""Writes Caffe2 nets, and checks compiled ones against NumPy."""

import json
import struct
from dataclasses import dataclass, field

import numpy as np

Fields = list[tuple[int, str, object]]
"""A protobuf message, as the number, name and value of each field."""

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


def ints(*values):
    return np.array(values, np.int32)


def argument(name, value) -> Fields:
    single = {float: (2, "f"), int: (3, "i"), str: (4, "s"), Net: (8, "n")}
    repeated = {float: (5, "floats"), int: (6, "ints"), str: (7, "strings")}
    if isinstance(value, list):
        return [(1, "name", name), *((*repeated[type(each)], each) for each in value)]
    content = value.fields if isinstance(value, Net) else value
    return [(1, "name", name), (*single[type(value)], content)]


def op(kind, inputs, outputs, **arguments) -> Fields:
    """`inputs` and `outputs` are names, separated by spaces."""
    return [
        *((1, "input", name) for name in inputs.split()),
        *((2, "output", name) for name in outputs.split()),
        (4, "type", kind),
        *((5, "arg", argument(name, value)) for name, value in arguments.items()),
    ]


def fill(name, array) -> Fields:
    kind = {"float32": "", "int32": "Int", "int64": "Int64"}[array.dtype.name]
    values = array.ravel().tolist()
    return op(f"GivenTensor{kind}Fill", "", name, shape=list(array.shape), values=values)


def as_text(fields: Fields) -> str:
    return "".join(
        f"{name} {{\n{as_text(value)}}}\n"
        if isinstance(value, list)
        else f"{name}: {json.dumps(value)}\n"
        for _, name, value in fields
    )


def varint(value: int) -> bytes:
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def as_binary(fields: Fields) -> bytes:
    encoded = b""
    for number, _, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        elif isinstance(value, float):
            encoded += varint(number << 3 | 5) + struct.pack("<f", value)
        else:
            payload = value.encode() if isinstance(value, str) else as_binary(value)
            encoded += varint(number << 3 | 2) + varint(len(payload)) + payload
    return encoded


class Net:
    def __init__(self, *operators: Fields, inputs="", outputs=""):
        self.fields: Fields = [
            (1, "name", "net"),
            *((2, "op", operator) for operator in operators),
            *((7, "external_input", name) for name in inputs.split()),
            *((8, "external_output", name) for name in outputs.split()),
        ]

    def text(self) -> bytes:
        return as_text(self.fields).encode()

    def binary(self) -> bytes:
        return as_binary(self.fields)


def declare(*declarations: str) -> list[str]:
    return [word for declaration in declarations for word in ("--input", declaration)]


def declare_like(arrays) -> list[str]:
    return declare(*(f"{name}:{a.dtype.name}{list(a.shape)}" for name, a in arrays.items()))


def init_flags(folder, *operators: Fields) -> list[str]:
    path = folder / "init_net.pb"
    path.write_bytes(Net(*operators).binary())
    return ["--init", str(path)]


def assert_matches(got, want, label=""):
    """Floats are expected as float32, whatever NumPy has computed them in."""
    want = np.asarray(want)
    if want.dtype.kind == "f":
        want = want.astype(np.float32)
        np.testing.assert_allclose(got, want, 1e-4, 1e-5, err_msg=label, strict=True)
    else:
        np.testing.assert_array_equal(got, want, err_msg=label, strict=True)


@dataclass
class Fixed:
    """An input that the net fills itself, for one that decides a size."""

    array: np.ndarray


@dataclass
class Case:
    """One operator. `expected` is its output, or a tuple of its outputs."""

    kind: str
    inputs: list
    expected: object
    arguments: dict = field(default_factory=dict)


def check_cases(doppio, *cases: Case):
    """Compiles all the cases as one net."""
    operators, inputs, expected = [], {}, {}
    for number, case in enumerate(cases):
        prefix = f"{number}/{case.kind}"
        names = [f"{prefix}/in{i}" for i in range(len(case.inputs))]
        for name, value in zip(names, case.inputs, strict=True):
            if isinstance(value, Fixed):
                operators.append(fill(name, value.array))
            else:
                inputs[name] = value
        results = case.expected if isinstance(case.expected, tuple) else (case.expected,)
        outputs = {f"{prefix}/out{i}": result for i, result in enumerate(results)}
        operators.append(op(case.kind, " ".join(names), " ".join(outputs), **case.arguments))
        expected |= outputs
    got = doppio.compile(Net(*operators).text(), *declare_like(inputs)).run(inputs)
    for name, want in expected.items():
        assert_matches(got[name], want, name)
