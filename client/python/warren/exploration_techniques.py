"""The base of your own techniques, and the stock ones. docs/steering.md says what those do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ._native import NULL, Pointer, Struct, call, check, decode, encode, ffi, lib, listed
from .conditions import StateTest, state_test
from .engines import SimSuccessors, optional
from .errors import Partial, UnsupportedError, refuse_arguments
from .manager import SimulationManager, explore_fields
from .stashes import fill, new_list, states_in
from .state import SimState

if TYPE_CHECKING:
    from .analyses import CFG
    from .project import Project

_HOOKS = ("setup", "complete", "step", "filter", "selector", "step_state", "successors")


class ExplorationTechnique(Partial):
    """Override any of the seven hooks, and pass the keywords on. A manager that has one runs in lockstep."""

    project: Project
    _handle: Pointer = None

    def setup(self, simgr: SimulationManager) -> None:
        pass

    def complete(self, simgr: SimulationManager) -> bool:
        return False

    def step(self, simgr: SimulationManager, stash: str = "active", **kwargs: Any) -> SimulationManager:
        return simgr.step(stash=stash, **kwargs)

    def filter(self, simgr: SimulationManager, state: SimState, **kwargs: Any) -> Any:
        return simgr.filter(state, **kwargs)

    def selector(self, simgr: SimulationManager, state: SimState, **kwargs: Any) -> bool:
        return simgr.selector(state, **kwargs)

    def step_state(
        self, simgr: SimulationManager, state: SimState, **kwargs: Any
    ) -> dict[str | None, list[SimState]]:
        return simgr.step_state(state, **kwargs)

    def successors(self, simgr: SimulationManager, state: SimState, **kwargs: Any) -> SimSuccessors:
        return simgr.successors(state, **kwargs)

    def _overridden(self) -> list[str]:
        return [
            name
            for name in _HOOKS
            if name in vars(self) or getattr(type(self), name) is not vars(ExplorationTechnique)[name]
        ]

    def _bind(self, project: Project) -> Pointer:
        if self._handle is None:
            self.project = project
            self._handle = ffi.gc(self._create(), lib.warren_technique_unref)
        return self._handle

    def _make(self, function: Pointer, *arguments: object, options: str, **fields: object) -> Pointer:
        self._options = Struct(options, **fields)
        return call(function, *arguments, self._options.pointer)

    def _create(self) -> Pointer:
        hooks = _Hooks(self)
        overridden = {name: getattr(hooks, name) for name in self._overridden()}
        return self._make(
            lib.warren_technique_new, options="technique_options", name=type(self).__name__, **overridden
        )


class _Hooks:
    """A technique's methods, as the fields of `warren_technique_options`."""

    def __init__(self, technique: ExplorationTechnique) -> None:
        self._technique = technique

    def _ask(self, hook: Callable[..., Any], manager: Pointer, state: Pointer, options: Pointer) -> Any:
        return hook(SimulationManager._of(manager), self._technique.project._borrow(state), _outer=options)

    def setup(self, _: Pointer, manager: Pointer) -> None:
        self._technique.setup(SimulationManager._of(manager))

    def complete(self, result: Pointer, _: Pointer, manager: Pointer) -> None:
        result[0] = bool(self._technique.complete(SimulationManager._of(manager)))

    def step(self, _: Pointer, manager: Pointer, options: Pointer) -> None:
        stash, target = decode(options.stash), decode(options.target_stash)
        keywords = {"_outer": options} | ({} if target == stash else {"target_stash": target})
        self._technique.step(SimulationManager._of(manager), stash=stash, **keywords)

    def filter(self, filing: Pointer, _: Pointer, manager: Pointer, *given: Pointer) -> None:
        SimulationManager._of(manager)._file(filing, self._ask(self._technique.filter, manager, *given))

    def selector(self, result: Pointer, _: Pointer, *given: Pointer) -> None:
        result[0] = bool(self._ask(self._technique.selector, *given))

    def step_state(self, buckets: Pointer, _: Pointer, *given: Pointer) -> None:
        for stash, states in self._ask(self._technique.step_state, *given).items():
            fill(lib.warren_buckets_get(buckets, NULL if stash is None else encode(stash)), states)

    def successors(self, result: Pointer, _: Pointer, *given: Pointer) -> None:
        successors = self._ask(self._technique.successors, *given)
        result[0] = lib.warren_successors_ref(successors._handle)


