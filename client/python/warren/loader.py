"""What a project knows of its program: the processor, the symbols and the blocks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

from ._native import Pointer, call, call_for_text, decode, each, encode, ffi, lib
from .errors import InputError, Partial

# Angr's name for each family of processors, by how ours begins.
_ARCH_NAMES = {"x86-64": "AMD64", "x86": "X86", "aarch64": "AARCH64", "mips": "MIPS32", "ppc64": "PPC64"}
_ARCH_NAMES |= {"arm": "ARMEL", "cortex-m": "ARMCortexM", "s390x": "S390X"}


class Arch(Partial):
    byte_width = 8

    def __init__(self, project: Pointer) -> None:
        own = decode(lib.warren_project_arch(project))
        self.name = next((name for start, name in _ARCH_NAMES.items() if own.lower().startswith(start)), own)
        self.bits: int = lib.warren_project_bits(project)
        self.bytes = self.bits // 8
        self.memory_endness = "Iend_BE" if lib.warren_project_is_big_endian(project) else "Iend_LE"
        self.register_endness = self.memory_endness

    def __repr__(self) -> str:
        return f"<Arch {self.name}>"


class Symbol(NamedTuple):
    name: str
    rebased_addr: int
    size: int
    is_import: bool
    """If so, the address is that of its stub."""


class Executable(Partial):
    def __init__(self, project: Pointer) -> None:
        self._project = project
        extent = lib.warren_project_extent(project)
        self.binary = decode(lib.warren_project_filename(project))
        self.entry: int = lib.warren_project_entry(project)
        self.min_addr: int = extent.start
        self.max_addr: int = extent.end - 1
        self.mapped_base: int = extent.start
        self.linked_base: int = extent.start - extent.shift
        self.pic = bool(extent.shift)

    def _symbols(self) -> Iterator[Symbol]:
        found = ffi.new("struct warren_symbol *")
        for index in count():
            if not lib.warren_project_symbol(found, self._project, index):
                return
            yield Symbol(decode(found.name).partition("@")[0], found.address, found.size, found.is_stub)

    @cached_property
    def symbols(self) -> list[Symbol]:
        return list(self._symbols())

    @cached_property
    def plt(self) -> dict[str, int]:
        return {symbol.name: symbol.rebased_addr for symbol in self.symbols if symbol.is_import}

    def get_symbol(self, name: str) -> Symbol | None:
        try:
            address = call(lib.warren_project_find_symbol, self._project, encode(name))
        except InputError:
            return None
        return next((each for each in self.symbols if each[:2] == (name, address)), None)

    def contains_addr(self, addr: int) -> bool:
        return self.min_addr <= addr <= self.max_addr


class Loader(Partial):
    """It knows the executable alone, and not the libraries."""

    def __init__(self, project: Pointer) -> None:
        self._project = project
        self.main_object = Executable(project)
        self.min_addr, self.max_addr = self.main_object.min_addr, self.main_object.max_addr

    def find_symbol(self, thing: str | int) -> Symbol | None:
        if isinstance(thing, str):
            return self.main_object.get_symbol(thing)
        return next((symbol for symbol in self.main_object.symbols if symbol.rebased_addr == thing), None)

    def describe_addr(self, addr: int) -> str:
        return call_for_text(lib.warren_project_describe_addr, self._project, addr)


class Instruction(NamedTuple):
    address: int
    size: int
    bytes: bytes
    mnemonic: str
    op_str: str

    def __str__(self) -> str:
        return f"{self.address:#x}:\t{self.mnemonic}\t{self.op_str}"


def _instruction(native: Pointer) -> Instruction:
    mnemonic, _, operands = decode(native.text).partition(" ")
    return Instruction(
        native.address, native.size, bytes(ffi.buffer(native.bytes, native.size)), mnemonic, operands
    )


class Block(Partial):
    def __init__(self, handle: Pointer) -> None:
        self._handle = ffi.gc(handle, lib.warren_block_unref)
        self.addr: int = lib.warren_block_addr(handle)
        self.size: int = lib.warren_block_size(handle)
        self.bytes = bytes(ffi.buffer(lib.warren_block_bytes(handle), self.size))
        self.insns = [_instruction(native) for native in each(lib.warren_block_instruction, handle)]
        self.instructions = len(self.insns)
        self.instruction_addrs = [instruction.address for instruction in self.insns]

    @property
    def disassembly(self) -> Block:
        """For its `insns`."""
        return self

    capstone = disassembly

    def __str__(self) -> str:
        return "\n".join(map(str, self.insns))

    def pp(self) -> None:
        print(self)
