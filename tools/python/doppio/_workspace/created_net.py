"""A net or a plan that is ready to run on one workspace's blobs."""

import copy
import functools
from collections import ChainMap

from doppio._workspace.messages import Message
from doppio._workspace.program import Program, View
from doppio._workspace.seeds import Stream, library_seed
from doppio._workspace.splitting import split_by_seeding
from doppio._workspace.values import Value
from doppio.proto.caffe2_pb2 import NetDef, PlanDef

# A larger net holds weights, and is likely to run once.
_LARGEST_KEPT_NET = 1 << 22


@functools.lru_cache(maxsize=128)
def _shared_programs(is_plan: bool, content: bytes) -> list[Program]:
    message = PlanDef.FromString(content) if is_plan else NetDef.FromString(content)
    return [Program(part) for part in split_by_seeding(message)]


def _programs(message: Message, view: View | None) -> list[Program]:
    """Equal nets share their libraries, unless these are tied to Python functions."""
    message = copy.deepcopy(message)
    message.ClearField("name")
    if view is not None or message.ByteSize() > _LARGEST_KEPT_NET:
        return [Program(part, view) for part in split_by_seeding(message)]
    return _shared_programs(isinstance(message, PlanDef), message.SerializeToString())


class CreatedNet:
    """A net as it was when created. Each run draws the next random numbers."""

    def __init__(self, message: Message, values: dict[str, Value], view: View | None) -> None:
        """A net with Python operators needs `view`, which is `values` as they may see them."""
        self._values = values
        programs = _programs(message, view)
        self._parts = [(each, library_seed(each.seeds, k)) for k, each in enumerate(programs)]
        self._runs = 0

    def run(self) -> None:
        """Runs the net once. If that fails, no blob changes."""
        written: dict[str, Value] = {}
        for program, seed in self._parts:
            blobs = ChainMap(written, self._values) if written else self._values
            written |= program.run(blobs, Stream(seed, self._runs))
        self._values.update(written)
        self._runs += 1