class TechniqueBuilder(ExplorationTechnique):
    """Takes the hooks as functions, which get no `self`."""

    def __init__(self, **hooks: Callable[..., Any] | None) -> None:
        refuse_arguments("TechniqueBuilder", {name: hooks[name] for name in hooks if name not in _HOOKS})
        vars(self).update({name: hook for name, hook in hooks.items() if hook})


class _Stock(ExplorationTechnique):
    """One of the library's. Its constructor says how to make it once the project is known."""

    _recipe: Callable[[], Pointer]

    def _create(self) -> Pointer:
        if overridden := self._overridden():
            raise UnsupportedError(
                f"way to override `{overridden[0]}` of a stock technique", "add one of your own"
            )
        return self._recipe()

    def _plain(self, function: Pointer, *arguments: object) -> None:
        given = [encode(each) if isinstance(each, str) else each for each in arguments]
        self._recipe = lambda: call(function, self.project._handle, *given)

    def _with_options(self, name: str, fields: Callable[[], dict[str, Any]], options: str = "") -> None:
        function, options = getattr(lib, f"warren_technique_{name}"), f"{options or name}_options"
        self._recipe = lambda: self._make(function, self.project._handle, options=options, **fields())

    def _number(self, function: Callable[..., float] | None) -> object:
        """As a callback that gives a number for some states."""

        def ask(result: Pointer, _: Pointer, *states: Pointer) -> None:
            assert function
            result[0] = function(*map(self.project._borrow, states))

        return function and ask


class Explorer(_Stock):
    """Takes the conditions and the stashes of `explore`."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self._recipe = lambda: self._make(
            lib.warren_technique_explorer,
            options="explore_options",
            **explore_fields(self.project, *arguments, **keywords),
        )


class Named(_Stock):
    """As `--technique NAME:KEY=VALUE,...`, which also reaches a plugin's."""

    def __init__(self, name: str, /, **parameters: object) -> None:
        texts = [ffi.new("char[]", encode(f"{key}={value}")) for key, value in parameters.items()]
        self._plain(lib.warren_technique_by_name, name, [*texts, NULL])


# ---- The order ----


class DFS(_Stock):
    def __init__(self, deferred_stash: str = "deferred") -> None:
        self._plain(lib.warren_technique_dfs, deferred_stash)


class UniqueSearch(_Stock):
    def __init__(
        self,
        similarity_func: Callable[[SimState, SimState], float] | None = None,
        deferred_stash: str = "deferred",
    ) -> None:
        fields = {"similarity_func": self._number(similarity_func), "deferred_stash": deferred_stash}
        self._with_options("unique_search", lambda: fields)


class StochasticSearch(_Stock):
    def __init__(
        self, start_state: SimState | None = None, restart_prob: float = 0.0001, seed: int = 42
    ) -> None:
        fields = optional("restart_prob", restart_prob) | optional("seed", seed)
        self._with_options(
            "stochastic_search", lambda: fields | {"start_state": start_state and start_state._handle}
        )


class ExecuteAddressGoal:
    """With `test`, only a state that passes it there satisfies the goal."""

    def __init__(self, addr: int, test: StateTest | None = None) -> None:
        self.addr, self.test = addr, test


