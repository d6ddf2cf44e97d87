"""One step of one state. An engine is a class, whose bases are its layers from the left."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any, ClassVar

from . import claripy
from ._native import NULL, Pointer, Struct, call, check, decode, each, ffi, lib, listed, number_of
from .claripy import BV, Truth
from .errors import Partial, UnsupportedError, refuse_arguments
from .history import Address, address_fields, address_of, jumpkind_name
from .loader import Block
from .state import SimState

if TYPE_CHECKING:
    from .procedures import SimProcedure
    from .project import Project

_DEFAULT_STATEMENT = "default"


def optional(name: str, value: object) -> dict[str, Any]:
    """The two fields of a value that a struct may lack."""
    return {} if value is None else {f"has_{name}": True, name: value}


def _statement(index: int | str | None) -> Any:
    return lib.WARREN_DEFAULT_STATEMENT if index == _DEFAULT_STATEMENT else index


def step_parameters(
    project: Project,
    _parameters: Pointer = NULL,
    engine: SimEngine | None = None,
    inline: bool | None = None,
    force_addr: Address | int | None = None,
    procedure: SimProcedure | None = None,
    irsb: Block | None = None,
    skip_stmts: int | None = None,
    last_stmt: int | str | None = None,
    whitelist: Iterable[int | str] | None = None,
    thumb: bool | None = None,
    extra_stop_points: Iterable[int] | None = None,
    opt_level: int | None = None,
    insn_bytes: bytes | None = None,
    size: int | None = None,
    num_inst: int | None = None,
    traceflags: int | None = None,
    **others: object,
) -> Struct:
    """`_parameters` is what a callback was given, and has passed on among its keywords."""
    refuse_arguments("a step", others)
    if _parameters and _parameters.extra_stop_point_count and extra_stop_points is not None:
        earlier = ffi.unpack(_parameters.extra_stop_points, _parameters.extra_stop_point_count)
        extra_stop_points = {*earlier, *extra_stop_points}
    return Struct(
        "step_parameters",
        _parameters,
        engine=engine and engine._handle,
        is_inline=inline,
        procedure=procedure and procedure._options(project, can_continue=False),
        irsb=irsb and irsb._handle,
        skip_stmts=skip_stmts,
        thumb=thumb,
        insn_bytes=insn_bytes,
        insn_byte_count=None if insn_bytes is None else len(insn_bytes),
        max_size=size,
        num_inst=num_inst,
        traceflags=traceflags,
        **optional("force_addr", None if force_addr is None else address_fields(force_addr)),
        **optional("last_stmt", None if last_stmt == _DEFAULT_STATEMENT else last_stmt),
        **optional("opt_level", opt_level),
        **listed("whitelist", "whitelist_count", None if whitelist is None else map(_statement, whitelist)),
        **listed("extra_stop_points", "extra_stop_point_count", extra_stop_points),
    )


def _states(which: int) -> property:
    def get(self: SimSuccessors) -> list[SimState]:
        return [
            self._project._borrow(state) for state in each(lib.warren_successors_get, self._handle, which)
        ]

    return property(get)


class SimSuccessors(Partial):
    """Its lists are copies: change them with `add_successor` and `remove`."""

    def __init__(self, addr: object, initial_state: SimState) -> None:
        """Empty, for code that stands in for an engine."""
        self._project = initial_state.project
        self._handle = ffi.gc(
            call(lib.warren_successors_new, initial_state._handle), lib.warren_successors_unref
        )

    @classmethod
    def _of(cls, project: Project, handle: Pointer) -> SimSuccessors:
        made = object.__new__(cls)
        made._project, made._handle = project, ffi.gc(handle, lib.warren_successors_unref)
        return made

    flat_successors = _states(lib.WARREN_FLAT_SUCCESSORS)
    successors = _states(lib.WARREN_SUCCESSORS)
    unsat_successors = _states(lib.WARREN_UNSAT_SUCCESSORS)
    unconstrained_successors = _states(lib.WARREN_UNCONSTRAINED_SUCCESSORS)
    all_successors = _states(lib.WARREN_ALL_SUCCESSORS)

    def __iter__(self) -> Iterator[SimState]:
        yield from self.flat_successors

    def __getitem__(self, index: int) -> SimState:
        return list(self)[index]

    def __repr__(self) -> str:
        return f"<SimSuccessors {self.flat_successors}>"

    @property
    def is_empty(self) -> bool:
        return not self.all_successors and not self.unconstrained_successors

    @property
    def addr(self) -> Any:
        return address_of(lib.warren_successors_addr(self._handle))

    @property
    def initial_state(self) -> SimState:
        return self._project._borrow(lib.warren_successors_initial_state(self._handle))

    @property
    def engine(self) -> SimEngine | None:
        handle = lib.warren_successors_engine(self._handle)
        return self._project.factory._engine(handle) if handle else None

    @property
    def processed(self) -> bool:
        return bool(lib.warren_successors_processed(self._handle))

    @processed.setter
    def processed(self, is_processed: bool) -> None:
        lib.warren_successors_set_processed(self._handle, is_processed)

    @property
    def artifacts(self) -> dict[str, Any]:
        native = lib.warren_successors_artifacts(self._handle)
        found: dict[str, Any] = {"unicorn_blocks": native.unicorn_blocks} if native.unicorn_blocks else {}
        if native.name:
            found |= {key: getattr(native, key) for key in ("is_syscall", "no_ret", "adds_exits")}
            found["name"] = decode(native.name)
        if native.irsb_size:
            found |= {key: getattr(native, key) for key in ("irsb_size", "irsb_direct_next")}
            found["irsb"] = Block(call(lib.warren_successors_irsb, self._handle))
            found["irsb_default_jumpkind"] = jumpkind_name(native.irsb_default_jumpkind)
            found["insn_addrs"] = [native.insn_addrs[index] for index in range(native.insn_count)]
        if native.trace:
            found["trace"] = decode(native.trace)
        return found

    def add_successor(
        self,
        state: SimState,
        target: BV | Address | int,
        guard: Truth,
        jumpkind: str,
        add_guard: bool = True,
        exit_stmt_idx: int | str | None = None,
        exit_ins_addr: int | None = None,
        source: int | None = None,
    ) -> None:
        project = self._project._handle
        exit = Struct(
            "exit",
            target=target._in(project) if isinstance(target, BV) else None,
            address=None if isinstance(target, BV) else address_fields(target),
            guard=claripy._truth(guard)._in(project),
            jumpkind=number_of(jumpkind, lib.warren_jumpkind_name, "jumpkind"),
            no_add_guard=not add_guard,
            **optional("exit_stmt_idx", _statement(exit_stmt_idx)),
            **optional("exit_ins_addr", exit_ins_addr),
            **optional("source", source),
        )
        check(lib.warren_successors_add_successor(self._handle, state._handle, exit.pointer))

    def remove(self, state: SimState) -> None:
        check(lib.warren_successors_remove(self._handle, state._handle))


class SimEngine(Partial):
    """A layer of your own is a subclass with `process_successors`. That either adds successors and sets
    `processed`, or calls `super()`, and may then look at the result."""

    _stock: ClassVar[int]

    def __init_subclass__(cls, stock: int | None = None) -> None:
        if stock is not None:
            # With a method of its own, it ends the chain of `super()` calls, and the library takes over.
            cls._stock = stock
            cls.process_successors = SimEngine.process_successors  # type: ignore[method-assign]

    def __init__(self, project: Project) -> None:
        self.project = project
        self._kept: list[Struct] = []
        kinds = [
            kind
            for kind in type(self).__mro__
            if kind is not SimEngine and "process_successors" in vars(kind)
        ]
        layers = []
        for is_stock, run in groupby(kinds, lambda kind: "_stock" in vars(kind)):
            if is_stock:
                layers += [lib.warren_layer_stock(vars(kind)["_stock"]) for kind in run]
            else:
                layers.append(self._layer(next(run)))
        self._adopt(project, call(lib.warren_engine_new, project._handle, layers, len(layers)))

    def _layer(self, kind: type) -> Pointer:
        """For this class and the user's classes just after it, which it reaches by `super()`."""
        method: Callable[..., None] = vars(kind)["process_successors"]

        def process(_: Pointer, handle: Pointer, parameters: Pointer) -> None:
            successors = SimSuccessors._of(self.project, lib.warren_successors_ref(handle))
            method(self, successors, _parameters=parameters)

        self._kept.append(Struct("layer_options", name=kind.__name__, process_successors=process))
        return ffi.gc(call(lib.warren_layer_new, self._kept[-1].pointer), lib.warren_layer_unref)

    def _adopt(self, project: Project, handle: Pointer) -> None:
        self.project, self.arch = project, project.arch
        self._handle = ffi.gc(handle, lib.warren_engine_unref)
        project.factory._engines[handle] = self

    @property
    def state(self) -> Any:
        """The state that is being stepped, or None."""
        handle = lib.warren_engine_state(self._handle)
        return self.project._borrow(handle) if handle else None

    def process(self, state: SimState, **parameters: Any) -> SimSuccessors:
        return self.project.factory.successors(state, **parameters | {"engine": self})

    def process_successors(self, successors: SimSuccessors, **parameters: Any) -> None:
        given = step_parameters(self.project, **parameters)
        check(lib.warren_process_successors(successors._handle, given.pointer))


