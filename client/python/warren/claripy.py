"""Bit-vectors, truth values and floats, with claripy's constructors and operators.

An expression that has met no state lives in its thread's bare project, and is copied into a real one when
they meet; see client/lib/api/binding.h.
"""

from __future__ import annotations

import _thread
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import count
from typing import Any, Self, TypeAlias, TypeVar

from ._native import NULL, Pointer, call, call_for_bytes, call_for_text, encode, ffi, lib
from .errors import MisuseError, Partial, SimValueError, UnsupportedError

Value: TypeAlias = "BV | int | bytes | str"
Truth: TypeAlias = "Bool | bool"
E = TypeVar("E", bound="Base")

_COLLECTION_INTERVAL = 100_000
_serials = count()


class _Bare(_thread._local):
    def __init__(self) -> None:
        self.project = ffi.gc(lib.warren_binding_bare_project(), lib.warren_project_unref)
        self.allowance = _COLLECTION_INTERVAL


_bare = _Bare()


def _home_of(operands: Iterable[object] = ()) -> Pointer:
    """The project in which to combine these."""
    bare = _bare.project
    for operand in operands:
        if isinstance(operand, Base) and operand._home != bare:
            return operand._home
    _bare.allowance -= 1
    if not _bare.allowance:
        _bare.allowance = _COLLECTION_INTERVAL + lib.warren_binding_collect(bare)
    return bare


class Base(Partial):
    """What the three sorts share. They are immutable."""

    __slots__ = ("_copy", "_handle", "_home", "length")

    def __init__(self, handle: Pointer) -> None:
        self._handle = ffi.gc(handle, lib.warren_expr_unref)
        self._home = lib.warren_expr_project(handle)
        self._copy: Base | None = None
        self.length: int = lib.warren_expr_width(handle)

    def _in(self, project: Pointer) -> Pointer:
        if self._home == project:
            return self._handle
        if self._copy is None or self._copy._home != project:
            self._copy = Base(call(lib.warren_binding_transfer, project, self._handle))
        return self._copy._handle

    def _as(self, sort: type[E]) -> E:
        return sort(lib.warren_expr_ref(self._handle))

    def _like(self, value: object, project: Pointer) -> Pointer:
        """An operand of this one's sort and width, or None."""
        if isinstance(value, type(self)):
            return value._in(project)
        return _constant(value, self.length, project)._handle if isinstance(value, int) else None

    def _apply(self, sort: type[E], operation: int, other: object, reflect: bool = False) -> E:
        home = _home_of((self, other))
        a, b = self._in(home), self._like(other, home)
        if b is None:
            return NotImplemented  # type: ignore[no-any-return]
        return sort(self._combine(operation, b, a) if reflect else self._combine(operation, a, b))

    def _combine(self, operation: int, a: Pointer, b: Pointer) -> Pointer:
        return call(lib.warren_expr_binary, operation, a, b)

    def _bytes(self) -> bytes:
        return call_for_bytes(lib.warren_binding_constant, self._handle)

    def _decode(self, data: bytes) -> Any:
        return int.from_bytes(data)

    @property
    def symbolic(self) -> bool:
        return bool(lib.warren_expr_symbolic(self._handle))

    @property
    def concrete(self) -> bool:
        return not self.symbolic

    @property
    def concrete_value(self) -> Any:
        return self._decode(self._bytes())

    @property
    def depth(self) -> int:
        return int(lib.warren_binding_depth(self._handle))

    @property
    def args(self) -> tuple[Any, int]:
        if self.symbolic:
            raise self._lacks("args")
        return self.concrete_value, self.length

    def _lacks(self, name: str) -> UnsupportedError:
        return UnsupportedError(f"`{name}` for this expression")

    def size(self) -> int:
        return self.length

    __len__ = size

    def identical(self, other: Base) -> bool:
        home = _home_of((self, other))
        return bool(lib.warren_expr_identical(self._in(home), other._in(home)))

    structurally_match = identical

    def __hash__(self) -> int:
        return id(self) if self.symbolic else hash(self.concrete_value)

    def __bool__(self) -> bool:
        if self.symbolic:
            raise SimValueError("a symbolic expression is neither true nor false; ask a state's solver")
        return bool(self.concrete_value)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{self.length} {call_for_text(lib.warren_expr_text, self._handle)}>"


def _closed(operation: int, reflect: bool = False) -> Callable[[E, object], E]:
    return lambda self, other: self._apply(type(self), operation, other, reflect)


def _test(operation: int) -> Callable[[Base, object], Bool]:
    return lambda self, other: self._apply(Bool, operation, other)


def _unary(operation: int) -> Callable[[E], E]:
    return lambda self: type(self)(call(lib.warren_expr_unary, operation, self._handle))