class Director(_Stock):
    def __init__(
        self,
        peek_blocks: int = 100,
        peek_functions: int = 5,
        goals: Iterable[ExecuteAddressGoal] = (),
        goal_satisfied_callback: Callable[[ExecuteAddressGoal, SimState, SimulationManager], object]
        | None = None,
        num_fallback_states: int = 5,
    ) -> None:
        self._goals = list(goals)

        def satisfied(_: Pointer, goal: int, state: Pointer, manager: Pointer) -> None:
            assert goal_satisfied_callback
            goal_satisfied_callback(
                self._goals[goal], self.project._borrow(state), SimulationManager._of(manager)
            )

        def fields() -> dict[str, Any]:
            native = [
                {"address": goal.addr, "test": state_test(self.project, goal.test)} for goal in self._goals
            ]
            return listed("goals", "goal_count", native) | {
                "peek_blocks": peek_blocks,
                "peek_functions": peek_functions,
                "num_fallback_states": num_fallback_states,
                "goal_satisfied_callback": goal_satisfied_callback and satisfied,
            }

        self._with_options("director", fields)

    def add_goal(self, goal: ExecuteAddressGoal) -> None:
        if self._handle is not None:
            raise UnsupportedError("Director.add_goal after use_technique")
        self._goals.append(goal)


# ---- Bounds ----


class LengthLimiter(_Stock):
    def __init__(self, max_length: int, drop: bool = False) -> None:
        self._plain(lib.warren_technique_length_limiter, max_length, drop)


def _addresses(places: Iterable[Any] | None, project: Project) -> list[int] | None:
    """Of numbers, symbols' names, or what has an `addr`."""
    return None if places is None else [project._address(getattr(place, "addr", place)) for place in places]


class LoopSeer(_Stock):
    """`bound_reached` gets a state that is past the bound, and says whether to discard it."""

    _name = "loop_seer"

    def __init__(
        self,
        cfg: CFG | None = None,
        functions: Iterable[Any] | None = None,
        loops: Iterable[int] | None = None,
        use_header: bool = False,
        bound: int | None = None,
        bound_reached: StateTest | None = None,
        discard_stash: str = "spinning",
        limit_concrete_loops: bool = True,
    ) -> None:
        def fields() -> dict[str, Any]:
            return {
                "cfg": cfg and cfg._handle,
                "use_header": use_header,
                "bound_reached": state_test(self.project, bound_reached),
                "discard_stash": discard_stash,
                "spare_concrete_loops": not limit_concrete_loops,
                **optional("bound", bound),
                **listed("functions", "function_count", _addresses(functions, self.project)),
                **listed("loops", "loop_count", loops),
            }

        self._with_options(self._name, fields, "loop_seer")

    def trips(self, state: SimState, header: int) -> int:
        return int(call(lib.warren_loop_seer_trips, self._handle or NULL, state._handle, header))


class LocalLoopSeer(LoopSeer):
    _name = "local_loop_seer"

    def __init__(
        self,
        bound: int | None = None,
        bound_reached: StateTest | None = None,
        discard_stash: str = "spinning",
    ) -> None:
        super().__init__(bound=bound, bound_reached=bound_reached, discard_stash=discard_stash)


class Bucketizer(_Stock):
    def __init__(self) -> None:
        self._plain(lib.warren_technique_bucketizer)


class Timeout(_Stock):
    def __init__(self, timeout: float) -> None:
        self._plain(lib.warren_technique_timeout, timeout)


class StubStasher(_Stock):
    def __init__(self) -> None:
        self._plain(lib.warren_technique_stub_stasher)


class Oppologist(_Stock):
    def __init__(self) -> None:
        self._plain(lib.warren_technique_oppologist)


# ---- Merging ----


class Veritesting(_Stock):
    def __init__(
        self,
        boundaries: Iterable[int] | None = None,
        loop_unrolling_limit: int | None = None,
        enable_function_inlining: bool = False,
        terminator: StateTest | None = None,
        deviation_filter: StateTest | None = None,
    ) -> None:
        def fields() -> dict[str, Any]:
            return {
                "enable_function_inlining": enable_function_inlining,
                "terminator": state_test(self.project, terminator),
                "deviation_filter": state_test(self.project, deviation_filter),
                **optional("loop_unrolling_limit", loop_unrolling_limit),
                **listed("boundaries", "boundary_count", boundaries),
            }

        self._with_options("veritesting", fields)