SuccessorsMixin = SuccessorsEngine = SimEngine


class SimEngineFailure(SimEngine, stock=lib.WARREN_LAYER_FAILURE): ...


class SimEngineSyscall(SimEngine, stock=lib.WARREN_LAYER_SYSCALL): ...


class HooksMixin(SimEngine, stock=lib.WARREN_LAYER_HOOKS): ...


class SimEngineUnicorn(SimEngine, stock=lib.WARREN_LAYER_UNICORN): ...


class SuperFastpathMixin(SimEngine, stock=lib.WARREN_LAYER_SUPER_FASTPATH): ...


class TrackActionsMixin(SimEngine, stock=lib.WARREN_LAYER_TRACK_ACTIONS): ...


class SimInspectMixin(SimEngine, stock=lib.WARREN_LAYER_INSPECT): ...


class HeavyResilienceMixin(SimEngine, stock=lib.WARREN_LAYER_RESILIENCE): ...


class HeavyVEXMixin(SimEngine, stock=lib.WARREN_LAYER_VEX): ...


class UberEngine(
    SimEngineFailure,
    SimEngineSyscall,
    HooksMixin,
    SimEngineUnicorn,
    SuperFastpathMixin,
    TrackActionsMixin,
    SimInspectMixin,
    HeavyResilienceMixin,
    HeavyVEXMixin,
): ...


def __getattr__(name: str) -> Any:
    raise UnsupportedError(f"engines.{name}")
