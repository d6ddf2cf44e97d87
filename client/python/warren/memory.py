"""`state.registers`, `state.regs`, `state.memory` and `state.mem`."""

from __future__ import annotations

from typing import Any, TypeAlias

from . import claripy
from ._native import Pointer, call, check, encode, lib
from .claripy import BV, BVV, FP, Base, Truth
from .errors import InputError, MisuseError, Partial, UnsupportedError
from .solver import SimSolver

Data: TypeAlias = Base | int | bytes | str

_ENDNESS = {
    None: lib.WARREN_BIG_ENDIAN,
    "Iend_BE": lib.WARREN_BIG_ENDIAN,
    "Iend_LE": lib.WARREN_LITTLE_ENDIAN,
}


class _View(Partial):
    __slots__ = ("_project", "_state")

    def __init__(self, state: Pointer) -> None:
        object.__setattr__(self, "_state", state)
        object.__setattr__(self, "_project", lib.warren_state_project(state))

    _state: Pointer
    _project: Pointer


class Registers(_View):
    __slots__ = ()

    def load(self, name: str) -> BV:
        if not isinstance(name, str):
            raise UnsupportedError("registers by offset", "give a name")
        return BV(call(lib.warren_registers_load, self._state, encode(name)))

    def store(self, name: str, value: Data) -> None:
        size = len(self.load(name)) if isinstance(value, int) else 0
        handle = claripy._vector(value, size, self._project)
        check(lib.warren_registers_store(self._state, encode(name), handle))


class RegisterNames(_View):
    __slots__ = ()

    def __getattr__(self, name: str) -> BV:
        try:
            return Registers(self._state).load(name)
        except InputError:
            raise UnsupportedError(f"register {name} on this processor") from None

    def __setattr__(self, name: str, value: Data) -> None:
        Registers(self._state).store(name, value)


class Memory(_View):
    """Values are big-endian unless `endness` is "Iend_LE". No breakpoint sees these accesses."""

    __slots__ = ()

    def _address(self, address: BV | int) -> Pointer:
        return claripy._vector(address, lib.warren_project_bits(self._project), self._project)

    def _size(self, size: BV | int | None) -> int:
        if size is None:
            return int(lib.warren_project_bits(self._project)) // 8
        return int(SimSolver(self._state).eval_one(size))

    def load(
        self,
        addr: BV | int,
        size: BV | int | None = None,
        endness: str | None = None,
        inspect: bool = False,
        disable_actions: bool = True,
    ) -> BV:
        count, order = self._size(size), _ENDNESS[endness]
        return BV(call(lib.warren_memory_load_at, self._state, self._address(addr), count, order))

    def store(
        self,
        addr: BV | int,
        data: Data,
        size: BV | int | None = None,
        endness: str | None = None,
        condition: Truth = True,
        inspect: bool = False,
        disable_actions: bool = True,
    ) -> None:
        if isinstance(data, bytes | str) and not data:
            return
        bits, order = self._size(size) * 8, _ENDNESS[endness]
        value = data._as(BV) if isinstance(data, Base) else BVV(data, bits if isinstance(data, int) else None)
        if size is not None:
            if bits > len(value):
                raise MisuseError(f"{bits} bits cannot be stored from {len(value)}")
            value = value[bits - 1 : 0] if order == lib.WARREN_LITTLE_ENDIAN else value[:-bits]
        if condition is not True:
            value = claripy.If(condition, value, self.load(addr, len(value) // 8, endness))
        check(lib.warren_memory_store_at(self._state, self._address(addr), value._in(self._project), order))

    def map_region(self, addr: int, length: int, permissions: int, init_zero: bool = True) -> None:
        check(lib.warren_memory_map_region(self._state, addr, length, permissions))

    def permissions(self, addr: int) -> BV:
        return BVV(call(lib.warren_memory_permissions, self._state, addr), 3)


# A type's size, where 0 is a word's, and what its values are.
_TYPES: dict[str, tuple[int, str]] = {
    **{f"int{size * 8}_t": (size, "signed") for size in (1, 2, 4, 8)},
    **{f"uint{size * 8}_t": (size, "unsigned") for size in (1, 2, 4, 8)},
    **{name: (1 << power, "unsigned") for power, name in enumerate(("byte", "word", "dword", "qword"))},
    **dict.fromkeys(("size_t", "uintptr_t"), (0, "unsigned")),
    **dict.fromkeys(("long", "ssize_t", "ptrdiff_t"), (0, "signed")),
    "short": (2, "signed"),
    "int": (4, "signed"),
    "unsigned": (4, "unsigned"),
    "char": (1, "bytes"),
    "string": (1, "string"),
    "float": (4, "float"),
    "double": (8, "float"),
}


class SimMemView:
    """`mem[address].TYPE` can be assigned, and has `resolved`, `concrete` and `array`."""

    _memory: Memory
    _address: BV | int
    _type: str
    _count: int | None

    def __init__(
        self, memory: Memory, address: BV | int = 0, kind: str = "", count: int | None = None
    ) -> None:
        vars(self).update(_memory=memory, _address=address, _type=kind, _count=count)

    def _layout(self) -> tuple[int, str, str]:
        if not self._type:
            raise MisuseError("the memory needs a type, as in mem[address].int")
        size, form = _TYPES[self._type]
        is_big = form == "string" or lib.warren_project_is_big_endian(self._memory._project)
        return self._memory._size(size or None), form, "Iend_BE" if is_big else "Iend_LE"

    def __getitem__(self, place: BV | int | slice) -> SimMemView:
        start = place.start if isinstance(place, slice) else place
        if not self._type:
            return SimMemView(self._memory, start)
        return SimMemView(self._memory, self._address + start * self._layout()[0], self._type)

    def __setitem__(self, place: BV | int | slice, value: Any) -> None:
        self[place].store(value)

    def __getattr__(self, name: str) -> SimMemView:
        if name not in _TYPES:
            raise UnsupportedError(f"type `{name}` for mem")
        return SimMemView(self._memory, self._address, name)

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name).store(value)

    def array(self, count: int) -> SimMemView:
        return SimMemView(self._memory, self._address, self._type, count)

    @property
    def deref(self) -> SimMemView:
        return SimMemView(self._memory, self.uintptr_t.resolved)

    @property
    def resolved(self) -> Any:
        if self._count is not None:
            return [self[index].resolved for index in range(self._count)]
        size, form, endness = self._layout()
        if form == "string":
            size = len(self.concrete) + 1
        value = self._memory.load(self._address, size, endness)
        return value.raw_to_fp() if form == "float" else value

    @property
    def concrete(self) -> Any:
        if self._count is not None:
            return [self[index].concrete for index in range(self._count)]
        solver, form = SimSolver(self._memory._state), self._layout()[1]
        if form == "string":
            text = bytearray()
            while byte := self.byte[len(text)].concrete:
                text.append(byte)
            return bytes(text)
        if form == "signed":
            return int.from_bytes(solver.eval(self.resolved, bytes), signed=True)
        return solver.eval(self.resolved, bytes if form == "bytes" else None)

    def store(self, value: Any) -> None:
        if self._count is not None:
            for index, item in zip(range(self._count), value, strict=True):
                self[index].store(item)
            return
        size, form, endness = self._layout()
        if form == "string":
            self._memory.store(self._address, claripy.Concat(value, b"\0") if len(value) else b"\0")
            return
        if form == "float" and not isinstance(value, FP):
            value = claripy.FPV(value, size * 8)
        self._memory.store(self._address, value, size, endness)