class Bool(Base):
    __slots__ = ()
    __hash__ = Base.__hash__
    __eq__, __ne__ = _test(lib.WARREN_EQ), _test(lib.WARREN_NE)  # type: ignore[assignment]
    __and__ = __rand__ = _closed(lib.WARREN_AND)
    __or__ = __ror__ = _closed(lib.WARREN_OR)
    __xor__ = __rxor__ = _closed(lib.WARREN_XOR)
    __invert__ = _unary(lib.WARREN_NOT)

    def _decode(self, data: bytes) -> bool:
        return any(data)

    def is_true(self) -> bool:
        return self.concrete and bool(self)

    def is_false(self) -> bool:
        return self.concrete and not self


class BV(Base):
    """As in claripy, comparisons and division are unsigned, and `>>` is arithmetic."""

    __slots__ = ()
    __hash__ = Base.__hash__
    __eq__, __ne__ = _test(lib.WARREN_EQ), _test(lib.WARREN_NE)  # type: ignore[assignment]
    __lt__ = ULT = _test(lib.WARREN_ULT)
    __le__ = ULE = _test(lib.WARREN_ULE)
    __gt__ = UGT = _test(lib.WARREN_UGT)
    __ge__ = UGE = _test(lib.WARREN_UGE)
    SLT, SLE = _test(lib.WARREN_SLT), _test(lib.WARREN_SLE)
    SGT, SGE = _test(lib.WARREN_SGT), _test(lib.WARREN_SGE)

    __add__ = __radd__ = _closed(lib.WARREN_ADD)
    __mul__ = __rmul__ = _closed(lib.WARREN_MUL)
    __and__ = __rand__ = _closed(lib.WARREN_AND)
    __or__ = __ror__ = _closed(lib.WARREN_OR)
    __xor__ = __rxor__ = _closed(lib.WARREN_XOR)
    __sub__, __rsub__ = _closed(lib.WARREN_SUB), _closed(lib.WARREN_SUB, reflect=True)
    __floordiv__ = __truediv__ = _closed(lib.WARREN_UDIV)
    __rfloordiv__ = __rtruediv__ = _closed(lib.WARREN_UDIV, reflect=True)
    __mod__, __rmod__ = _closed(lib.WARREN_UREM), _closed(lib.WARREN_UREM, reflect=True)
    __lshift__, __rlshift__ = _closed(lib.WARREN_SHL), _closed(lib.WARREN_SHL, reflect=True)
    __rshift__, __rrshift__ = _closed(lib.WARREN_ASHR), _closed(lib.WARREN_ASHR, reflect=True)
    SDiv, SMod, LShR = _closed(lib.WARREN_SDIV), _closed(lib.WARREN_SREM), _closed(lib.WARREN_LSHR)
    __invert__, __neg__ = _unary(lib.WARREN_NOT), _unary(lib.WARREN_NEG)

    def _like(self, value: object, project: Pointer) -> Pointer:
        if isinstance(value, Bool):
            value = value._as(BV).zero_extend(self.length - 1)
        elif isinstance(value, bytes | str):
            value = BVV(value)
        return super()._like(value, project)

    def __pos__(self) -> BV:
        return self

    def __getitem__(self, bits: int | slice) -> BV:
        high, low = (bits, bits) if isinstance(bits, int) else (bits.start, bits.stop)
        high, low = -1 if high is None else high, low or 0
        return Extract(high + self.length * (high < 0), low + self.length * (low < 0), self)

    __iter__ = None  # or Python would iterate by indexing

    @property
    def reversed(self) -> BV:
        return Reverse(self)

    def chop(self, bits: int = 1) -> list[BV]:
        """The most significant piece comes first."""
        if self.length % bits:
            raise MisuseError(f"{self.length} bits are no multiple of {bits}")
        return [Extract(top - 1, top - bits, self) for top in range(self.length, 0, -bits)]

    def get_bytes(self, index: int, size: int) -> BV:
        top = (self.length + 7) // 8 * 8 - index * 8
        return Extract(
            top - 1, top - size * 8, self.zero_extend(-self.length % 8) if self.length % 8 else self
        )

    def get_byte(self, index: int) -> BV:
        return self.get_bytes(index, 1)

    def concat(self, *others: BV | bytes | str) -> BV:
        return Concat(self, *others)

    def zero_extend(self, bits: int) -> BV:
        return BV(call(lib.warren_expr_zero_extend, bits, self._handle))

    def sign_extend(self, bits: int) -> BV:
        return BV(call(lib.warren_expr_sign_extend, bits, self._handle))

    def raw_to_bv(self) -> BV:
        return self

    def raw_to_fp(self) -> FP:
        return self._as(FP)

    def val_to_fp(self, sort: int, signed: bool = True, rm: int = lib.WARREN_ROUND_NEAREST) -> FP:
        conversion = lib.WARREN_FP_FROM_SIGNED if signed else lib.WARREN_FP_FROM_UNSIGNED
        return FP(call(lib.warren_expr_convert, conversion, rm, self._handle, sort))


