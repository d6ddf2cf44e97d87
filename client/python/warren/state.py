"""A state is one path through the program. Its parts are views, which are made as they are asked for."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

from . import claripy
from ._native import NULL, Pointer, call, check, encode, ffi, lib, names
from .breakpoints import SimInspector
from .claripy import BV, Truth
from .errors import Partial, SimValueError, View
from .history import Address, CallStack, SimStateHistory, address_fields, address_of
from .memory import Data, Memory, RegisterNames, Registers, SimMemView
from .options import SimStateOptions
from .solver import Extra, SimSolver
from .storage import SimFilesystem, SimSystemPosix

if TYPE_CHECKING:
    from .engines import SimSuccessors
    from .loader import Arch, Block
    from .project import Project

STATUSES = ("running", "exited", "crashed", "failed", "unconstrained", "excluded")


class SimState(Partial):
    """Two of these are equal if they stand for the very same state."""

    __slots__ = ("_handle", "_inspection", "project")

    def __init__(self, project: Project, handle: Pointer) -> None:
        self.project = project
        self._handle = ffi.gc(handle, lib.warren_state_unref)
        self._inspection: Pointer = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SimState) and self._handle == other._handle

    def __hash__(self) -> int:
        return hash(self._handle)

    def __repr__(self) -> str:
        try:
            address = self.addr
        except SimValueError:
            return f"<SimState @ {self.ip}>"
        return f"<SimState @ {hex(address) if isinstance(address, int) else address}>"

    # ---- Its parts ----

    @property
    def arch(self) -> Arch:
        return self.project.arch

    @property
    def registers(self) -> Registers:
        return Registers(self._handle)

    @property
    def regs(self) -> RegisterNames:
        return RegisterNames(self._handle)

    @property
    def memory(self) -> Memory:
        return Memory(self._handle)

    @property
    def mem(self) -> SimMemView:
        return SimMemView(self.memory)

    @property
    def solver(self) -> SimSolver:
        return SimSolver(self._handle)

    se = solver

    @property
    def posix(self) -> SimSystemPosix:
        is_open_ended = self.project._has_default_stdin and "stdin is given" not in self._notes
        return SimSystemPosix(self._handle, is_open_ended)

    @property
    def fs(self) -> SimFilesystem:
        return SimFilesystem(self._handle)

    @property
    def history(self) -> SimStateHistory:
        frozen = self.copy()._handle
        return SimStateHistory(frozen, lib.warren_state_history(frozen))

    @property
    def callstack(self) -> CallStack:
        return CallStack(self._handle)

    @property
    def globals(self) -> Globals:
        return Globals(self, "globals:")

    @property
    def _notes(self) -> Globals:
        """The package's own."""
        return Globals(self, "python:")

    @property
    def inspect(self) -> SimInspector:
        return SimInspector(self)

    @property
    def options(self) -> SimStateOptions:
        return SimStateOptions(self._handle)

    @options.setter
    def options(self, names: set[str] | SimStateOptions) -> None:
        wanted = set(names)
        self.options.clear()
        self.options.update(wanted)

    @property
    def libc(self) -> SimStateLibc:
        return SimStateLibc()

    # ---- Where it is ----

    @property
    def addr(self) -> Any:
        """A number, or an Address."""
        return address_of(call(lib.warren_state_addr, self._handle))

    @property
    def ip(self) -> BV:
        return self.regs.ip

    @ip.setter
    def ip(self, target: BV | Address | int) -> None:
        if isinstance(target, Address):
            check(lib.warren_state_set_addr(self._handle, address_fields(target)))
        else:
            self.regs.ip = target

    @property
    def status(self) -> str:
        """One of STATUSES."""
        return STATUSES[int(lib.warren_state_status(self._handle))]

    @property
    def exit_code(self) -> BV:
        return BV(call(lib.warren_state_exit_code, self._handle))

    @property
    def signal(self) -> int:
        """That it crashed with, or 0."""
        return int(lib.warren_state_signal(self._handle))

    @property
    def assumes(self) -> list[str]:
        """What it rests on beyond its input."""
        return names(lib.warren_state_assumes, self._handle)

    # ---- Actions ----

    def copy(self) -> SimState:
        return SimState(self.project, call(lib.warren_state_copy, self._handle))

    __copy__ = copy

    def merge(self, *others: SimState) -> tuple[SimState, list[claripy.Bool], bool]:
        """The merged state, the condition of each path in it, and True."""
        states = (self, *others)
        merged = call(lib.warren_state_merge, [state._handle for state in states], len(states))
        return (
            SimState(self.project, merged),
            [claripy.And(*each.solver.constraints) for each in states],
            True,
        )

    def step(self, **parameters: Any) -> SimSuccessors:
        return self.project.factory.successors(self, **parameters)

    def block(self, **keywords: Any) -> Block:
        return self.project.factory.block(self.addr, backup_state=self, **keywords)

    def add_constraints(self, *constraints: Truth) -> None:
        self.solver.add(*constraints)

    def satisfiable(self, extra_constraints: Extra = ()) -> bool:
        return self.solver.satisfiable(extra_constraints)

    def stack_push(self, value: Data) -> None:
        self.regs.sp -= self.arch.bytes
        self.memory.store(self.regs.sp, value, endness=self.arch.memory_endness)

    def stack_pop(self) -> BV:
        value = self.stack_read(0, self.arch.bytes)
        self.regs.sp += self.arch.bytes
        return value

    def stack_read(self, offset: int, length: int) -> BV:
        return self.memory.load(self.regs.sp + offset, length, self.arch.memory_endness)


