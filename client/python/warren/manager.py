"""The simulation manager. docs/manager.md says where each call runs, and what is durable."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ._native import (
    NULL,
    Pointer,
    Struct,
    call,
    callback,
    check,
    codes_caught_by,
    decode,
    encode,
    ffi,
    lib,
    listed,
    names,
    program,
)
from .conditions import Condition, StateTest, condition_fields, state_test
from .engines import SimSuccessors, optional, step_parameters
from .errors import MisuseError, UnsupportedError
from .stashes import (
    ErrorRecord,
    ErrorRecords,
    Multiplexer,
    Result,
    Stash,
    Stashes,
    fill,
    handles_of,
    result_of,
    states_in,
    states_of,
)
from .state import SimState

if TYPE_CHECKING:
    from .analyses import CFG
    from .exploration_techniques import ExplorationTechnique
    from .project import Project

T = TypeVar("T", bound="ExplorationTechnique")
States = list[SimState]

# Python handles a signal when it next runs any code, so this is what makes Ctrl-C end a long call.
_POLL = callback(ffi.typeof("struct warren_error *(*)(void *)"), lambda _: None)

_MANAGERS: weakref.WeakValueDictionary[Pointer, SimulationManager] = weakref.WeakValueDictionary()
_ATTRIBUTES = ("project", "techniques")


def explore_fields(
    project: Project,
    find: Condition = None,
    avoid: Condition = None,
    find_stash: str = "found",
    avoid_stash: str = "avoid",
    cfg: CFG | None = None,
    num_find: float = 1,
    avoid_priority: bool = False,
) -> dict[str, Any]:
    return {
        "find": condition_fields(project, find),
        "avoid": condition_fields(project, avoid),
        "find_stash": find_stash,
        "avoid_stash": avoid_stash,
        "cfg": cfg and cfg._handle,
        "num_find": int(min(num_find, 2**64 - 1)),
        "avoid_priority": avoid_priority,
    }


def _resilience_fields(
    resilience: bool | type[BaseException] | Iterable[type[BaseException]] | None,
) -> dict[str, Any]:
    if resilience is None or resilience is True:
        return {"resilience": lib.WARREN_RESILIENCE_ALL if resilience else lib.WARREN_RESILIENCE_DEFAULT}
    kinds = (resilience,) if isinstance(resilience, type) else tuple(resilience or ())
    codes = sum(1 << code for code in codes_caught_by(kinds))
    return {"resilience": lib.WARREN_RESILIENCE_LISTED, "resilient_codes": codes}


def _free(handle: Pointer, kept: object, process: int) -> None:
    """Its callbacks are kept until now. After a fork, its workers and its store are still the parent's."""
    if os.getpid() == process:
        lib.warren_manager_unref(handle)


