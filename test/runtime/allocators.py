"""An application's allocator, which checks how it is used and fails when it is told to."""

import ctypes as c
import itertools
from collections.abc import Callable, Container
from typing import Any

from c_interface import Allocate, Deallocate, Failure

CONTEXT = 42


class Allocator:
    """`refused` has the numbers of the allocations that fail. Each block is off by `skew` bytes."""

    def __init__(self, refused: Container[int] = (), skew: int = 0) -> None:
        self.refused, self.skew = refused, skew
        self.count = 0
        self.live: dict[int, tuple[int, int, Any]] = {}
        self.misuses: list[tuple[int, ...]] = []
        self.options = {
            "allocate": Allocate(self.allocate),
            "deallocate": Deallocate(self.deallocate),
            "allocator_context": CONTEXT,
        }

    def allocate(self, context: int, size: int, alignment: int) -> int | None:
        self.count += 1
        if context != CONTEXT or size == 0 or size % alignment or alignment.bit_count() != 1:
            self.misuses.append((context, size, alignment))
        if self.count - 1 in self.refused:
            return None
        memory = c.create_string_buffer(b"\xa5" * (size + alignment + self.skew))
        address = -(-c.addressof(memory) // alignment) * alignment + self.skew
        self.live[address] = (size, alignment, memory)
        return address

    def deallocate(self, context: int, address: int, size: int, alignment: int) -> None:
        if context != CONTEXT or self.live.get(address, ())[:2] != (size, alignment):
            self.misuses.append((context, address, size, alignment))
            return
        c.memset(address, 0x5A, size)
        del self.live[address]

    def assert_all_is_back(self) -> None:
        assert (list(self.live), self.misuses) == ([], [])


def fail_each_allocation(life: Callable[[dict[str, Any], Callable[..., Any]], object]) -> int:
    """Runs `life`, which makes an instance with the options and does each step through `attempt`,
    once for each allocation that can fail. Failed steps are repeated, so every life must return the
    same. Gives the number of allocations."""

    def live(first_refused: int) -> tuple[object, bool]:
        # The library asks for less after a refusal, so all requests fail until a step has.
        allocator = Allocator(range(first_refused, 2**31))
        messages = []

        def attempt(step: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
            try:
                return step(*arguments, **options)
            except Failure as failure:
                messages.append(str(failure))
            allocator.refused = ()
            return step(*arguments, **options)

        outcome = life(allocator.options, attempt)
        allocator.assert_all_is_back()
        assert all(message.startswith("OUT_OF_MEMORY: ") for message in messages), messages
        assert len(messages) == (allocator.count > first_refused)
        return outcome, bool(messages)

    expected, _ = live(2**31)
    for number in itertools.count():
        outcome, failed = live(number)
        assert outcome == expected
        if not failed:
            break
    return number
