"""Warren, in angr's idiom. docs/python.md is the reference."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from . import claripy, engines, errors, options, storage
from ._native import decode, lib
from .breakpoints import BP, BP_AFTER, BP_BEFORE, BP_BOTH
from .conditions import crashes, exits, output
from .engines import SimEngine, SimSuccessors
from .errors import AngrError, SimError, SimUnsatError, SimValueError, UnsupportedError, WarrenError
from .history import Address
from .manager import SimulationManager
from .procedures import SIM_PROCEDURES, SimProcedure
from .project import Project
from .state import SimState
from .storage import SimFile, SimFileStream

if TYPE_CHECKING:
    from . import analyses, exploration_techniques
    from .exploration_techniques import ExplorationTechnique

__all__ = [
    "BP",
    "BP_AFTER",
    "BP_BEFORE",
    "BP_BOTH",
    "SIM_PROCEDURES",
    "Address",
    "AngrError",
    "ExplorationTechnique",
    "Project",
    "SimEngine",
    "SimError",
    "SimFile",
    "SimFileStream",
    "SimProcedure",
    "SimState",
    "SimSuccessors",
    "SimUnsatError",
    "SimValueError",
    "SimulationManager",
    "UnsupportedError",
    "WarrenError",
    "analyses",
    "claripy",
    "crashes",
    "engines",
    "errors",
    "exits",
    "exploration_techniques",
    "options",
    "output",
    "sim_options",
    "storage",
]
__version__ = decode(lib.warren_version())

sim_options = options

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Few scripts need the first three, so they are not loaded at the start."""
        if name in ("analyses", "exploration_techniques"):
            return importlib.import_module(f".{name}", __name__)
        if name == "ExplorationTechnique":
            return __getattr__("exploration_techniques").ExplorationTechnique
        raise UnsupportedError(f"counterpart of angr.{name}")
