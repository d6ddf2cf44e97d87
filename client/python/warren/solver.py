"""`state.solver`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

from . import claripy
from ._native import NULL, Pointer, call, call_for_array, call_for_bytes, call_for_text, check, ffi, lib
from .claripy import BV, Base, Bool, Truth
from .errors import SimValueError, View

Extra: TypeAlias = Iterable[Truth]
Cast: TypeAlias = type[int] | type[bytes] | None


def _cast(like: Base, data: bytes, cast_to: Cast) -> Any:
    if cast_to is None:
        return like._decode(data)
    return data if cast_to is bytes else cast_to(like._decode(data))


class SimSolver(View):
    def __init__(self, state: Pointer) -> None:
        self._state = state
        self._project = lib.warren_state_project(state)

    BVS, BVV, If = staticmethod(claripy.BVS), staticmethod(claripy.BVV), staticmethod(claripy.If)
    And, Or, Not = staticmethod(claripy.And), staticmethod(claripy.Or), staticmethod(claripy.Not)
    Unconstrained, simplify = staticmethod(claripy.BVS), staticmethod(claripy.simplify)

    def _extra(self, constraints: Extra) -> Pointer:
        given = list(constraints)
        return claripy.And(*given)._in(self._project) if given else NULL

    def add(self, *constraints: Truth) -> None:
        for constraint in constraints:
            check(lib.warren_solver_add(self._state, claripy._truth(constraint)._in(self._project)))

    @property
    def constraints(self) -> list[Bool]:
        return [Bool(handle) for handle in call_for_array(lib.warren_solver_constraints, self._state)]

    def smtlib(self) -> str:
        """The constraints as an SMT-LIB script."""
        return call_for_text(lib.warren_solver_smtlib, self._state)

    def satisfiable(self, extra_constraints: Extra = ()) -> bool:
        return bool(call(lib.warren_solver_satisfiable, self._state, self._extra(extra_constraints)))

    def eval(self, e: Base | int | bytes, cast_to: Cast = None, extra_constraints: Extra = ()) -> Any:
        """One solution. All come from one model, until the state gains a constraint."""
        if isinstance(e, bytes):
            return int.from_bytes(e) if cast_to is int else e
        if not isinstance(e, Base):
            return e
        handle, extra = e._in(self._project), self._extra(extra_constraints)
        return _cast(e, call_for_bytes(lib.warren_solver_eval_bytes, self._state, handle, extra), cast_to)

    def eval_upto(
        self, e: Base | int, n: int, cast_to: Cast = None, extra_constraints: Extra = ()
    ) -> list[Any]:
        if not isinstance(e, Base):
            return [e]
        values, count = ffi.new("struct warren_expr *[]", n + 1), ffi.new("size_t *")
        handle, extra = e._in(self._project), self._extra(extra_constraints)
        check(lib.warren_solver_eval_upto(values, count, self._state, handle, n, extra))
        return [_cast(e, Base(values[index])._bytes(), cast_to) for index in range(count[0])]

    def _counted(self, e: Base | int, least: int, most: int | None, **keywords: Any) -> list[Any]:
        values = self.eval_upto(e, least if most is None else most + 1, **keywords)
        if len(values) < least:
            raise SimValueError(f"the expression has {len(values)} values, not {least}")
        if most is not None and len(values) > most:
            raise SimValueError(f"the expression has more values than {most}")
        return values

    def eval_one(self, e: Base | int, **keywords: Any) -> Any:
        return self._counted(e, 1, 1, **keywords)[0]

    def eval_atleast(self, e: Base | int, n: int, **keywords: Any) -> list[Any]:
        return self._counted(e, n, None, **keywords)

    def eval_atmost(self, e: Base | int, n: int, **keywords: Any) -> list[Any]:
        return self._counted(e, 1, n, **keywords)

    def eval_exact(self, e: Base | int, n: int, **keywords: Any) -> list[Any]:
        return self._counted(e, n, n, **keywords)

    def _extreme(self, function: Pointer, e: BV | int, extra_constraints: Extra, signed: bool) -> int:
        if isinstance(e, int):
            return e
        found = BV(call(function, self._state, e._in(self._project), signed, self._extra(extra_constraints)))
        value: int = found.concrete_value
        return value - (1 << len(e)) if signed and value >> len(e) - 1 else value

    def min(self, e: BV | int, extra_constraints: Extra = (), signed: bool = False) -> int:
        return self._extreme(lib.warren_solver_min, e, extra_constraints, signed)

    def max(self, e: BV | int, extra_constraints: Extra = (), signed: bool = False) -> int:
        return self._extreme(lib.warren_solver_max, e, extra_constraints, signed)

    def solution(self, e: Base, v: object, extra_constraints: Extra = ()) -> bool:
        return self.satisfiable([e == v, *extra_constraints])

    def unique(self, e: Base | int) -> bool:
        return len(self.eval_upto(e, 2)) == 1

    def symbolic(self, e: object) -> bool:
        return isinstance(e, Base) and e.symbolic

    def is_true(self, e: Truth) -> bool:
        return not self.satisfiable([claripy.Not(e)])

    def is_false(self, e: Truth) -> bool:
        return not self.satisfiable([e])