class SimulationManager:
    """With `coordinator` it is a job in that cluster, and with `store` one in a local store."""

    ALL, DROP = "_ALL", "_DROP"

    project: Project
    techniques: list[ExplorationTechnique]
    _handle: Pointer
    _kept: list[object]
    _is_durable = False

    def __init__(
        self,
        project: Project,
        active_states: Iterable[SimState] | None = None,
        stashes: Mapping[str, Iterable[SimState]] | None = None,
        hierarchy: object = None,
        resilience: Any = None,
        save_unsat: bool = False,
        save_unconstrained: bool = True,
        auto_drop: Iterable[str] = (),
        errored: Iterable[ErrorRecord] | None = None,
        completion_mode: Callable[[Iterable[bool]], object] = any,
        techniques: Iterable[ExplorationTechnique] = (),
        suggestions: bool = True,
        veritesting: bool = False,
        veritesting_options: Mapping[str, Any] | None = None,
        threads: int | None = None,
        workers: int | None = None,
        coordinator: str | None = None,
        keys: str | os.PathLike[str] | None = None,
        name: str | None = None,
        store: str | os.PathLike[str] | None = None,
        _open: Pointer = lib.warren_manager_new,
    ) -> None:
        def fold(complete: Pointer, _: Pointer, answers: Pointer, count: int) -> None:
            complete[0] = bool(completion_mode(ffi.unpack(answers, count)))

        folding = callback(ffi.typeof("struct warren_error *(*)(bool *, void *, const bool *, size_t)"), fold)
        active = None if active_states is None else handles_of(active_states)
        contents = stashes and [
            {"name": key, **listed("states", "count", handles_of(stashes[key]))} for key in stashes
        ]
        if stashes and "active" in stashes and active:
            active = [handle for handle in active if handle not in handles_of(stashes["active"])]
        options = Struct(
            "manager_options",
            no_hierarchy=hierarchy is False,
            save_unsat=save_unsat,
            auto_drop=[*auto_drop, *([] if save_unconstrained else ["unconstrained"])],
            completion_mode=lib.WARREN_COMPLETE_ALL if completion_mode is all else lib.WARREN_COMPLETE_ANY,
            completion_func=None if completion_mode in (any, all) else folding,
            suggest=_suggest if suggestions else None,
            coordinator=coordinator,
            keys=keys,
            name=name,
            store=store,
            workers=workers or threads,
            executable=program,
            poll=_POLL,
            **_resilience_fields(resilience),
            **listed("active_states", "active_count", active),
            **listed("stashes", "stash_count", contents),
            **listed("errored", "errored_count", errored and [record._handle for record in errored]),
        )
        self._adopt(project, call(_open, project._handle, options.pointer), [folding], [])
        self._is_durable = bool(coordinator or store) or _open != lib.warren_manager_new
        if veritesting:
            from .exploration_techniques import Veritesting

            self.use_technique(Veritesting(**veritesting_options or {}))
        for technique in techniques:
            self.use_technique(technique)

    @classmethod
    def attach(cls, project: Project, **keywords: Any) -> Self:
        """The manager of the job that `Project.attach` has opened."""
        return cls(project, _open=lib.warren_manager_attach, **keywords)

    def _adopt(
        self, project: Project, handle: Pointer, kept: list[object], techniques: list[ExplorationTechnique]
    ) -> None:
        self.project, self.techniques, self._handle, self._kept = project, techniques, handle, kept
        self._free = weakref.finalize(self, _free, handle, kept, os.getpid())
        _MANAGERS[handle] = self

    @staticmethod
    def _of(handle: Pointer) -> SimulationManager:
        return _MANAGERS[handle]

    def copy(self, deep: bool = False) -> Self:
        made = object.__new__(type(self))
        made._adopt(
            self.project, call(lib.warren_manager_copy, self._handle, deep), self._kept, self.techniques[:]
        )
        return made

    __copy__ = copy

    # ---- As a job ----

    @property
    def job(self) -> int:
        """Its id at the coordinator, or 0."""
        return int(lib.warren_manager_job(self._handle))

    def sync(self) -> None:
        check(lib.warren_manager_sync(self._handle))

    def close(self) -> None:
        """Writes a job's last changes, and stops the private workers."""
        if self._free.alive:
            try:
                if self._is_durable:
                    self.sync()
            finally:
                del self._handle
                self._free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def interrupt(self) -> None:
        """From another thread: has the call in progress raise Interrupted."""
        if self._free.alive:
            lib.warren_manager_interrupt(self._handle)

    @property
    def result(self) -> Result:
        return result_of(self._handle)

    # ---- Stashes ----

    @property
    def stashes(self) -> Stashes:
        return Stashes(self)

    @property
    def errored(self) -> ErrorRecords:
        return ErrorRecords(self)

    def __getattr__(self, name: str) -> Any:
        if name == "_handle":
            raise MisuseError("the manager is closed")
        if not name.startswith("_"):
            if name in self.stashes:
                return Stash(self, name)
            form, _, stash = name.partition("_")
            if form in ("one", "mp") and stash in self.stashes:
                return Stash(self, stash)[0] if form == "one" else Multiplexer(Stash(self, stash))
        raise UnsupportedError(f"attribute or stash `{name}` in this manager")

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "errored":
            raise UnsupportedError("way to change `errored`")
        if not name.startswith("_") and name not in _ATTRIBUTES and name in self.stashes:
            self.stashes[name] = value
        else:
            super().__setattr__(name, value)

    def mulpyplex(self, *stashes: str) -> Multiplexer:
        return Multiplexer(state for name in stashes for state in self.stashes[name])

    def populate(self, stash: str, states: Iterable[SimState]) -> Self:
        Stash(self, stash).extend(states)
        return self

    def __repr__(self) -> str:
        if not self._free.alive:
            return "<SimulationManager, closed>"
        sizes = [f"{len(stash)} {name}" for name, stash in self.stashes.items() if stash]
        errors = f" ({len(self.errored)} errored)" if self.errored else ""
        return f"<SimulationManager with {', '.join(sizes) or 'all stashes empty'}{errors}>"

    def _do(self, function: Pointer, options: str, **fields: object) -> Self:
        given = Struct(options, **fields)
        check(function(self._handle, given.pointer))
        return self

    # ---- Stepping ----

    def _step_options(
        self,
        _outer: Pointer = NULL,
        stash: str | None = None,
        target_stash: str | None = None,
        filter_func: Callable[[SimState], Any] | None = None,
        selector_func: StateTest | None = None,
        successor_func: Callable[..., SimSuccessors] | None = None,
        step_func: Callable[[SimulationManager], object] | None = None,
        error_list: list[ErrorRecord] | None = None,
        **parameters: Any,
    ) -> Struct:
        """`_outer` is what a technique was given, and has passed on among its keywords."""
        project = self.project

        def filter_state(filing: Pointer, _: Pointer, state: Pointer) -> None:
            assert filter_func
            self._file(filing, filter_func(project._borrow(state)))

        def step_state(result: Pointer, _: Pointer, state: Pointer, given: Pointer) -> None:
            assert successor_func
            passed = {"_parameters": given} if parameters else {}
            successors = successor_func(project._borrow(state), **passed)
            result[0] = lib.warren_successors_ref(successors._handle)

        def record(_: Pointer, handle: Pointer) -> None:
            assert error_list is not None
            error_list.append(ErrorRecord(project, lib.warren_error_record_ref(handle)))

        inherited = _outer.parameters if _outer else NULL
        return Struct(
            "step_options",
            _outer,
            stash=stash,
            target_stash=target_stash or (NULL if stash else None),
            filter_func=filter_func and filter_state,
            selector_func=state_test(project, selector_func),
            successor_func=successor_func and step_state,
            step_func=step_func and (lambda _, handle: step_func(self)),
            error_list=None if error_list is None else record,
            parameters=step_parameters(project, inherited, **parameters) if parameters else None,
        )

    def _file(self, filing: Pointer, answer: str | tuple[str | None, SimState] | None) -> None:
        """Writes a filter's answer as a `warren_filing`."""
        stash, state = answer if isinstance(answer, tuple) else (answer, None)
        filing.stash = self._filing = NULL if stash is None else ffi.new("char[]", encode(stash))
        filing.state = NULL if state is None else lib.warren_state_ref(state._handle)

    def _run_fields(
        self, stash: str, n: int | None = None, until: Callable[[Any], object] | None = None, **keywords: Any
    ) -> dict[str, Any]:
        def ask(result: Pointer, *_: Pointer) -> None:
            assert until
            result[0] = bool(until(self))

        step = self._step_options(**keywords) if keywords else None
        return {"stash": stash, "until": until and ask, "step": step, **optional("n", n)}

    def step(self, stash: str = "active", n: int | None = None, until: Any = None, **keywords: Any) -> Self:
        """One block for each state."""
        if n is not None or until is not None:
            return self.run(stash, n, until, **keywords)
        options = self._step_options(stash=stash, **keywords)
        check(lib.warren_manager_step(self._handle, options.pointer))
        return self

    def run(
        self,
        stash: str = "active",
        n: int | None = None,
        until: Callable[[Self], object] | None = None,
        **keywords: Any,
    ) -> Self:
        return self._do(
            lib.warren_manager_run, "run_options", **self._run_fields(stash, n, until, **keywords)
        )

    def explore(
        self,
        stash: str = "active",
        n: int | None = None,
        find: Condition = None,
        avoid: Condition = None,
        find_stash: str = "found",
        avoid_stash: str = "avoid",
        cfg: CFG | None = None,
        num_find: float = 1,
        avoid_priority: bool = False,
        **keywords: Any,
    ) -> Self:
        """`num_find` may be `math.inf`."""
        fields = explore_fields(
            self.project, find, avoid, find_stash, avoid_stash, cfg, num_find, avoid_priority
        )
        run = Struct("run_options", **self._run_fields(stash, n, **keywords))
        return self._do(lib.warren_manager_explore, "explore_options", run=run, **fields)

    # ---- Techniques, and the parts of a step that they call ----

    def use_technique(self, tech: T) -> T:
        handle = tech._bind(self.project)
        check(lib.warren_manager_use_technique(self._handle, handle))
        self._kept.append(handle)
        self.techniques.append(tech)
        return tech

    def remove_technique(self, tech: T) -> T:
        if tech not in self.techniques:
            raise MisuseError("the manager does not have that technique")
        check(lib.warren_manager_remove_technique(self._handle, tech._bind(self.project)))
        self.techniques.remove(tech)
        return tech

    def complete(self) -> bool:
        return bool(call(lib.warren_manager_complete, self._handle))

    def _ask(self, function: Pointer, state: SimState, keywords: dict[str, Any]) -> Any:
        options = self._step_options(**keywords)
        return call(function, self._handle, state._handle, options.pointer)

    def filter(self, state: SimState, **keywords: Any) -> Any:
        filing = self._ask(lib.warren_manager_filter, state, keywords)
        stash = decode(filing.stash) if filing.stash else None
        return (stash, SimState(self.project, filing.state)) if filing.state else stash

    def selector(self, state: SimState, **keywords: Any) -> bool:
        return bool(self._ask(lib.warren_manager_selector, state, keywords))

    def successors(self, state: SimState, **keywords: Any) -> SimSuccessors:
        return SimSuccessors._of(self.project, self._ask(lib.warren_manager_successors, state, keywords))

    def step_state(self, state: SimState, **keywords: Any) -> dict[str | None, States]:
        """The successors by stash, where None is the step's target."""
        buckets, options = (
            ffi.gc(lib.warren_buckets_new(), lib.warren_buckets_free),
            self._step_options(**keywords),
        )
        check(lib.warren_manager_step_state(buckets, self._handle, state._handle, options.pointer))
        return {
            name: states_in(self.project, lib.warren_buckets_get(buckets, encode(name) if name else NULL))
            for name in (None, *names(lib.warren_buckets_name, buckets))
        }

    # ---- Sorting states ----

    def _move(
        self, function: Pointer, test: StateTest | None, source: str, target: str | None = None
    ) -> Self:
        test_state = state_test(self.project, test)
        return self._do(function, "move_options", from_stash=source, to_stash=target, filter_func=test_state)

    def move(self, from_stash: str, to_stash: str, filter_func: StateTest | None = None) -> Self:
        return self._move(lib.warren_manager_move, filter_func, from_stash, to_stash)

    def stash(
        self, filter_func: StateTest | None = None, from_stash: str = "active", to_stash: str = "stashed"
    ) -> Self:
        return self.move(from_stash, to_stash, filter_func)

    def unstash(
        self, filter_func: StateTest | None = None, to_stash: str = "active", from_stash: str = "stashed"
    ) -> Self:
        return self.move(from_stash, to_stash, filter_func)

    def drop(self, filter_func: StateTest | None = None, stash: str = "active") -> Self:
        return self._move(lib.warren_manager_drop, filter_func, stash)

    def prune(
        self, filter_func: StateTest | None = None, from_stash: str = "active", to_stash: str = "pruned"
    ) -> Self:
        return self._move(lib.warren_manager_prune, filter_func, from_stash, to_stash)

    def _list_function(self, function: Callable[[States], Iterable[SimState]] | None) -> object:
        """As a `warren_list_function`."""
        return function and (
            lambda result, _, *given: fill(result, function(states_of(self.project, *given)))
        )

    def split(
        self,
        stash_splitter: Callable[[States], tuple[Iterable[SimState], Iterable[SimState]]] | None = None,
        stash_ranker: Callable[[States], Iterable[SimState]] | None = None,
        state_ranker: Callable[[SimState], Any] | None = None,
        limit: int = 8,
        from_stash: str = "active",
        to_stash: str = "stashed",
    ) -> Self:
        def divide(stay: Pointer, go: Pointer, _: Pointer, states: Pointer, count: int) -> None:
            assert stash_splitter
            for native, part in zip(
                (stay, go), stash_splitter(states_of(self.project, states, count)), strict=True
            ):
                fill(native, part)

        def rank(states: States) -> States:
            """The library's own ranks are numbers, and Python's may be anything that has an order."""
            assert state_ranker
            return sorted(states, key=state_ranker)

        ranker = stash_ranker or (rank if state_ranker else None)
        return self._do(
            lib.warren_manager_split,
            "split_options",
            stash_splitter=stash_splitter and divide,
            stash_ranker=self._list_function(ranker),
            from_stash=from_stash,
            to_stash=to_stash,
            **optional("limit", limit),
        )

    def apply(
        self,
        state_func: Callable[[SimState], object] | None = None,
        stash_func: Callable[[States], Iterable[SimState]] | None = None,
        stash: str = "active",
        to_stash: str | None = None,
    ) -> Self:
        def replace(result: Pointer, _: Pointer, state: Pointer) -> None:
            assert state_func
            answer = state_func(self.project._borrow(state))
            if isinstance(answer, SimState | list | tuple | set):
                check(lib.warren_state_list_remove(result, 0, 1))
                fill(result, [answer] if isinstance(answer, SimState) else answer)

        return self._do(
            lib.warren_manager_apply,
            "apply_options",
            state_func=state_func and replace,
            stash_func=self._list_function(stash_func),
            stash=stash,
            to_stash=to_stash,
        )

    def merge(
        self,
        merge_func: Callable[..., SimState | None] | None = None,
        merge_key: Callable[[SimState], Hashable] | None = None,
        stash: str = "active",
        prune: bool = True,
    ) -> Self:
        numbers: dict[Hashable, int] = {}

        def join(merged: Pointer, _: Pointer, states: Pointer, count: int) -> None:
            assert merge_func
            if state := merge_func(*states_of(self.project, states, count)):
                merged[0] = lib.warren_state_ref(state._handle)

        def number(key: Pointer, _: Pointer, state: Pointer) -> None:
            assert merge_key
            key[0] = numbers.setdefault(merge_key(self.project._borrow(state)), len(numbers))

        return self._do(
            lib.warren_manager_merge,
            "merge_options",
            merge_func=merge_func and join,
            merge_key=merge_key and number,
            stash=stash,
            no_prune=not prune,
        )


@ffi.callback("void(void *, const char *)")  # type: ignore[untyped-decorator]
def _suggest(_: Pointer, advice: Pointer) -> None:
    import logging

    logging.getLogger("warren").info("%s", decode(advice))


def __getattr__(name: str) -> Any:
    raise UnsupportedError(f"manager.{name}")
