"""What `find` and `avoid` take. All but a function is data, which the workers can test at full speed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from ._native import Pointer, listed
from .claripy import BV
from .errors import MisuseError
from .state import SimState

if TYPE_CHECKING:
    from .project import Project

StateTest: TypeAlias = Callable[[SimState], object]
Condition: TypeAlias = "int | str | BV | StateTest | Iterable[Condition] | None"


def output(text: bytes | str, fd: int = 1) -> str:
    """Standard output, or with `fd` 2 standard error, contains the text."""
    if fd not in (1, 2):
        raise MisuseError("a condition is on descriptor 1 or 2")
    return ("stdout:" if fd == 1 else "stderr:") + os.fsdecode(text)


def exits(code: int) -> str:
    return f"exit:{code}"


def crashes() -> str:
    return "crash"


def state_test(
    project: Project, test: StateTest | None
) -> Callable[[Pointer, Pointer, Pointer], None] | None:
    """As a `warren_state_test`."""
    if test is None:
        return None

    def ask(result: Pointer, _: Pointer, state: Pointer) -> None:
        result[0] = bool(test(project._borrow(state)))

    return ask


def condition_fields(project: Project, condition: Condition) -> dict[str, Any]:
    """Those of a `warren_condition`."""
    addresses: list[int] = []
    places: list[str] = []
    tests: list[StateTest] = []
    waiting = [condition]
    for part in waiting:
        if isinstance(part, BV | int):
            addresses.append(part if isinstance(part, int) else part.concrete_value)
        elif isinstance(part, str):
            places.append(part)
        elif isinstance(part, bytes):
            raise MisuseError(f"for text in the output, write warren.output({part!r})")
        elif callable(part):
            tests.append(part)
        elif part is not None:
            waiting.extend(part)
    test = (lambda state: any(each(state) for each in tests)) if len(tests) > 1 else next(iter(tests), None)
    return {"where": places or None, "test": state_test(project, test)} | listed(
        "addresses", "address_count", addresses or None
    )
