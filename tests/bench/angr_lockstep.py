"""Records angr's rounds for each case of tests/targets/lockstep/rounds.txt, in that file.

Run it with a Python that has angr.
"""

import logging
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import angr

FOLDER = Path(__file__).resolve().parents[1] / "targets" / "lockstep"
FLAGS = ["-nostdlib", "-static", "-no-pie", "-Wl,-Ttext=0x401000"]
TECHNIQUES = {
    "dfs": "DFS",
    "length-limiter": "LengthLimiter",
    "local-loop-seer": "LocalLoopSeer",
    "loop-seer": "LoopSeer",
    "manual-mergepoint": "ManualMergepoint",
    "memory-watcher": "MemoryWatcher",
    "stochastic-search": "StochasticSearch",
    "timeout": "Timeout",
    "unique-search": "UniqueSearch",
}


def value_of(project: Any, key: str, text: str) -> object:
    if key in ("address", "find", "avoid"):
        return project.loader.find_symbol(text).rebased_addr
    if key.endswith("_stash"):
        return text
    return text == "true" if text in ("true", "false") else float(text) if "." in text else int(text)


def technique_of(project: Any, word: str, start: Any) -> Any:
    name, _, rest = word.partition(":")
    pairs = [parameter.split("=") for parameter in rest.split(",") if parameter]
    parameters = {key: value_of(project, key, text) for key, text in pairs}
    if name == "stochastic-search":
        parameters["start_state"] = start
    return getattr(angr.exploration_techniques, TECHNIQUES[name])(**parameters)


def place_of(state: Any) -> str:
    """Angr has addresses of its own for system calls."""
    kind = state.history.jumpkind
    if state.regs.ip.symbolic:
        return "symbolic"
    return "exit" if kind == "Ijk_Exit" else "syscall" if kind.startswith("Ijk_Sys") else f"{state.addr:x}"


def describe(manager: Any, is_sorted: bool) -> str:
    stashes = {name: [place_of(state) for state in states] for name, states in manager.stashes.items()}
    stashes["errored"] = [place_of(record.state) for record in manager.errored]
    return " ".join(
        f"{'merge_waiting' if name.startswith('merge_waiting') else name}="
        + ",".join(sorted(places) if is_sorted else places)
        for name, places in sorted(stashes.items())
        if places
    )


def record(words: list[str], folder: Path) -> list[str]:
    program = folder / words[0]
    subprocess.run(["gcc", *FLAGS, FOLDER / f"{words[0]}.S", "-o", program], check=True)
    project = angr.Project(program, auto_load_libs=False)
    stdin = angr.SimFileStream("stdin", content=angr.claripy.BVS("input", 64), has_end=True)
    start = project.factory.entry_state(stdin=stdin)
    manager = project.factory.simulation_manager(start, save_unsat="save_unsat" in words)
    settings: dict[str, Any] = {}
    for word in words[1:]:
        key, _, text = word.partition("=")
        if key in ("find", "avoid", "rounds"):
            settings[key] = value_of(project, key, text)
        elif word not in ("save_unsat", "sorted"):
            manager.use_technique(technique_of(project, word, start))
    limit = settings.pop("rounds", 1000)
    if settings:
        manager.use_technique(angr.exploration_techniques.Explorer(**settings))
    rounds: list[str] = []
    while manager.active and not manager.complete() and len(rounds) < limit:
        manager.step()
        rounds.append(describe(manager, "sorted" in words) or "none")
    return rounds


def main() -> None:
    logging.disable(logging.WARNING)
    path = FOLDER / "rounds.txt"
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for line in path.read_text().splitlines():
            if line.startswith(("#", "=", "!")):
                lines.append(line)
            if line.startswith("="):
                lines += record(line.split()[1:], Path(folder))
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
