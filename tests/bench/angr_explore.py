"""angr behind the part of Warren's command line that the cases use."""

import argparse
import json
import logging
import sys
from collections.abc import Callable
from typing import Any

import angr
from angr import claripy

State = Any
BitVector = Any


def parse_options() -> argparse.Namespace:
    own, rest = sys.argv[1:], []
    if "--" in own:
        own, rest = own[: own.index("--")], own[own.index("--") + 1 :]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["explore"])
    parser.add_argument("program")
    for option in ("--find", "--stdin", "--file", "--inputs", "--sysroot", "--workers"):
        parser.add_argument(option)
    for switch in ("--json", "--unicorn", "--veritesting", "--libs"):
        parser.add_argument(switch, action="store_true")
    return parser.parse_args(own, argparse.Namespace(arguments=rest))


def bytes_of(name: str, text: str) -> BitVector:
    if text.startswith("sym:"):
        return claripy.BVS(name, 8 * int(text.removeprefix("sym:")))
    return claripy.BVV(text.encode())


def prints(text: bytes) -> Callable[[State], bool]:
    """A find predicate that asks the solver only after the program has written something new."""

    def reached(state: State) -> bool:
        packets = state.posix.stdout.content
        if len(packets) == state.globals.get("packets", 0):
            return False
        state.globals["packets"] = len(packets)
        if text in state.posix.dumps(1):
            return True
        written = claripy.Concat(*(data for data, _ in packets))
        if not written.symbolic or len(written) < 8 * len(text):
            return False
        match = written.get_bytes(0, len(text)) == claripy.BVV(text)
        if not state.solver.satisfiable(extra_constraints=[match]):
            return False
        state.add_constraints(match)
        return True

    return reached


class Job:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.arguments = [bytes_of(f"argument{i}", text) for i, text in enumerate(options.arguments)]
        self.stdin = bytes_of("stdin", options.stdin or "")
        self.files = {
            name: bytes_of("file", text) for name, text in ([options.file.split("=")] if options.file else [])
        }

    def manager(self) -> Any:
        options = self.options
        added = {angr.options.ZERO_FILL_UNCONSTRAINED_MEMORY, angr.options.ZERO_FILL_UNCONSTRAINED_REGISTERS}
        if options.find == "crash":
            added |= {angr.options.PRODUCE_ZERODIV_SUCCESSORS, angr.options.STRICT_PAGE_ACCESS}
        if options.unicorn:
            added |= angr.options.unicorn
        project = angr.Project(options.program, auto_load_libs=options.libs)
        start = project.factory.full_init_state if options.libs else project.factory.entry_state
        state = start(
            args=[options.program, *self.arguments],
            stdin=angr.SimFileStream("stdin", content=self.stdin, has_end=True),
            fs={name: angr.SimFile(name, content=data, has_end=True) for name, data in self.files.items()},
            add_options=added,
        )
        return project.factory.simulation_manager(state, veritesting=options.veritesting)

    def value(self, state: State, data: BitVector) -> bytes:
        if not len(data):
            return b""
        chosen: bytes = state.solver.eval(data, cast_to=bytes)
        if len(self.arguments) + len(self.files) + bool(self.options.stdin) > 1:
            state.add_constraints(data == claripy.BVV(chosen))
        return chosen

    def record(self, number: int, state: State) -> dict[str, object]:
        return {
            "id": number,
            "stash": "found" if self.options.find else "deadended",
            "stdin": self.value(state, self.stdin).hex(),
            "args": [self.value(state, data).split(b"\0")[0].hex() for data in self.arguments],
            "files": {name: self.value(state, data).hex() for name, data in self.files.items()},
            "env": {},
            "symbols": {},
            "assumes": [],
            "stdout": state.posix.dumps(1).hex(),
            "exit": None,
        }


def main() -> int:
    options = parse_options()
    logging.disable(logging.CRITICAL)
    job = Job(options)
    manager = job.manager()
    if options.find == "crash":
        manager.run(until=lambda running: running.errored)
        states = [record.state for record in manager.errored]
    elif options.find:
        states = manager.explore(find=prints(options.find.removeprefix("stdout:").encode())).found
    else:
        states = manager.run().deadended
    with open(options.inputs, "w") as inputs:
        for number, state in enumerate(states):
            print(json.dumps(job.record(number, state)), file=inputs)

    verdict = "found" if options.find and states else "incomplete" if manager.errored else "exhausted"
    summary = {
        "verdict": verdict,
        "complete": verdict != "incomplete",
        "assumes": [],
        "stashes": {},
        "stats": {},
    }
    print(json.dumps(summary | {"reasons": [str(record.error) for record in manager.errored]}))
    return {"found": 0, "exhausted": int(bool(options.find)), "incomplete": 3}[verdict]


if __name__ == "__main__":
    sys.exit(main())
