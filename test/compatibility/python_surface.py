"""What a program sees of the Python package: the names in `__all__`, and their members."""

import ast
import enum
import importlib
import inspect
import operator
import pkgutil
import re
from collections.abc import Mapping

from google.protobuf.message import Message

import doppio
from doppio._custom import tensors, workspace_view
from doppio._model import State
from doppio._models import blocks
from doppio._workspace.created_net import CreatedNet
from doppio._workspace.tables import BlobHandle

# Programs get objects of these, but neither make them nor name their classes.
RECEIVED = {
    "Model.state": State,
    "Workspace.blobs[]": BlobHandle,
    "Workspace.nets[]": CreatedNet,
    "ops.If()": blocks.If,
    "ops.loop()": blocks.Loop,
    "ops.stop_guard()": blocks.StopGuard,
    "a Python operator's tensor": tensors.Tensor,
    "a Python operator's DLPack tensor": tensors.DLPackTensor,
    "a Python operator's workspace": workspace_view.WorkspaceView,
    "a Python operator's blob": workspace_view.Blob,
}
UNLISTED = [
    "__version__",
    "workspace.C.Workspace",
    "workspace.has_cuda_support",
    "workspace.has_gpu_support",
]
MADE_BY_DOPPIO = {doppio.Model, doppio.Entry}
# Caffe2's scripts call or define these, despite their underscore.
HOOKS = {"_apply", "_prepare_output", "_prepare_output_sequence", "_run"}
NO_PROTOCOLS = {
    *("__init__", "__post_init__", "__init_subclass__", "__new__", "__del__", "__dir__"),
    *("__repr__", "__reduce__", "__getnewargs__", "__getstate__", "__setstate__", "__replace__"),
    *("__setattr__", "__delattr__", "__annotate__", "__annotate_func__"),
}


def public_modules():
    yield doppio
    for found in pkgutil.walk_packages(doppio.__path__[:1], "doppio."):
        if "._" not in found.name:
            yield importlib.import_module(found.name)


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("doppio.")


def signature(function, bound=False):
    """With no annotations, which a program cannot depend on."""
    parameters = list(inspect.signature(function).parameters.values())[bound:]
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def attributes(owner):
    """Those that its methods set, or that it declares."""
    assigned = re.findall(r"\bself\.([a-zA-Z]\w*)(?:: .*)? = ", inspect.getsource(owner))
    return [name for name in (*assigned, *inspect.get_annotations(owner)) if name[0] != "_"]


def members(kind, path):
    owners = [each for each in kind.__mro__ if is_ours(each)]
    for name in {name for owner in owners for name in attributes(owner)}:
        yield f"{path}.{name}"
    for name in {name for owner in owners for name in vars(owner)} - NO_PROTOCOLS:
        member = inspect.getattr_static(kind, name)
        is_method = inspect.isfunction(member) and is_ours(member)
        if is_method and (not re.match("_[^_]", name) or is_hook(kind, name)):
            yield f"{path}.{name}: {signature(member, bound=True)}"
        elif name[0] == "_":
            continue
        elif isinstance(member, property) and member.fset:
            yield from (f"{path}.{name}", f"{path}.{name} can be set")
        elif inspect.isdatadescriptor(member):
            yield f"{path}.{name}"
        else:
            yield from facts(getattr(kind, name), f"{path}.{name}")


def is_hook(kind, name):
    return name in HOOKS and kind in (doppio.rnn_cell.RNNCell, doppio.optimizer.Optimizer)


def message_facts(descriptor, path):
    for field in descriptor.fields:
        yield f"{path}.{field.name}: field {field.number} of type {field.type}"
    for name, value in descriptor.enum_values_by_name.items():
        yield f"{path}.{name}: {value.number}"


def class_facts(kind, path):
    if issubclass(kind, Message):
        yield from message_facts(kind.DESCRIPTOR, path)
        return
    if issubclass(kind, enum.Enum):
        yield from (f"{path}.{each.name}: {each.value}" for each in kind)
        return
    for base in kind.__mro__[1:-1]:
        if not base.__name__.startswith("_") and base.__module__ != "typing":
            yield f"{path} is a {base.__name__}"
    if kind not in MADE_BY_DOPPIO and not issubclass(kind, BaseException):
        yield f"{path}: {signature(kind)}"
    yield from members(kind, path)


def facts(thing, path):
    if inspect.isclass(thing):
        yield from class_facts(thing, path)
    elif callable(thing):
        yield f"{path}: {signature(thing)}"
    elif isinstance(thing, int | str | tuple) and not isinstance(thing, bool):
        yield f"{path}: is {thing!r}"
    else:
        yield path
        if is_ours(type(thing)) and not isinstance(thing, Message):
            yield from members(type(thing), path)


def surface():
    for module in public_modules():
        for name in module.__all__:
            yield from facts(getattr(module, name), f"{module.__name__}.{name}")
    yield from facts(doppio.rnn_cell._LSTM, "doppio.rnn_cell._LSTM")
    yield from (f"doppio.cnn.CNNModelHelper.{layer}" for layer in doppio.cnn._LAYERS)
    for path in UNLISTED:
        operator.attrgetter(path)(doppio)
        yield f"doppio.{path}"
    for path, kind in RECEIVED.items():
        yield from members(kind, path)
        if issubclass(kind, Mapping):
            yield f"{path} is a Mapping"


def parameters_of(text):
    """The parameters that a call may give by position, and by keyword, with their defaults."""
    given = ast.parse(f"def f{text}: ...").body[0].args
    ordered = given.posonlyargs + given.args
    defaults = [None] * (len(ordered) - len(given.defaults)) + given.defaults + given.kw_defaults
    default_of = {
        each.arg: default and ast.unparse(default)
        for each, default in zip(ordered + given.kwonlyargs, defaults, strict=True)
    }
    keywords = {each.arg for each in given.args + given.kwonlyargs}
    if given.kwarg:
        keywords.add("**")
    return [each.arg for each in ordered], bool(given.vararg), keywords, default_of


def accepts_all_calls(old, new):
    """Whether every call of the signature `old` means the same for `new`."""
    old_order, had_rest, old_keywords, old_defaults = parameters_of(old)
    order, has_rest, keywords, defaults = parameters_of(new)
    return (
        (has_rest and order == old_order if had_rest else order[: len(old_order)] == old_order)
        and keywords >= old_keywords
        and all(old_defaults[name] in (None, defaults[name]) for name in old_defaults)
        and all(default or name in old_defaults for name, default in defaults.items())
    )
