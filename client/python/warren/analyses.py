"""The one analysis that Warren has: a static control-flow graph of the executable."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ._native import call, call_for_array, check, ffi, lib
from .errors import Partial

if TYPE_CHECKING:
    from .project import Project


class Node(NamedTuple):
    addr: int
    size: int
    function_address: int
    is_return: bool
    successor_addrs: list[int]


class Function(Partial):
    def __init__(self, addr: int, name: str, is_plt: bool) -> None:
        self.addr, self.name, self.is_plt = addr, name, is_plt
        self.blocks: list[Node] = []

    @property
    def block_addrs(self) -> list[int]:
        return [block.addr for block in self.blocks]

    @property
    def ret_sites(self) -> list[Node]:
        return [block for block in self.blocks if block.is_return]

    def __repr__(self) -> str:
        return f"<Function {self.name} ({self.addr:#x})>"


class Functions(Mapping[int | str, Function]):
    """By address, though a name finds one too."""

    def __init__(self, project: Project, nodes: list[Node]) -> None:
        symbols = {symbol.rebased_addr: symbol for symbol in reversed(project.loader.main_object.symbols)}
        stubs = project.loader.main_object.plt.values()
        self._all: dict[int, Function] = {}
        for address in sorted({node.function_address for node in nodes}.union(stubs)):
            symbol = symbols.get(address)
            name = symbol.name if symbol else f"sub_{address:x}"
            self._all[address] = Function(address, name, symbol is not None and symbol.is_import)
        for node in nodes:
            self._all[node.function_address].blocks.append(node)

    def function(self, addr: int | None = None, name: str | None = None) -> Function | None:
        if addr is not None:
            return self._all.get(addr)
        return next((function for function in self._all.values() if function.name == name), None)

    def __getitem__(self, key: int | str) -> Function:
        found = self.function(name=key) if isinstance(key, str) else self.function(key)
        if found is None:
            raise KeyError(key)
        return found

    def __iter__(self) -> Iterator[int]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


class CFG(Partial):
    """The recovered graph, or one of the given edges."""

    def __init__(self, project: Project, edges: Iterable[tuple[int, int]] | None = None) -> None:
        make = lib.warren_project_cfg if edges is None else lib.warren_cfg_new
        self.project = project
        self._handle = ffi.gc(call(make, project._handle), lib.warren_cfg_unref)
        for source, target in edges or ():
            check(lib.warren_cfg_add_edge(self._handle, source, target))

    def nodes(self) -> list[Node]:
        return [
            Node(
                node.address,
                node.size,
                node.function,
                node.is_return,
                ffi.unpack(node.successors, count) if (count := node.successor_count) else [],
            )
            for node in call_for_array(lib.warren_cfg_nodes, self._handle)
        ]

    @cached_property
    def functions(self) -> Functions:
        return Functions(self.project, self.nodes())

    @property
    def kb(self) -> KnowledgeBase:
        return self.project.kb


class KnowledgeBase(Partial):
    def __init__(self, project: Project) -> None:
        self._project = project
        self.obj = project.loader.main_object

    @cached_property
    def functions(self) -> Functions:
        return CFG(self._project).functions


class Analyses(Partial):
    def __init__(self, project: Project) -> None:
        self._project = project

    def CFGFast(self, **tuning: object) -> CFG:
        """Angr's options tune a recovery that is not this one, and are ignored."""
        return CFG(self._project)

    CFG = CFGFast