class FP(Base):
    """Operators round to the nearest."""

    __slots__ = ()
    __hash__ = Base.__hash__
    __eq__, __ne__ = _test(lib.WARREN_FP_EQ), _test(lib.WARREN_FP_NE)  # type: ignore[assignment]
    __lt__, __le__ = _test(lib.WARREN_FP_LT), _test(lib.WARREN_FP_LE)
    __gt__, __ge__ = _test(lib.WARREN_FP_GT), _test(lib.WARREN_FP_GE)
    __add__ = __radd__ = _closed(lib.WARREN_FP_ADD)
    __mul__ = __rmul__ = _closed(lib.WARREN_FP_MUL)
    __sub__, __rsub__ = _closed(lib.WARREN_FP_SUB), _closed(lib.WARREN_FP_SUB, reflect=True)
    __truediv__, __rtruediv__ = _closed(lib.WARREN_FP_DIV), _closed(lib.WARREN_FP_DIV, reflect=True)

    def _like(self, value: object, project: Pointer) -> Pointer:
        return super()._like(FPV(value, self.length) if isinstance(value, int | float) else value, project)

    def _combine(self, operation: int, a: Pointer, b: Pointer) -> Pointer:
        return call(lib.warren_expr_float, operation, lib.WARREN_ROUND_NEAREST, a, b)

    def _decode(self, data: bytes) -> float:
        import struct

        return float(struct.unpack(">f" if self.length == FSORT_FLOAT else ">d", data)[0])

    def __neg__(self) -> FP:
        return FP(self._combine(lib.WARREN_FP_NEG, self._handle, NULL))

    def __abs__(self) -> FP:
        return FP(self._combine(lib.WARREN_FP_ABS, self._handle, NULL))

    def Sqrt(self) -> FP:
        return FP(self._combine(lib.WARREN_FP_SQRT, self._handle, NULL))

    def isNaN(self) -> Bool:
        return Bool(self._combine(lib.WARREN_FP_IS_NAN, self._handle, NULL))

    def isInf(self) -> Bool:
        return Bool(self._combine(lib.WARREN_FP_IS_INF, self._handle, NULL))

    def raw_to_bv(self) -> BV:
        return self._as(BV)

    to_bv = raw_to_bv

    def to_fp(self, sort: int, rm: int = lib.WARREN_ROUND_NEAREST) -> FP:
        return FP(call(lib.warren_expr_convert, lib.WARREN_FP_TO_FP, rm, self._handle, sort))

    def val_to_bv(self, size: int, signed: bool = True, rm: int = lib.WARREN_ROUND_NEAREST) -> BV:
        conversion = lib.WARREN_FP_TO_SIGNED if signed else lib.WARREN_FP_TO_UNSIGNED
        return BV(call(lib.warren_expr_convert, conversion, rm, self._handle, size))


# ---- Constants and symbols ----

FSORT_FLOAT, FSORT_DOUBLE = 32, 64


class RM:
    RM_NearestTiesEven: int = lib.WARREN_ROUND_NEAREST
    RM_TowardsNegativeInf: int = lib.WARREN_ROUND_DOWN
    RM_TowardsPositiveInf: int = lib.WARREN_ROUND_UP
    RM_TowardsZero: int = lib.WARREN_ROUND_TO_ZERO


