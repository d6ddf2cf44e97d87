"""libwarren, and its conventions in Python's terms. The build makes `_declarations` from the C headers."""

from __future__ import annotations

import _thread
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from types import TracebackType
from typing import Any, TypeAlias

from . import errors
from ._declarations import LIBRARY, PROGRAM, ffi

__all__ = ["ffi"]

Pointer: TypeAlias = Any
Text: TypeAlias = str | bytes | os.PathLike[str]

_FOLDER = os.path.dirname(os.path.abspath(__file__))
program = os.path.join(_FOLDER, PROGRAM)
# A plugin's calls go to whatever has loaded it, so the names must be global.
lib = ffi.dlopen(os.path.join(_FOLDER, LIBRARY), ffi.RTLD_LAZY | ffi.RTLD_GLOBAL)
NULL = ffi.NULL

# ---- Errors ----

_CLASSES: dict[int, type[errors.WarrenError]] = {
    lib.WARREN_ERROR_MISUSE: errors.MisuseError,
    lib.WARREN_ERROR_INPUT: errors.InputError,
    lib.WARREN_ERROR_DAMAGED: errors.DamagedError,
    lib.WARREN_ERROR_SYSTEM: errors.ClusterError,
    lib.WARREN_ERROR_UNSAT: errors.SimUnsatError,
    lib.WARREN_ERROR_UNDECIDED: errors.SimUndecidedError,
    lib.WARREN_ERROR_VALUE: errors.SimValueError,
    lib.WARREN_ERROR_EXECUTION: errors.SimExecutionError,
    lib.WARREN_ERROR_CALLBACK: errors.CallbackError,
    lib.WARREN_ERROR_INTERRUPTED: errors.Interrupted,
}
_CODES: dict[type[BaseException], int] = {kind: code for code, kind in _CLASSES.items()}

# For each thread, what a callback last raised, and the message under which the library has it.
_raised: dict[int, tuple[str, BaseException]] = {}


def code_of(kind: type[BaseException]) -> int:
    default = lib.WARREN_ERROR_CALLBACK if issubclass(kind, Exception) else lib.WARREN_ERROR_INTERRUPTED
    return _CODES.get(kind) or int(default)


def codes_caught_by(kinds: tuple[type[BaseException], ...]) -> list[int]:
    return [code for code, kind in _CLASSES.items() if issubclass(kind, kinds)]


def exception_of(error: Pointer) -> errors.WarrenError:
    exception = _CLASSES[lib.warren_error_code(error)](decode(lib.warren_error_message(error)))
    exception.trace = decode(lib.warren_error_trace(error))
    return exception


def check(error: Pointer) -> None:
    """Raises the error of a call, if it has one. That of a callback is the exception itself."""
    if not error:
        return
    exception = exception_of(error)
    lib.warren_error_free(error)
    message, original = _raised.pop(_thread.get_ident(), ("", None))
    raise original if original is not None and message in str(exception) else exception


def _report(kind: type[BaseException], exception: BaseException, trace: TracebackType | None) -> Pointer:
    import traceback

    message = f"{kind.__name__}: {exception}"[:1000].replace("\0", " ").encode(errors="replace")
    _raised[_thread.get_ident()] = (message.decode(), exception.with_traceback(trace))
    error = lib.warren_error_new(code_of(kind), message)
    lib.warren_error_set_trace(error, "".join(traceback.format_exception(exception)).encode(errors="replace"))
    return error


def callback(kind: Pointer, function: Callable[..., object]) -> Pointer:
    """A C function of that type, whose error is what `function` raises."""

    def run(*arguments: Pointer) -> Pointer:
        function(*arguments)
        return NULL

    # Unlike a `try`, this also gets a KeyboardInterrupt that comes before the first line has run.
    return ffi.callback(kind, run, onerror=_report)


# ---- Values ----


def encode(text: Text) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise errors.MisuseError(f"{text!r} holds a zero byte")
    return encoded


def decode(text: Pointer) -> str:
    return os.fsdecode(ffi.string(text))


def call(function: Pointer, *arguments: object) -> Any:
    """The one output of a call."""
    output = ffi.new(ffi.typeof(function).args[0])
    check(function(output, *arguments))
    return output[0]


def call_for_text(function: Pointer, *arguments: object) -> str:
    return decode(ffi.gc(call(function, *arguments), lib.warren_free))


def call_for_bytes(function: Pointer, *arguments: object) -> bytes:
    output = call(function, *arguments)
    return bytes(ffi.buffer(ffi.gc(output.data, lib.warren_free), output.size))


def call_for_array(function: Pointer, *arguments: object) -> Iterator[Any]:
    """The items of an owned array and its count. Each is borrowed until the iterator ends."""
    size = ffi.new("size_t *")
    array = ffi.gc(call(function, size, *arguments), lib.warren_free)
    return (array[index] for index in range(size[0]))


def each(function: Pointer, *arguments: object) -> Iterator[Pointer]:
    """What a function gives for each index, up to its NULL."""
    for index in count():
        item = function(*arguments, index)
        if not item:
            return
        yield item


def names(function: Pointer, *arguments: object) -> list[str]:
    return [decode(name) for name in each(function, *arguments)]


def number_of(name: str, function: Pointer, what: str) -> int:
    """Reverses a function that names the members of an enum."""
    known = names(function)
    if name not in known:
        raise errors.UnsupportedError(f"{what} {name}")
    return known.index(name)


class Struct:
    """A C struct, with all that it points to. Fields that are None stay as they are.

    Text becomes a C string, a function a callback, a list an array that ends with a zero item, a dict the
    fields of an inner struct, and a Struct a pointer to it.
    """

    def __init__(self, name: str, like: Pointer = NULL, /, **fields: object) -> None:
        self.pointer = ffi.new(f"struct warren_{name} *")
        self._kept: list[object] = []
        if like:
            self.pointer[0] = like[0]
        elif name.endswith(("options", "parameters", "exit")):
            self.pointer.size = ffi.sizeof(self.pointer[0])
        self._fill(self.pointer, fields)

    def _fill(self, struct: Pointer, fields: dict[str, object]) -> None:
        for name, value in fields.items():
            if isinstance(value, dict):
                self._fill(getattr(struct, name), value)
            elif isinstance(value, int | float):
                setattr(struct, name, value)
            elif value is not None:
                setattr(struct, name, self._convert(ffi.typeof(getattr(struct, name)), value))

    def _convert(self, kind: Pointer, value: Any) -> Pointer:
        if isinstance(value, Struct):
            self._kept.append(value)
            return value.pointer
        if isinstance(value, str | os.PathLike):
            value = ffi.new("char[]", encode(value))
        elif isinstance(value, bytes):
            value = ffi.new("uint8_t[]", value)
        elif isinstance(value, list):
            value = self._array(kind.item, value)
        elif not isinstance(value, ffi.CData) and callable(value):
            value = callback(kind, value)
        self._kept.append(value)
        return value

    def _array(self, kind: Pointer, items: list[object]) -> Pointer:
        array = ffi.new(ffi.getctype(kind, "[]"), len(items) + 1)
        for index, item in enumerate(items):
            if isinstance(item, dict):
                self._fill(array[index], item)
            else:
                array[index] = self._convert(kind, item)
        return array


def listed(name: str, size: str, items: Iterable[object] | None) -> dict[str, Any]:
    """The two fields of an array and its count."""
    if items is None:
        return {}
    array = list(items)
    return {name: array, size: len(array)}