class ManualMergepoint(_Stock):
    def __init__(self, address: int, wait_counter: int = 10, prune: bool = True) -> None:
        fields = {"address": address, "wait_counter": wait_counter, "no_prune": not prune}
        self._with_options("manual_mergepoint", lambda: fields)


# ---- Following a trace or a slice ----


class TracingMode:
    Strict: int = lib.WARREN_TRACE_STRICT
    Permissive: int = lib.WARREN_TRACE_PERMISSIVE
    CatchDesync: int = lib.WARREN_TRACE_CATCH_DESYNC


class Tracer(_Stock):
    def __init__(
        self,
        trace: Sequence[int],
        resiliency: bool = False,
        keep_predecessors: int = 0,
        crash_addr: int | None = None,
        copy_states: bool = False,
        fast_forward_to_entry: bool = True,
        mode: int = TracingMode.Strict,
        aslr: bool = True,
        follow_unsat: bool = False,
    ) -> None:
        fields = listed("trace", "trace_count", trace) | {
            "resiliency": resiliency,
            "keep_predecessors": keep_predecessors,
            "crash_addr": crash_addr,
            "copy_states": copy_states,
            "no_fast_forward_to_entry": not fast_forward_to_entry,
            "mode": mode,
            "no_aslr": not aslr,
            "follow_unsat": follow_unsat,
        }
        self._with_options("tracer", lambda: fields)

    @property
    def predecessors(self) -> list[SimState]:
        native = new_list()
        check(lib.warren_tracer_predecessors(native, self._handle or NULL))
        return states_in(self.project, native)


class DrillerCore(_Stock):
    def __init__(self, trace: Sequence[int], fuzz_bitmap: bytes | None = None) -> None:
        bitmap = fuzz_bitmap or b""
        self._plain(lib.warren_technique_driller_core, list(trace), len(trace), bitmap or NULL, len(bitmap))


class Slicecutor(_Stock):
    """`annotated_cfg` is a graph of the edges to take, and `whitelists` the statements of some blocks."""

    def __init__(
        self,
        annotated_cfg: CFG,
        force_taking_exit: bool = False,
        force_sat: bool = False,
        whitelists: dict[int, list[int]] | None = None,
    ) -> None:
        blocks = [
            {"address": address, **listed("whitelist", "whitelist_count", statements)}
            for address, statements in (whitelists or {}).items()
        ]
        fields = {
            "annotated_cfg": annotated_cfg._handle,
            "force_taking_exit": force_taking_exit,
            "force_sat": force_sat,
        }
        self._with_options("slicecutor", lambda: fields | listed("blocks", "block_count", blocks))


# ---- Memory and processors ----


class Spiller(_Stock):
    def __init__(
        self,
        src_stash: str = "active",
        min: int = 5,
        max: int = 10,
        staging_stash: str = "spill_stage",
        staging_min: int = 10,
        staging_max: int = 20,
        priority_key: Callable[[SimState], float] | None = None,
    ) -> None:
        fields = {
            "src_stash": src_stash,
            "min": min,
            "max": max,
            "staging_stash": staging_stash,
            "staging_min": staging_min,
            "staging_max": staging_max,
            "priority_key": self._number(priority_key),
        }
        self._with_options("spiller", lambda: fields)


class MemoryWatcher(_Stock):
    def __init__(self, min_memory: int = 512, memory_stash: str = "lowmem") -> None:
        self._plain(lib.warren_technique_memory_watcher, min_memory, memory_stash)


class Threading(_Stock):
    def __init__(self, threads: int = 8) -> None:
        self._plain(lib.warren_technique_threading, threads)


def __getattr__(name: str) -> Any:
    raise UnsupportedError(f"technique {name}")
