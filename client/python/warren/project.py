"""A program, with its inputs and hooks."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ._native import Pointer, Struct, call, check, decode, encode, ffi, lib
from .errors import InputError, MisuseError, Partial, UnsupportedError, refuse_arguments
from .factory import Factory
from .loader import Arch, Loader
from .procedures import SimProcedure, UserHook
from .state import SimState
from .storage import OPEN_ENDED_BYTES

if TYPE_CHECKING:
    from .analyses import Analyses, KnowledgeBase

Hook: TypeAlias = SimProcedure | type[SimProcedure] | Callable[[SimState], object]
Path: TypeAlias = str | os.PathLike[str]
Inputs: TypeAlias = str | Sequence[str] | None
Paths: TypeAlias = Path | Sequence[Path] | None
H = TypeVar("H", bound=Hook)

DEFAULT_BASE = 0x400000
_LIBC_MODES = {"auto": lib.WARREN_LIBC_AUTO, "summary": lib.WARREN_LIBC_SUMMARY, "real": lib.WARREN_LIBC_REAL}
# Warren finds out for itself what these say.
_NEEDLESS = ("auto_load_libs", "selfmodifying_code", "support_selfmodifying_code", "load_debug_info")


def _list(items: Paths) -> list[Path] | None:
    if items is None:
        return None
    given = [items] if isinstance(items, str | bytes | os.PathLike) else list(items)
    for item in given:
        if not isinstance(item, str | os.PathLike):
            raise MisuseError(f"a project takes text as on the command line, not {type(item).__name__}")
    return given


def _hex(address: int | None) -> str | None:
    return None if address is None else hex(address)


def _open(path: Path, options: Struct, may_summarise: bool) -> Pointer:
    try:
        return call(lib.warren_project_new, encode(path), options.pointer)
    except InputError as error:
        if not may_summarise:
            raise
        # The libraries may be what is missing, and the caller can do without them.
        options.pointer.libc = lib.WARREN_LIBC_SUMMARY
        try:
            return call(lib.warren_project_new, encode(path), options.pointer)
        except InputError:
            raise error from None


class Project(Partial):
    """The inputs, the plugins and the options for firmware are written as for `warren explore`."""

    def __init__(
        self,
        thing: Path,
        *,
        stdin: Inputs = None,
        args: Inputs = None,
        files: Inputs = None,
        env: Inputs = None,
        libc: str = "auto",
        sysroot: Path | None = None,
        seeds: Paths = None,
        seed_for: str | None = None,
        plugins: Paths = None,
        plugin_folder: Path | None = None,
        arch: str | None = None,
        ram: Inputs = None,
        devices: Inputs = None,
        console: int | None = None,
        use_sim_procedures: bool = True,
        load_options: dict[str, Any] | None = None,
        **loading: Any,
    ) -> None:
        loading |= load_options or {}
        main = dict(loading.pop("main_opts", None) or {})
        base, entry, arch = main.pop("base_addr", None), main.pop("entry_point", None), main.pop("arch", arch)
        if main.get("backend") in ("blob", "elf", "pe", "hex"):
            del main["backend"]
        refuse_arguments("Project", {key: loading[key] for key in loading if key not in _NEEDLESS} | main)
        if libc not in _LIBC_MODES:
            raise MisuseError(f"libc is one of {', '.join(_LIBC_MODES)}")

        is_firmware = any(option is not None for option in (arch, ram, devices, console))
        if entry is not None and not is_firmware:
            raise UnsupportedError("`entry_point` but for firmware", "use blank_state")
        has_default_stdin = not is_firmware and all(
            given is None for given in (stdin, args, files, env, seeds or None)
        )
        options = Struct(
            "project_options",
            libc=_LIBC_MODES[libc if use_sim_procedures else "real"],
            sysroot=sysroot,
            standard_input=[f"sym:{OPEN_ENDED_BYTES}"] if has_default_stdin else _list(stdin),
            arguments=_list(args),
            files=_list(files),
            environment=_list(env),
            seeds=_list(seeds),
            seed_for=seed_for,
            plugins=_list(plugins),
            plugin_folder=plugin_folder,
            arch=arch,
            base=_hex(base) if is_firmware else None,
            entry=_hex(entry),
            ram=_list(ram),
            devices=_list(devices),
            console=_hex(console),
            load_address=DEFAULT_BASE if base is None else base,
        )
        may_summarise = libc == "auto" and use_sim_procedures and loading.get("auto_load_libs") is False
        self._adopt(_open(thing, options, may_summarise), os.fspath(thing))
        self._has_default_stdin = has_default_stdin
        if base is not None and not is_firmware and base != self.loader.main_object.mapped_base:
            raise UnsupportedError("`base_addr` for a program that is not a position-independent ELF file")

    @classmethod
    def attach(
        cls, coordinator: str, job: int, keys: Path | None = None, plugin_folder: Path | None = None
    ) -> Project:
        """The project of a job in a cluster. `SimulationManager.attach` gives its manager."""
        options = Struct("attach_options", keys=keys, plugin_folder=plugin_folder)
        handle = call(lib.warren_project_attach, encode(coordinator), job, options.pointer)
        project = object.__new__(cls)
        project._adopt(handle, decode(lib.warren_project_filename(handle)))
        return project

    def _adopt(self, handle: Pointer, filename: str) -> None:
        self._handle = ffi.gc(handle, lib.warren_project_unref)
        self.filename = filename
        self.entry: int = lib.warren_project_entry(handle)
        self.arch = Arch(handle)
        self.loader = Loader(self._handle)
        self.factory = Factory(self)
        self._has_default_stdin = False
        self._hooks: dict[int, SimProcedure] = {}
        self._runs: list[SimProcedure] = []  # in progress
        self._kept: list[object] = []  # callbacks and values that states may refer to
        self._tag = f"@{os.urandom(8).hex()}:"
        self._global_keys: dict[Hashable, str] = {}

    def __repr__(self) -> str:
        return f"<Project {self.filename}>"

    @property
    def libc(self) -> str:
        """The mode that was chosen."""
        return list(_LIBC_MODES)[int(lib.warren_project_libc(self._handle))]

    @cached_property
    def analyses(self) -> Analyses:
        from .analyses import Analyses

        return Analyses(self)

    @cached_property
    def kb(self) -> KnowledgeBase:
        from .analyses import KnowledgeBase

        return KnowledgeBase(self)

    def _borrow(self, state: Pointer) -> SimState:
        return SimState(self, lib.warren_state_ref(state))

    def _keep(self, value: object) -> str:
        self._kept.append(value)
        return f"{self._tag}{len(self._kept) - 1}"

    def _kept_value(self, text: str) -> Any:
        if not text.startswith(self._tag):
            raise MisuseError("that value of `globals` is an object of another process")
        return self._kept[int(text.removeprefix(self._tag))]

    # ---- Hooks ----

    def _address(self, place: str | int) -> int:
        if isinstance(place, int):
            return place
        return int(call(lib.warren_project_find_symbol, self._handle, encode(place)))

    def hook(
        self,
        addr: int | str,
        hook: Hook | None = None,
        length: int = 0,
        kwargs: dict[str, Any] | None = None,
        replace: bool | None = False,
    ) -> Callable[[H], H]:
        """Without `hook`, it is a decorator. After a function, the path goes on `length` bytes further."""

        def install(given: H) -> H:
            procedure: SimProcedure
            if isinstance(given, type):
                procedure = given(**kwargs or {})
            elif isinstance(given, SimProcedure):
                procedure = given
            else:
                procedure = UserHook(display_name=getattr(given, "__name__", None), user_func=given)
            skipped = 0 if procedure.IS_FUNCTION else length or procedure._length
            options = procedure._options(self, length=skipped, replace=bool(replace))
            address = self._address(addr)
            check(lib.warren_project_hook(self._handle, address, options.pointer))
            self._kept.append(options)  # for good, since a hook may remove itself
            self._hooks[address] = procedure
            return given

        if hook is not None:
            install(hook)
        return install

    def hook_symbol(
        self,
        symbol_name: str | int,
        simproc: Hook,
        kwargs: dict[str, Any] | None = None,
        replace: bool | None = None,
    ) -> int:
        self.hook(symbol_name, simproc, kwargs=kwargs, replace=replace is not False)
        return self._address(symbol_name)

    def unhook(self, addr: int | str) -> None:
        check(lib.warren_project_unhook(self._handle, self._address(addr)))
        del self._hooks[self._address(addr)]

    def hooked_by(self, addr: int | str) -> SimProcedure | None:
        return self._hooks.get(self._address(addr))

    def is_hooked(self, addr: int | str) -> bool:
        return bool(lib.warren_project_hooked_by(self._handle, self._address(addr)))

    unhook_symbol, symbol_hooked_by, is_symbol_hooked = unhook, hooked_by, is_hooked
