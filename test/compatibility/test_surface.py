"""The public surface, against the lists in pinned/. docs/compatibility.md has the promises.

A line of a list is a name, perhaps with ": " and what it is. No line may ever be removed, and only
a Python signature may change: to one that takes more. With DOPPIO_PIN=1, additions are written.
"""

import ast
import inspect
import json
import os
from pathlib import Path

import pytest

import c_surface
import command_surface
import python_surface
from conftest import Compiler, call
from tiny_net import ADAM, FLAGS, MODEL

PINNED = Path(__file__).with_name("pinned")


def by_name(lines):
    """Of two lines with one name, the one that says more counts."""
    return dict(line.partition(": ")[::2] for line in sorted(lines))


def breaks(pinned, present):
    def is_kept(old, new):
        is_signature = old.startswith("(") and new.startswith("(")
        return old == new or (is_signature and python_surface.accepts_all_calls(old, new))

    return [
        f"{name}: {old} is now {present.get(name, 'missing')}"
        for name, old in pinned.items()
        if name not in present or not is_kept(old, present[name])
    ]


def check(name, facts):
    file, present = PINNED / f"{name}.txt", by_name(facts)
    pinned = file.read_text().splitlines()
    assert breaks(by_name(pinned), present) == [], "this breaks programs that work with a release"
    lines = [f"{name}: {what}" if what else name for name, what in sorted(present.items())]
    if os.environ.get("DOPPIO_PIN") == "1":
        file.write_text("".join(f"{line}\n" for line in lines))
    else:
        advice = "if these are to be public for good, pin them with DOPPIO_PIN=1"
        assert sorted(set(lines) - set(pinned)) == [], advice


@pytest.fixture(scope="module")
def compile_tiny(tmp_path_factory):
    compiler = Compiler(tmp_path_factory.mktemp("surface"))

    def compile_to(file, *flags):
        path, model = compiler.folder / file, compiler.path_of(MODEL)
        call("doppio", "compile", model, *FLAGS, *flags, "--name", "tiny", "-o", path)
        return path

    return compile_to


@pytest.fixture(scope="module")
def library(compile_tiny):
    return compile_tiny("shared.so", *ADAM)


def test_c(library, compile_tiny):
    check("c", c_surface.surface(library, compile_tiny("static.a", *ADAM, "--emit", "static")))


def test_commands(doppio, library):
    check("commands", command_surface.surface(doppio, library))


def test_operators():
    check("operators", command_surface.operators())


def test_python():
    check("python", python_surface.surface())


def test_the_state_of_each_optimizer(compile_tiny):
    """A checkpoint loads only into a library whose state has exactly its names and types."""

    def state(optimizer):
        library = compile_tiny("state.so", "--optimizer", *optimizer.split())
        tensors = json.loads(call("doppio", "inspect", "--json", library).stdout)["state"]
        return " ".join(sorted(f"{each['name']}={each['type']}" for each in tensors))

    optimizers = ["sgd", "momentum", "nesterov", "adam", "adamw", "adagrad", "rmsprop"]
    optimizers += ["sgd --momentum 0.5", "rmsprop --momentum 0.5"]
    check("state", (f"{optimizer}: {state(optimizer)}" for optimizer in optimizers))


def test_no_python_name_is_public_by_accident():
    for module in python_surface.public_modules():
        statements = ast.parse(inspect.getsource(module)).body
        names = [getattr(each, "name", "_") for each in statements]
        for each in statements:
            for target in getattr(each, "targets", [getattr(each, "target", None)]):
                names += [node.id for node in ast.walk(target or ast.Pass()) if hasattr(node, "id")]
        assert {name for name in names if name[0] != "_"} <= set(module.__all__), module.__name__


@pytest.mark.parametrize(
    ("new", "is_break"),
    [
        ("(a, b=1, c=2, *, d=3, e=4)", False),
        ("(a=0, b=1, d=3)", False),
        ("(a, b=1, *, d=3, e)", True),
        ("(a, c=2, b=1, *, d=3)", True),
        ("(a, *, b=1, d=3)", True),
        ("(a, /, b=1, *, d=3)", True),
        ("(a, b=2, *, d=3)", True),
        ("(a, b, *, d=3)", True),
        ("(a, b=1)", True),
        ("3", True),
    ],
)
def test_a_break_is_told_from_an_addition(new, is_break):
    assert bool(breaks({"f": "(a, b=1, *, d=3)"}, {"f": new, "g": ""})) == is_break
