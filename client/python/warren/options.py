"""State options, under angr's names. docs/engines.md says what each does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableSet

from ._native import Pointer, check, encode, lib, names
from .errors import UnsupportedError

_NATIVE = names(lib.warren_state_option_name)

# These ask for what Warren does anyway, or only tune angr's insides.
_IMPLIED = {
    "SIMPLIFY_CONSTRAINTS",
    "SIMPLIFY_EXPRS",
    "STRICT_PAGE_ACCESS",
    "SYMBOL_FILL_UNCONSTRAINED_REGISTERS",
    "SYMBOLIC_WRITE_ADDRESSES",
    "TRACK_CONSTRAINTS",
    "ZERO_FILL_UNCONSTRAINED_MEMORY",
    "ZERO_FILL_UNCONSTRAINED_REGISTERS",
}

unicorn = frozenset({"UNICORN"})
resilience = frozenset(name for name in _NATIVE if name.startswith("BYPASS_"))
refs = frozenset(name for name in _NATIVE if name.endswith("_ACTIONS"))


def __getattr__(name: str) -> str:
    if name not in _NATIVE and name not in _IMPLIED:
        raise UnsupportedError(f"state option {name}")
    return name


class SimStateOptions(MutableSet[str]):
    def __init__(self, state: Pointer) -> None:
        self._state = state

    def _set(self, name: str, is_on: bool) -> None:
        if __getattr__(name) in _NATIVE:
            check(lib.warren_state_set_option(self._state, encode(name), is_on))
        elif name == "STRICT_PAGE_ACCESS" and is_on:
            self.discard("SYMBOL_FILL_UNCONSTRAINED_MEMORY")

    def add(self, value: str) -> None:
        self._set(value, True)

    def discard(self, value: str) -> None:
        self._set(value, False)

    def update(self, values: Iterable[str]) -> None:
        for name in values:
            self.add(name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(lib.warren_state_has_option(self._state, encode(name)))

    def __iter__(self) -> Iterator[str]:
        return (name for name in _NATIVE if name in self)

    def __len__(self) -> int:
        return sum(name in self for name in _NATIVE)
