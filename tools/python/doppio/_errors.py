"""What the package raises and warns."""


class Error(RuntimeError):
    """The base of doppio's errors."""


class CompileError(Error):
    """The compiler refused the model or an option."""


class RunError(Error):
    """A library could not be loaded, or refused a call."""


class CancelledError(RunError):
    """`Model.cancel` has ended the call."""


class CompileWarning(UserWarning):
    """The compiler warned of something in a model that it compiled."""
