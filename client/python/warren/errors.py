"""What Warren raises. Each code of libwarren has a class."""

from __future__ import annotations

from typing import TYPE_CHECKING


class WarrenError(Exception):
    trace = ""
    """Lines that say how the failure was reached, if any do."""


class MisuseError(WarrenError, ValueError):
    """A call that can never be right, such as one with operands of different widths."""


class InputError(WarrenError, ValueError):
    """A file, an option or a name is not what it must be."""


class DamagedError(WarrenError):
    """A record, a message or a store is not what was written."""


class ClusterError(WarrenError):
    """The host or the cluster refused something."""


class SimSolverError(WarrenError):
    """The solver has no answer of the kind that was asked for."""


class SimValueError(SimSolverError):
    """A value has more or fewer solutions than the call can take."""


class SimUnsatError(SimValueError):
    """The constraints have no solution."""


class SimUndecidedError(SimSolverError):
    """The solver gave up."""


class SimExecutionError(WarrenError):
    """The engine cannot go on, or memory is not mapped."""


class CallbackError(WarrenError):
    """An error record's stand-in for what a callback raised."""


class Interrupted(WarrenError):
    """`SimulationManager.interrupt` has ended the call."""


class UnsupportedError(WarrenError, AttributeError, NotImplementedError):
    """Warren lacks the named part of angr."""

    def __init__(self, what: str, advice: str = "") -> None:
        super().__init__(f"Warren has no {what}" + (f"; {advice}" if advice else ""))


AngrError = SimError = WarrenError
SimMemoryError = SimEngineError = SimExecutionError


def refuse_arguments(function: str, arguments: dict[str, object]) -> None:
    """For the keywords that are left over. None stands for angr's default, and passes."""
    for name, value in arguments.items():
        if value is not None:
            raise UnsupportedError(f"argument `{name}` of {function}")


class Partial:
    """A base for what has only part of its counterpart in angr."""

    __slots__ = ()

    def _lacks(self, name: str) -> UnsupportedError:
        return UnsupportedError(f"{type(self).__name__}.{name}")

    # Type checkers should go on reporting such names.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            raise self._lacks(name)


class View(Partial):
    """A part of a state that is made anew for each use, so that an attribute set on it would be lost."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            if not name.startswith("_"):
                raise UnsupportedError(f"way to set {type(self).__name__}.{name}")
            object.__setattr__(self, name, value)


def __getattr__(name: str) -> type[WarrenError]:
    raise UnsupportedError(f"errors.{name}")
