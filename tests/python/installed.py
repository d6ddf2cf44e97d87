"""Solves ./target with whatever package is installed: in lockstep, and then on the package's own workers."""

import subprocess
from pathlib import Path

import warren


def check(simgr: warren.SimulationManager) -> None:
    done = subprocess.run(["./target"], input=simgr.found[0].posix.dumps(0), capture_output=True)
    assert b"granted" in done.stdout


simgr = warren.Project("target").factory.simulation_manager()
simgr.explore(find=lambda state: b"granted" in state.posix.dumps(1))
check(simgr)
check(warren.Project("target").factory.simulation_manager(workers=1).explore(find=warren.output("granted")))

mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
carried = [Path(name) for name in mapped if "libwarren" in name or "libpyvex" in name]
assert len(carried) == 2 and all(path.is_relative_to(Path(warren.__file__).parent) for path in carried)
