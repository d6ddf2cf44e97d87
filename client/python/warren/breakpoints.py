"""`state.inspect`. docs/engines.md lists the events and their attributes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import claripy
from ._native import Pointer, Struct, call, check, decode, encode, lib, listed, names, number_of
from .claripy import BV, Base, Bool
from .errors import MisuseError, UnsupportedError

if TYPE_CHECKING:
    from .state import SimState

BP_BEFORE, BP_AFTER, BP_BOTH = "before", "after", "both"

_TIMES = {BP_BEFORE: lib.WARREN_BEFORE, BP_AFTER: lib.WARREN_AFTER, BP_BOTH: lib.WARREN_BOTH}
_NUMBER_ENDINGS = ("_addr", "_length", "_num", "_offset", "_size")
_NUMBERS = ("address", "instruction", "mapped_address", "statement")


class BP:
    """Further keywords are attributes that must have that value. With NAME_unique=False, that may have it."""

    def __init__(
        self,
        when: str = BP_BEFORE,
        enabled: bool = True,
        condition: Callable[[SimState], object] | None = None,
        action: Callable[[SimState], object] | None = None,
        **tests: Base | int | str,
    ) -> None:
        self.when, self.enabled, self.condition, self.action, self.tests = (
            when,
            enabled,
            condition,
            action,
            tests,
        )
        self._id = 0

    def _test(self, name: str, project: Pointer) -> dict[str, object]:
        value = self.tests[name]
        fields: dict[str, object] = {
            "attribute": name,
            "may_equal": not self.tests.get(f"{name}_unique", True),
        }
        if isinstance(value, Base):
            return fields | {"expr": value._in(project)}
        return fields | {"text" if isinstance(value, str) else "number": value}

    def _fire(self, state: SimState) -> None:
        if not self.enabled or (self.condition is not None and not self.condition(state)):
            return
        if self.action is None:
            breakpoint()
        else:
            self.action(state)


class SimInspector:
    """While a breakpoint's action runs, the event's attributes are this object's."""

    _state: SimState

    def __init__(self, state: SimState) -> None:
        vars(self)["_state"] = state

    def b(self, event_type: str, *arguments: Any, **keywords: Any) -> BP:
        made = BP(*arguments, **keywords)
        self.add_breakpoint(event_type, made)
        return made

    make_breakpoint = b

    def add_breakpoint(self, event_type: str, bp: BP) -> None:
        project = self._state.project

        def act(_: Pointer, inspection: Pointer) -> None:
            state = project._borrow(lib.warren_inspection_state(inspection))
            state._inspection = inspection
            try:
                bp._fire(state)
            finally:
                state._inspection = None

        tests = [bp._test(name, project._handle) for name in bp.tests if not name.endswith("_unique")]
        options = Struct(
            "breakpoint_options",
            event=number_of(event_type, lib.warren_event_name, "event"),
            when=_TIMES[bp.when],
            action=act,
            **listed("tests", "test_count", tests),
        )
        bp._id = call(lib.warren_inspect_add_breakpoint, self._state._handle, options.pointer)
        project._kept.append(options)

    def remove_breakpoint(self, event_type: str, bp: BP) -> None:
        check(lib.warren_inspect_remove_breakpoint(self._state._handle, bp._id))

    @property
    def attrs(self) -> SimInspector:
        return self

    def _inspection(self, name: str) -> Pointer:
        """None if the attribute is another event's."""
        inspection = self._state._inspection
        if inspection and name in names(lib.warren_event_attribute, lib.warren_inspection_event(inspection)):
            return inspection
        if not any(name in names(lib.warren_event_attribute, event) for event in range(lib.WARREN_EVENTS)):
            raise UnsupportedError(f"inspect.{name}")
        return None

    def __getattr__(self, name: str) -> Any:
        inspection = self._inspection(name)
        if not inspection:
            return None
        if text := lib.warren_inspection_text(inspection, encode(name)):
            return decode(text)
        handle = call(lib.warren_inspection_get, inspection, encode(name))
        if not handle:
            return None
        value = BV(handle)
        if value.concrete and (name in _NUMBERS or name.endswith(_NUMBER_ENDINGS)):
            return value.concrete_value
        return value._as(Bool) if name.endswith(("_condition", "_constraints", "_guard")) else value

    def __setattr__(self, name: str, value: Base | int | bytes) -> None:
        inspection = self._inspection(name)
        if not inspection:
            raise MisuseError(f"{name} can be written only during its event")
        old = call(lib.warren_inspection_get, inspection, encode(name))
        size = len(BV(old)) if old else self._state.arch.bits
        handle = claripy._vector(value, size, self._state.project._handle)
        check(lib.warren_inspection_set(inspection, encode(name), handle))