def _constant(value: int, size: int, project: Pointer) -> BV:
    value &= (1 << size) - 1
    if value.bit_length() <= 64:
        return BV(call(lib.warren_expr_bvv, project, value, size))
    data = value.to_bytes((size + 7) // 8)
    return Extract(size - 1, 0, BV(call(lib.warren_expr_bytes, project, data, len(data))))


def _vector(value: Base | int | bytes | str, size: int, project: Pointer) -> Pointer:
    """A handle in the project. Only a number is given the size."""
    if isinstance(value, int):
        return _constant(value, size, project)._handle
    if isinstance(value, Base):
        return value._in(project)
    return BVV(value)._in(project)


def BVV(value: int | bytes | bytearray | str, size: int | None = None) -> BV:
    if isinstance(value, int):
        if size is None:
            raise MisuseError("a number needs a size")
        return _constant(value, size, _home_of())
    if not isinstance(value, bytes | bytearray | memoryview | str):
        raise TypeError(f"{value!r} is no expression, number or bytes")
    data = value.encode() if isinstance(value, str) else bytes(value)
    if size not in (None, len(data) * 8):
        raise MisuseError(f"{len(data)} bytes are not {size} bits")
    return BV(call(lib.warren_expr_bytes, _home_of(), data, len(data)))


def BVS(name: str | bytes, size: int, explicit_name: object = False) -> BV:
    """A new symbol, or with `explicit_name` the one of that name."""
    suffix = b"" if explicit_name else f"_{next(_serials)}_{size}".encode()
    return BV(call(lib.warren_expr_bvs, _home_of(), encode(name) + suffix, size))


def BoolV(value: bool) -> Bool:
    return BVV(int(value), 1)._as(Bool)


def BoolS(name: str, explicit_name: object = False) -> Bool:
    return BVS(name, 1, explicit_name)._as(Bool)


def true() -> Bool:
    return BoolV(True)


def false() -> Bool:
    return BoolV(False)


def FPV(value: float, sort: int) -> FP:
    return FP(call(lib.warren_expr_fpv, _home_of(), value, sort))


def FPS(name: str, sort: int, explicit_name: object = False) -> FP:
    return BVS(name, sort, explicit_name)._as(FP)


# ---- Operations ----


def _truth(value: Truth) -> Bool:
    if isinstance(value, bool):
        return BoolV(value)
    if not isinstance(value, Bool):
        raise TypeError(f"{value!r} is no truth value")
    return value


def And(*values: Truth) -> Bool:
    return reduce(lambda a, b: a & b, map(_truth, values), true())


def Or(*values: Truth) -> Bool:
    return reduce(lambda a, b: a | b, map(_truth, values), false())


def Not(value: Truth) -> Bool:
    return ~_truth(value)


def is_true(value: Truth) -> bool:
    return _truth(value).is_true()


def is_false(value: Truth) -> bool:
    return _truth(value).is_false()


def If(condition: Truth, then: E | int | float, otherwise: E | int | float) -> E:
    """One side may be a number."""
    model = then if isinstance(then, Base) else otherwise
    if not isinstance(model, Base):
        raise TypeError("one side of If must be an expression")
    test, home = _truth(condition), _home_of((condition, then, otherwise))
    sides = [model._like(side, home) for side in (then, otherwise)]
    if None in sides:
        raise TypeError("the sides of If are of different sorts")
    return type(model)(call(lib.warren_expr_if, test._in(home), *sides))


def ite_cases(cases: Iterable[tuple[Truth, E]], default: E) -> E:
    return reduce(lambda rest, case: If(case[0], case[1], rest), reversed(list(cases)), default)


def Extract(high: int, low: int, value: BV) -> BV:
    if not 0 <= low <= high:
        raise MisuseError(f"there are no bits from {high} down to {low}")
    return BV(call(lib.warren_expr_extract, high, low, value._handle))


def Concat(*parts: BV | bytes | str) -> BV:
    home = _home_of(parts)
    handles = [_vector(part, 0, home) for part in parts]
    return BV(call(lib.warren_expr_concat, handles, len(handles)))


def ZeroExt(bits: int, value: BV) -> BV:
    return value.zero_extend(bits)


def SignExt(bits: int, value: BV) -> BV:
    return value.sign_extend(bits)


def simplify(value: E) -> E:
    """Constructors have already done it."""
    return value


def _function(sort: type[E], operation: int) -> Callable[[Value, Value], E]:
    def apply(a: Value, b: Value) -> E:
        model, other, reflect = (a, b, False) if isinstance(a, BV) else (b, a, True)
        result = model._apply(sort, operation, other, reflect) if isinstance(model, BV) else NotImplemented
        if result is NotImplemented:
            raise TypeError(f"{a!r} and {b!r} are not bit-vectors")
        return result

    return apply


Reverse: Callable[[BV], BV] = _unary(lib.WARREN_REVERSE)
ULT, ULE = _function(Bool, lib.WARREN_ULT), _function(Bool, lib.WARREN_ULE)
UGT, UGE = _function(Bool, lib.WARREN_UGT), _function(Bool, lib.WARREN_UGE)
SLT, SLE = _function(Bool, lib.WARREN_SLT), _function(Bool, lib.WARREN_SLE)
SGT, SGE = _function(Bool, lib.WARREN_SGT), _function(Bool, lib.WARREN_SGE)
SDiv, SMod = _function(BV, lib.WARREN_SDIV), _function(BV, lib.WARREN_SREM)
LShR = _function(BV, lib.WARREN_LSHR)
RotateLeft, RotateRight = _function(BV, lib.WARREN_ROTATE_LEFT), _function(BV, lib.WARREN_ROTATE_RIGHT)
fpAbs, fpNeg, fpIsNaN, fpIsInf, fpToIEEEBV = FP.__abs__, FP.__neg__, FP.isNaN, FP.isInf, FP.raw_to_bv


def __getattr__(name: str) -> Any:
    raise UnsupportedError(f"claripy.{name}")
