"""The guest's files: `SimFile`, `state.posix` and `state.fs`."""

from __future__ import annotations

import sys
from typing import Any, TypeAlias

from . import claripy
from ._native import NULL, Pointer, Struct, call, call_for_bytes, check, encode, ffi, lib
from .claripy import BV
from .errors import InputError, Partial, UnsupportedError, View, refuse_arguments

Content: TypeAlias = "SimFile | BV | bytes | str"

OPEN_ENDED_BYTES = 1024
"""What stands in for an input that has no end in angr."""

file = sys.modules[__name__]  # angr has these classes in storage.file too


class SimFile(Partial):
    """Content for `stdin`, `fs` or `state.fs.insert`. What it lacks of its size is new symbols."""

    def __init__(
        self,
        name: str | None = None,
        content: BV | bytes | str | None = None,
        size: BV | int | None = None,
        has_end: bool | None = None,
        **others: object,
    ) -> None:
        refuse_arguments(type(self).__name__, others)
        data = claripy.BVV(content) if isinstance(content, bytes | str) and content else content
        known = len(data) // 8 if isinstance(data, BV) else 0
        if isinstance(size, BV) and size.symbolic:
            raise UnsupportedError(
                "symbolic size for a SimFile", 'give the project an input such as "sym:0..64"'
            )
        if size is None:
            size = known + (OPEN_ENDED_BYTES if content is None or has_end is False else 0)
        self.name = name
        self.size: BV | int = size
        count = size if isinstance(size, int) else size.concrete_value
        parts = [data.get_bytes(0, min(known, count))] if isinstance(data, BV) and count else []
        if count > known:
            parts.append(claripy.BVS(name or "file", (count - known) * 8))
        self.content: BV | None = claripy.Concat(*parts) if parts else None

    @classmethod
    def _of(cls, name: str, function: Pointer, *arguments: object) -> SimFile:
        size = ffi.new("struct warren_expr **")
        content = call(function, size, *arguments)
        made = cls(name, BV(content) if content else b"")
        made.size = BV(size[0])
        return made

    def load(self, start: int, size: int) -> BV:
        if self.content is None:
            raise InputError("the file is empty")
        return self.content.get_bytes(start, size)


class SimFileStream(SimFile):
    pass


def content_fields(content: Content, project: Pointer, name: str | None = None) -> dict[str, object]:
    """Those of a `warren_content`."""
    data = content.content if isinstance(content, SimFile) else content
    if isinstance(data, BV):
        return {"name": name, "expr": data._in(project)}
    raw = data.encode() if isinstance(data, str) else b"" if data is None else data
    if not isinstance(raw, bytes):
        raise TypeError(f"{content!r} is no SimFile, bit-vector, bytes or text")
    return {"name": name, "data": raw, "size": len(raw)}


class SimSystemPosix(View):
    def __init__(self, state: Pointer, is_open_ended: bool) -> None:
        self._state = state
        self._is_open_ended = is_open_ended

    def dumps(self, fd: int) -> bytes:
        """What the descriptor holds under one solution. Of the default stdin, only what has been read."""
        if fd == 0 and self._is_open_ended:
            return call_for_bytes(lib.warren_posix_dump_consumed, self._state)
        return call_for_bytes(lib.warren_posix_dumps, self._state, fd)

    def dump_file_by_path(self, path: str | bytes) -> bytes:
        return call_for_bytes(lib.warren_posix_dump_file_by_path, self._state, encode(path))

    def dump_argument(self, index: int) -> bytes:
        return call_for_bytes(lib.warren_posix_dump_argument, self._state, index)

    @property
    def stdin(self) -> SimFile:
        return SimFile._of("stdin", lib.warren_posix_stdin, self._state)


class SimFilesystem(View):
    def __init__(self, state: Pointer) -> None:
        self._state = state

    def insert(self, path: str, simfile: Content) -> bool:
        fields = content_fields(simfile, lib.warren_state_project(self._state), path)
        content = Struct("content", NULL, **fields)
        check(lib.warren_fs_insert(self._state, content.pointer))
        return True

    def get(self, path: str) -> SimFile | None:
        try:
            return SimFile._of(path, lib.warren_fs_get, self._state, encode(path))
        except InputError:
            return None


def __getattr__(name: str) -> Any:
    raise UnsupportedError(f"storage.{name}")
