"""`project.factory`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import claripy
from ._native import Pointer, Struct, call, check, lib, listed
from .claripy import BV, Base
from .engines import SimEngine, SimSuccessors, UberEngine, step_parameters
from .errors import MisuseError, Partial, SimExecutionError, SimValueError, UnsupportedError, refuse_arguments
from .loader import Block
from .manager import SimulationManager
from .state import SimState
from .storage import Content, content_fields

if TYPE_CHECKING:
    from .project import Project

_LENIENT = "SYMBOL_FILL_UNCONSTRAINED_MEMORY"


def _check_prototype(prototype: object) -> None:
    if any(kind in str(prototype) for kind in ("float", "double", "struct", "long long")):
        raise UnsupportedError("arguments or results but words", f"the prototype is {prototype}")


class Factory(Partial):
    def __init__(self, project: Project) -> None:
        self.project = project
        self._engines: dict[Pointer, SimEngine] = {}

    # ---- States ----

    def _state(
        self,
        function: Pointer,
        *arguments: object,
        stdin: Content | type | None = None,
        args: Sequence[Content] | None = None,
        env: Mapping[str, Content] | None = None,
        fs: Mapping[str, Content] | None = None,
        add_options: Iterable[str] | None = None,
        remove_options: Iterable[str] | None = None,
        mode: str = "symbolic",
        **others: object,
    ) -> SimState:
        refuse_arguments("a state's constructor", others | {"mode": None if mode == "symbolic" else mode})
        if isinstance(args, str | bytes):
            raise MisuseError("`args` is a list, which starts with the program's name")
        handle = self.project._handle

        def named(contents: Mapping[str, Content] | None) -> list[object] | None:
            return (
                None if contents is None else [content_fields(contents[key], handle, key) for key in contents]
            )

        given = (
            None
            if stdin is None or isinstance(stdin, type)
            else Struct("content", **content_fields(stdin, handle))
        )
        rest = None if args is None else [content_fields(argument, handle) for argument in args[1:]]
        options = Struct(
            "state_options",
            standard_input=given,
            **listed("arguments", "argument_count", rest),
            **listed("environment", "environment_count", named(env)),
            **listed("files", "file_count", named(fs)),
        )
        state = SimState(self.project, call(function, handle, *arguments, options.pointer))
        if given:
            state._notes["stdin is given"] = True
        if function != lib.warren_project_entry_state:
            state.options.add(_LENIENT)
        # Strictness comes last, to win.
        state.options.update(sorted(add_options or (), key=lambda name: name == "STRICT_PAGE_ACCESS"))
        for name in remove_options or ():
            state.options.discard(name)
        return state

    def entry_state(self, addr: int | None = None, **keywords: Any) -> SimState:
        """Every constructor takes `stdin`, `args`, `env`, `fs`, `add_options` and `remove_options`."""
        if addr is None or addr == self.project.entry:
            return self._state(lib.warren_project_entry_state, **keywords)
        return self._state(lib.warren_project_blank_state, addr, **keywords)

    full_init_state = blank_state = entry_state

    def _words(self, values: Iterable[Base | int]) -> list[Pointer]:
        words = list(values)
        for word in words:
            if not isinstance(word, BV | int):
                raise UnsupportedError(
                    f"arguments of the type {type(word).__name__}", "store it, and pass its address"
                )
        return [claripy._vector(word, self.project.arch.bits, self.project._handle) for word in words]

    def call_state(self, addr: int, *args: BV | int, prototype: object = None, **keywords: Any) -> SimState:
        """The path exits when the function returns."""
        _check_prototype(prototype)
        return self._state(lib.warren_project_call_state, addr, self._words(args), len(args), **keywords)

    def callable(self, addr: int, **keywords: Any) -> Callable:
        return Callable(self.project, addr, **keywords)

    # ---- Managers, steps and blocks ----

    def simulation_manager(
        self, thing: SimState | Iterable[SimState] | None = None, **keywords: Any
    ) -> SimulationManager:
        return SimulationManager(self.project, [thing] if isinstance(thing, SimState) else thing, **keywords)

    simgr = simulation_manager

    def successors(self, state: SimState, **parameters: Any) -> SimSuccessors:
        given = step_parameters(self.project, **parameters)
        handle = call(lib.warren_project_successors, self.project._handle, state._handle, given.pointer)
        return SimSuccessors._of(self.project, handle)

    def block(
        self,
        addr: int,
        size: int | None = None,
        num_inst: int | None = None,
        backup_state: SimState | None = None,
    ) -> Block:
        state = backup_state and backup_state._handle
        options = Struct("block_options", backup_state=state, max_size=size, num_inst=num_inst)
        return Block(call(lib.warren_project_block, self.project._handle, addr, options.pointer))

    def _engine(self, handle: Pointer) -> SimEngine:
        """One that Python did not make is the library's own."""
        if handle not in self._engines:
            object.__new__(UberEngine)._adopt(self.project, lib.warren_engine_ref(handle))
        return self._engines[handle]

    @property
    def default_engine(self) -> SimEngine:
        return self._engine(lib.warren_project_default_engine(self.project._handle))

    @default_engine.setter
    def default_engine(self, engine: SimEngine) -> None:
        check(lib.warren_project_set_default_engine(self.project._handle, engine._handle))


class Callable(Partial):
    """A function of the program's. Its paths are merged, and its result is a word."""

    result_state: SimState

    def __init__(self, project: Project, addr: int, concrete_only: bool = False, **keywords: Any) -> None:
        self._project, self._address, self._is_concrete, self._keywords = (
            project,
            addr,
            concrete_only,
            keywords,
        )

    def perform_call(self, *args: BV | int) -> None:
        factory = self._project.factory
        manager = factory.simulation_manager(factory.call_state(self._address, *args, **self._keywords)).run()
        self.result_path_group = manager
        for record in manager.errored:
            record.reraise()
        if not manager.deadended or not manager.result.complete:
            raise SimExecutionError(f"the function did not return: {manager}")
        if self._is_concrete and len(manager.deadended) + len(manager.crashed) > 1:
            raise SimValueError("the function forked, in spite of concrete_only")
        first, *others = manager.deadended
        self.result_state = first.merge(*others)[0] if others else first

    def __call__(self, *args: BV | int) -> BV:
        self.perform_call(*args)
        return BV(call(lib.warren_binding_result, self.result_state._handle))
