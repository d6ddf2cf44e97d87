"""Code that runs in place of the program's: SimProcedure, and Warren's summaries under angr's names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType, SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

from . import claripy
from ._native import NULL, Pointer, Struct, call, check, encode, lib
from .claripy import BV, Base, Truth
from .errors import MisuseError, Partial, UnsupportedError
from .loader import Arch
from .state import SimState

if TYPE_CHECKING:
    from .project import Project

Word = Base | int


class SimProcedure(Partial):
    """Define `run`. It gets a word for each parameter, and the keywords that the constructor got. What it
    returns, the function does. Each run is on a copy of the object."""

    NO_RET = False
    IS_FUNCTION = True
    local_vars: Sequence[str] = ()
    """Attributes to keep for the continuation of a `call`."""

    state: SimState
    project: Project
    _procedure: Pointer
    _summary: str | None = None
    _has_ended = False
    _length = 0
    _num_args: int | None = None
    kwargs: dict[str, Any] = {}  # noqa: RUF012 - for a subclass that does not call __init__

    def __init__(
        self,
        project: Project | None = None,
        cc: object = None,
        prototype: object = None,
        num_args: int | None = None,
        display_name: str | None = None,
        **kwargs: Any,
    ) -> None:
        """Arguments are always words, by the platform's convention."""
        self.kwargs, self._num_args = kwargs, num_args
        self.display_name = display_name or type(self).__name__
        if not isinstance(cc, int | None):  # old scripts pass an address there
            raise UnsupportedError("argument `cc` of SimProcedure")

    run: Callable[..., Any]

    @property
    def arch(self) -> Arch:
        return self.project.arch

    # ---- What a run can do ----

    def _word(self, value: Word) -> Pointer:
        return claripy._vector(value, self.arch.bits, self.project._handle)

    def _end(self, function: Pointer, *arguments: object) -> None:
        check(function(self._procedure, *arguments))
        self._has_ended = True

    def arg(self, index: int) -> BV:
        return BV(call(lib.warren_procedure_arg, self._procedure, index))

    def ret(self, expr: Word | None = None) -> None:
        self._end(lib.warren_procedure_ret, NULL if expr is None else self._word(expr))

    def jump(self, addr: Word) -> None:
        self._end(lib.warren_procedure_jump, self._word(addr))

    def exit(self, exit_code: Word) -> None:
        self._end(lib.warren_procedure_exit, self._word(exit_code))

    def call(self, addr: Word, args: Sequence[Word], continue_at: str, prototype: object = None) -> None:
        """Calls a function of the program's. The method `continue_at` then runs as `run` did, with the
        result in `self.result`."""
        saved = {name: getattr(self, name) for name in self.local_vars}
        notes = self.state._notes
        notes["calls"] = (continue_at, saved, notes.get("calls"))
        self._end(lib.warren_procedure_call, self._word(addr), [self._word(each) for each in args], len(args))

    def inline_call(self, procedure: type[SimProcedure], *arguments: Word, **kwargs: Any) -> SimpleNamespace:
        """The result is its `ret_expr`."""
        if procedure._summary is None:
            inner = procedure(**kwargs)._running(self.project, self._procedure)
            words = [BV(lib.warren_expr_ref(self._word(each))) for each in arguments]
            return SimpleNamespace(ret_expr=inner.run(*words, **inner.kwargs))
        handles = [self._word(each) for each in arguments]
        name = encode(procedure._summary)
        result = call(lib.warren_procedure_inline_call, self._procedure, name, handles, len(handles))
        return SimpleNamespace(ret_expr=BV(result))

    def fork(self, condition: Truth | None = None) -> Self:
        """Another run, on whose state the condition holds. This one assumes the opposite."""
        handle = NULL if condition is None else claripy._truth(condition)._in(self.project._handle)
        return self._running(self.project, call(lib.warren_procedure_fork, self._procedure, handle))

    def execute(self, state: SimState, arguments: Sequence[Word] = ()) -> SimpleNamespace:
        """Runs it on a copy of the state. The result is its `ret_expr`."""
        results: list[SimpleNamespace] = []
        procedure = self

        class Caller(SimProcedure):
            def run(self) -> None:
                results.append(self.inline_call(type(procedure), *arguments, **procedure.kwargs))
                self.exit(0)

        state.step(procedure=Caller())
        return results[0]

    # ---- As a hook ----

    def _running(self, project: Project, procedure: Pointer) -> Self:
        made = object.__new__(type(self))
        vars(made).update(vars(self), project=project, _procedure=procedure)
        made.state = project._borrow(lib.warren_procedure_state(procedure))
        project._runs.append(made)
        return made

    def _dispatch(self, method: Callable[..., Any]) -> None:
        code = method.__code__
        parameters = code.co_varnames[1 : code.co_argcount - len(method.__defaults__ or ())]
        size = len([name for name in parameters if name not in self.kwargs])
        words = [self.arg(index) for index in range(size if self._num_args is None else self._num_args)]
        result = method(*words, **self.kwargs)
        if self._has_ended:
            return
        if self.NO_RET:
            self.exit(0)
        elif result is not None:
            self.ret(result)

    def _hook(self, project: Project, body: Callable[[Self], None]) -> Callable[[Pointer, Pointer], None]:
        def run(_: Pointer, procedure: Pointer) -> None:
            outer = len(project._runs)
            try:
                body(self._running(project, procedure))
            finally:
                for ended in project._runs[outer:]:
                    ended._procedure = NULL  # it was only borrowed
                del project._runs[outer:]

        return run

    def _continue(self) -> None:
        name, saved, self.state._notes["calls"] = self.state._notes["calls"]
        vars(self).update(saved, result=BV(call(lib.warren_procedure_result, self._procedure)))
        self._dispatch(getattr(self, name))

    def _options(self, project: Project, can_continue: bool = True, **fields: object) -> Struct:
        name = getattr(self, "display_name", type(self).__name__)
        if self._summary:
            return Struct("hook_options", summary=self._summary, **fields)
        if not hasattr(self, "run"):
            raise MisuseError(f"{name} has no method `run`")
        # A project has room for few continuations, and a class with no other method needs none.
        own = {
            key
            for kind in type(self).__mro__[: type(self).__mro__.index(SimProcedure)]
            for key, value in vars(kind).items()
            if isinstance(value, FunctionType) and key not in ("run", "__init__")
        }
        return Struct(
            "hook_options",
            name=name,
            run=self._hook(project, lambda running: running._dispatch(running.run)),
            continuation=self._hook(project, SimProcedure._continue) if own and can_continue else None,
            is_function=self.IS_FUNCTION,
            **fields,
        )


