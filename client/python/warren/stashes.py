"""Live views of what a manager holds. A state is fetched only when it is read."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, MutableMapping, MutableSequence, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, overload

from ._native import Pointer, call, check, encode, exception_of, ffi, lib, names
from .errors import UnsupportedError, WarrenError
from .state import SimState

if TYPE_CHECKING:
    from .manager import SimulationManager
    from .project import Project

_PAGE = 256


def handles_of(states: Iterable[SimState]) -> list[Pointer]:
    return [state._handle for state in states]


def states_of(project: Project, handles: Pointer, count: int) -> list[SimState]:
    return [project._borrow(handles[index]) for index in range(count)]


def states_in(project: Project, native: Pointer) -> list[SimState]:
    """Those of a `warren_state_list`."""
    return states_of(project, lib.warren_state_list_items(native), lib.warren_state_list_count(native))


def fill(native: Pointer, states: Iterable[SimState]) -> None:
    for state in states:
        check(lib.warren_state_list_append(native, state._handle))


def new_list() -> Pointer:
    return ffi.gc(lib.warren_state_list_new(), lib.warren_state_list_free)


class Stash(MutableSequence[SimState]):
    """Reading, `append`, `extend` and `clear` touch only the states concerned. Other changes fetch all."""

    def __init__(self, manager: SimulationManager, name: str) -> None:
        self._manager, self._name = manager, encode(name)

    def __len__(self) -> int:
        return int(call(lib.warren_manager_count, self._manager._handle, self._name))

    def _range(self, first: int, count: int) -> list[SimState]:
        native = new_list()
        check(lib.warren_manager_range(native, self._manager._handle, self._name, first, count))
        return states_in(self._manager.project, native)

    @overload
    def __getitem__(self, index: int) -> SimState: ...
    @overload
    def __getitem__(self, index: slice) -> list[SimState]: ...
    def __getitem__(self, index: int | slice) -> SimState | list[SimState]:
        if isinstance(index, slice):
            places = range(len(self))[index]
            return (
                self._range(places.start, len(places))
                if places.step == 1 and places
                else [self[i] for i in places]
            )
        size = len(self)
        if not -size <= index < size:
            raise IndexError(f"the stash {self._name.decode()} has {size} states: {self._manager}")
        return self._range(index % size, 1)[0]

    def __iter__(self) -> Iterator[SimState]:
        first = 0
        while page := self[first : first + _PAGE]:
            yield from page
            first += len(page)

    def _write(self, function: Pointer, states: Iterable[SimState]) -> None:
        handles = handles_of(states)
        check(function(self._manager._handle, self._name, handles, len(handles)))

    def _assign(self, states: Iterable[SimState]) -> None:
        self._write(lib.warren_manager_assign, states)

    def __setitem__(self, index: Any, value: Any) -> None:
        states = list(self)
        states[index] = value
        self._assign(states)

    def __delitem__(self, index: int | slice) -> None:
        states = list(self)
        del states[index]
        self._assign(states)

    def insert(self, index: int, value: SimState) -> None:
        self[index:index] = [value]

    def append(self, value: SimState) -> None:
        self.extend([value])

    def extend(self, values: Iterable[SimState]) -> None:
        self._write(lib.warren_manager_populate, values)

    def clear(self) -> None:
        self._assign([])

    def reverse(self) -> None:
        self._assign(list(self)[::-1])

    def sort(self, *, key: Any, reverse: bool = False) -> None:
        self._assign(sorted(self, key=key, reverse=reverse))

    def copy(self) -> list[SimState]:
        return list(self)

    def __add__(self, other: Iterable[SimState]) -> list[SimState]:
        return [*self, *other]

    def __radd__(self, other: Iterable[SimState]) -> list[SimState]:
        return [*other, *self]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> str:
        shown = [repr(state) for state in self[:10]]
        return (
            f"[{', '.join(shown)}{f', and {len(self) - len(shown)} more' if len(self) > len(shown) else ''}]"
        )


class Stashes(MutableMapping[str, Stash]):
    """As in angr, asking for a stash that is not there makes it."""

    def __init__(self, manager: SimulationManager) -> None:
        self._manager = manager

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(
            lib.warren_manager_has_stash(self._manager._handle, encode(name))
        )

    def __getitem__(self, name: str) -> Stash:
        stash = Stash(self._manager, name)
        if name not in self:
            stash.extend([])
        return stash

    def __setitem__(self, name: str, states: Iterable[SimState]) -> None:
        is_itself = isinstance(states, Stash) and (states._manager, states._name) == (
            self._manager,
            encode(name),
        )
        if not is_itself:  # as after `+=`
            Stash(self._manager, name)._assign(states)

    def __delitem__(self, name: str) -> None:
        raise UnsupportedError("way to delete a stash", "clear it")

    def __iter__(self) -> Iterator[str]:
        return iter(names(lib.warren_manager_stash_name, self._manager._handle))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))


class Multiplexer:
    """Whatever is done to it is done to each of `mp_items`."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.mp_items = list(items)

    def __getattr__(self, name: str) -> Multiplexer:
        return Multiplexer(getattr(item, name) for item in self.mp_items)

    def __getitem__(self, key: object) -> Multiplexer:
        return Multiplexer(item[key] for item in self.mp_items)

    def __call__(self, *arguments: object, **keywords: object) -> Multiplexer:
        def pick(value: object, index: int) -> object:
            return value.mp_items[index] if isinstance(value, Multiplexer) else value

        return Multiplexer(
            item(
                *(pick(each, index) for each in arguments),
                **{key: pick(keywords[key], index) for key in keywords},
            )
            for index, item in enumerate(self.mp_items)
        )

    def __repr__(self) -> str:
        return f"MP({self.mp_items})"


class ErrorRecord:
    """A state as it was before a step that failed."""

    def __init__(self, project: Project, handle: Pointer) -> None:
        self._handle = ffi.gc(handle, lib.warren_error_record_unref)
        self.state = project._borrow(lib.warren_error_record_state(handle))
        self.error: WarrenError = exception_of(lib.warren_error_record_error(handle))
        self.traceback = self.error.trace

    def reraise(self) -> NoReturn:
        if self.traceback:
            self.error.__notes__ = [self.traceback]
        raise self.error

    def debug(self) -> None:
        """A prompt at a copy of the state."""
        sys.stdout.flush()
        check(lib.warren_error_record_debug(self._handle, sys.stdin, sys.stdout))

    def __repr__(self) -> str:
        return f'<State errored with "{self.error}">'


class ErrorRecords(Sequence[ErrorRecord]):
    def __init__(self, manager: SimulationManager) -> None:
        self._manager = manager

    def __len__(self) -> int:
        return int(lib.warren_manager_errored_count(self._manager._handle))

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        return ErrorRecord(
            self._manager.project, call(lib.warren_manager_errored, self._manager._handle, place)
        )

    def __repr__(self) -> str:
        return repr(self[:])


class Result(NamedTuple):
    verdict: str
    """"found", "exhausted" or "incomplete"."""
    complete: bool
    reasons: list[str]
    """Why it is not complete."""
    assumes: list[str]


def result_of(manager: Pointer) -> Result:
    native = ffi.gc(call(lib.warren_manager_result, manager), lib.warren_free)
    verdict = ("incomplete", "found", "exhausted")[native.verdict]
    return Result(
        verdict, native.complete, names(native.reasons.__getitem__), names(native.assumes.__getitem__)
    )
