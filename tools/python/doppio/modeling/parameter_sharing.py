"""Lets layers in different name scopes use the same parameters."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from doppio import scope
from doppio._context import setting

__all__ = ["ParameterSharing"]

# From a full scope, with its last slash, to the one that holds its parameters.
_owners: ContextVar[Mapping[str, str]] = ContextVar("owners", default=MappingProxyType({}))


@contextmanager
def ParameterSharing(shared_scopes: Mapping[str, str]) -> Iterator[None]:
    """Parameters made in the scope `key` are those of the scope `value`.

    Both lie in the current scope, and "" is the current scope itself.
    """
    here = scope.CurrentNameScope()

    def full(name: str) -> str:
        return here + name.removesuffix("/") + "/" if name else here

    owners = {full(user): full(owner) for user, owner in shared_scopes.items() if user != owner}
    with setting(_owners, {**_owners.get(), **owners}):
        yield


def _shared_name(name: str) -> str:
    """The full name of the parameter that is called `name` in the current scope."""
    owners = dict(_owners.get())
    path = scope.CurrentNameScope()
    # Each rule applies once, so that rules that form a cycle end.
    while users := [user for user in owners if path.startswith(user)]:
        innermost = max(users, key=len)
        path = owners.pop(innermost) + path.removeprefix(innermost)
    return path + name
