"""Python operators that a net stores as pickles of `(builder, args, kwargs)`."""

import contextlib
import contextvars
import pickle
from collections.abc import Callable
from typing import Any, TypeAlias

from doppio._context import setting
from doppio._errors import CompileError

Builder: TypeAlias = tuple[Callable[..., Any], Any, Any]

_own_pickles: set[bytes] = set()
_may_unpickle = contextvars.ContextVar("may_unpickle", default=False)


def pickle_builder(builder: Builder) -> bytes:
    if len(builder) != 3 or not callable(builder[0]):
        raise TypeError("a builder is a tuple (function, args, kwargs)")
    pickled = pickle.dumps(builder, protocol=4)
    _own_pickles.add(pickled)
    return pickled


def build(pickled: bytes, operator: str) -> Callable[..., Any]:
    """Makes a new function, with state of its own."""
    if pickled not in _own_pickles and not _may_unpickle.get():
        raise CompileError(
            f"the Python operator '{operator}' is a pickled builder, and unpickling can run any "
            "code; if you trust the net, use it inside `with doppio.allow_pickled_builders():`"
        )
    builder, args, kwargs = pickle.loads(pickled)
    function: Callable[..., Any] = builder(*args, **kwargs)
    return function


def allow_pickled_builders() -> contextlib.AbstractContextManager[None]:
    """Lets the nets that this thread compiles or creates meanwhile unpickle their Python operators.

    Unpickling can run any code. Builders that this process gave to `net.Python` need no permission.
    """
    return setting(_may_unpickle, True)