class UserHook(SimProcedure):
    """A function of the state, at an address."""

    IS_FUNCTION = False

    def __init__(self, *, length: int = 0, **keywords: Any) -> None:
        super().__init__(**keywords)
        self._length = length

    def run(self, *, user_func: Callable[[SimState], object]) -> None:
        if user_func(self.state) is not None:
            raise UnsupportedError("successors from a hook's function", "use SimProcedure.fork")


class ReturnUnconstrained(SimProcedure):
    def run(self, *, return_value: Word | None = None, return_val: Word | None = None) -> Word:
        given = return_val if return_value is None else return_value
        return claripy.BVS("unconstrained_ret", self.arch.bits) if given is None else given


class Nop(SimProcedure):
    def run(self) -> None:
        pass


class PathTerminator(Nop):
    NO_RET = True


class _Summaries(dict[str, type[SimProcedure]]):
    def __missing__(self, name: str) -> type[SimProcedure]:
        if name not in self:
            raise UnsupportedError(f"procedure {name}", "docs/summaries.md lists those it has")
        self[name] = type(name, (SimProcedure,), {"_summary": name})
        return self[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(lib.warren_binding_has_summary(encode(name)))


class _Named(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise UnsupportedError(f"procedures under the name {name}")


SIM_PROCEDURES: dict[str, dict[str, type[SimProcedure]]] = _Named(
    dict.fromkeys(("libc", "glibc", "posix"), _Summaries()),
    stubs=_Named({stub.__name__: stub for stub in (Nop, PathTerminator, ReturnUnconstrained, UserHook)}),
)


def __getattr__(name: str) -> Any:
    raise UnsupportedError(f"procedures.{name}", "use SIM_PROCEDURES")
