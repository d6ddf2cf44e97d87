"""`state.history` and `state.callstack`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from ._native import NULL, Pointer, call, call_for_array, check, decode, each, ffi, lib
from .claripy import BV, Bool
from .errors import Partial, View


class Address(NamedTuple):
    """A place in an address space of a layer's own. Space 0 is the program's, whose places are numbers."""

    space: int
    number: int
    fields: tuple[int, int] = (0, 0)


def address_of(address: Pointer) -> Any:
    return Address(address.space, address.number, tuple(address.fields)) if address.space else address.number


def address_fields(address: Address | int) -> dict[str, Any]:
    return address._asdict() if isinstance(address, Address) else {"number": address}


def jumpkind_name(jumpkind: int) -> str:
    return decode(lib.warren_jumpkind_name(jumpkind))


class Recorded(list[Any]):
    """The oldest comes first."""

    @property
    def hardcopy(self) -> list[Any]:
        return list(self)


class SimAction(Partial):
    """`values` is the data and the address of an access, the target and the guard of an exit, the result and
    the operands of an operation, or a constraint."""

    def __init__(self, state: Pointer, action: Pointer) -> None:
        self.type = ("mem", "reg", "tmp", "exit", "operation", "constraint")[action.type]
        self.action = "write" if action.is_write else "read"
        self.ins_addr: int = action.ins_addr
        self.stmt_idx: int = action.stmt_idx
        self.size: int = action.bits
        self.offset = self.tmp = int(action.number)
        self.name = decode(action.name) if action.name else None
        self.is_conditional: bool = action.is_conditional
        self.dependencies: list[int] = [action.dependencies[i] for i in range(action.dependency_count)]
        self.values = [BV(value) for value in each(call, lib.warren_action_value, state, action)]

    @property
    def data(self) -> BV:
        return self.values[0]

    target = constraint = data

    @property
    def addr(self) -> BV:
        return self.values[1]

    def __repr__(self) -> str:
        return f"<SimAction {self.ins_addr:#x} {self.type}/{self.action}>"


class SimStateHistory(View):
    """A step, and through it all that came before. It does not change with its state."""

    def __init__(self, frozen: Pointer, step: Pointer, back: int = 0) -> None:
        self._state, self._step, self._back = frozen, step, back

    def _field(self, name: str) -> Any:
        return getattr(lib.warren_history_entry(self._step), name) if self._step else None

    @property
    def depth(self) -> int:
        return int(lib.warren_history_depth(self._state)) - self._back

    block_count = depth

    @property
    def addr(self) -> Any:
        return address_of(self._field("addr")) if self._step else None

    @property
    def jumpkind(self) -> str:
        return jumpkind_name(
            self._field("jumpkind") if self._step else lib.warren_history_jumpkind(self._state)
        )

    @property
    def jump_source(self) -> Any:
        return self._field("jump_source")

    def _jump(self) -> tuple[BV | None, Bool | None]:
        if not self._step:
            return None, None
        target, guard = ffi.new("struct warren_expr **"), ffi.new("struct warren_expr **")
        check(lib.warren_history_jump(target, guard, self._state, self._step))
        return BV(target[0]) if target[0] else None, Bool(guard[0]) if guard[0] else None

    @property
    def jump_target(self) -> BV | None:
        return self._jump()[0]

    @property
    def jump_guard(self) -> Bool | None:
        return self._jump()[1]

    @property
    def parent(self) -> SimStateHistory | None:
        step = lib.warren_history_parent(self._step) if self._step else NULL
        return SimStateHistory(self._state, step, self._back + 1) if step else None

    @property
    def lineage(self) -> Recorded:
        steps, step = Recorded(), self if self._step else None
        while step is not None:
            steps.append(step)
            step = step.parent
        steps.reverse()
        return steps

    @property
    def bbl_addrs(self) -> Recorded:
        addresses = Recorded(call_for_array(lib.warren_history_bbl_addrs, self._state))
        del addresses[len(addresses) - self._back :]
        return addresses

    @property
    def recent_bbl_addrs(self) -> list[int]:
        return [self.addr] if self._step else []

    @property
    def jumpkinds(self) -> Recorded:
        return Recorded(step.jumpkind for step in self.lineage)

    @property
    def jump_guards(self) -> Recorded:
        return Recorded(step.jump_guard for step in self.lineage)

    @property
    def recent_actions(self) -> list[SimAction]:
        return [SimAction(self._state, action) for action in each(lib.warren_history_action, self._step)]

    @property
    def actions(self) -> Recorded:
        return Recorded(action for step in self.lineage for action in step.recent_actions)


class Frame(NamedTuple):
    call_site_addr: int = 0
    func_addr: int = 0
    stack_ptr: int = 0
    ret_addr: int = 0


class CallStack(View):
    """The innermost frame comes first, and its fields are the stack's too."""

    def __init__(self, state: Pointer) -> None:
        self._frames = [
            Frame(*(getattr(frame, name) for name in Frame._fields))
            for frame in each(lib.warren_callstack_frame, state)
        ]

    @property
    def top(self) -> Frame:
        return self._frames[0] if self._frames else Frame()

    def __getattr__(self, name: str) -> Any:
        if name not in Frame._fields:
            raise self._lacks(name)
        return getattr(self.top, name)

    def __len__(self) -> int:
        return len(self._frames)

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._frames)

    def __getitem__(self, index: int) -> Frame:
        return self._frames[index]