class SimStateLibc(View):
    """Takes angr's limits on lengths, and ignores them: Warren has none to raise."""

    def __setattr__(self, name: str, value: object) -> None:
        if name != "buf_symbolic_bytes" and not name.startswith("max_"):
            super().__setattr__(name, value)


_PLAIN = (int, bool, str, bytes, type(None))
_MAX_LITERAL = 200  # which a slot's name has room for


class Globals(MutableMapping[Hashable, Any]):
    """A dict that forks with its state. A slot holds a plain value as its literal, which any process can
    read, and any other as the number under which the project keeps it."""

    def __init__(self, state: SimState, prefix: str) -> None:
        self._state, self._prefix = state, prefix

    def _write(self, value: object) -> str:
        if (
            type(value) in _PLAIN
            and len(text := hex(value) if type(value) is int else ascii(value)) < _MAX_LITERAL
        ):
            return text
        return self._state.project._keep(value)

    def _read(self, text: str) -> Any:
        if text.startswith("@"):
            return self._state.project._kept_value(text)
        if text.lstrip("-").startswith("0x"):
            return int(text, 16)
        import ast

        return ast.literal_eval(text)

    def _slot(self, key: Hashable) -> bytes:
        keys = self._state.project._global_keys
        if key not in keys:
            keys[key] = self._write(key)
        return encode(self._prefix + keys[key])

    def __contains__(self, key: object) -> bool:
        return bool(lib.warren_globals_get(NULL, self._state._handle, self._slot(key)))

    def __getitem__(self, key: Hashable) -> Any:
        size = ffi.new("size_t *")
        data = lib.warren_globals_get(size, self._state._handle, self._slot(key))
        if not data:
            raise KeyError(key)
        return self._read(bytes(ffi.buffer(data, size[0])).decode())

    def __setitem__(self, key: Hashable, value: object) -> None:
        data = self._write(value).encode()
        check(lib.warren_globals_set(self._state._handle, self._slot(key), data, len(data)))

    def __delitem__(self, key: Hashable) -> None:
        if key not in self:
            raise KeyError(key)
        check(lib.warren_globals_set(self._state._handle, self._slot(key), NULL, 0))

    def __iter__(self) -> Iterator[Hashable]:
        slots = names(lib.warren_globals_name, self._state._handle)
        return (
            self._read(slot.removeprefix(self._prefix)) for slot in slots if slot.startswith(self._prefix)
        )

    def __len__(self) -> int:
        return sum(1 for _ in self)
