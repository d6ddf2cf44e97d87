"""Times Warren, and angr beside it if asked, on the cases in tests/targets/cases.toml.

A time is the median for the whole process, and counts only if the answer holds on the real program.
The table is Markdown. WARREN names the program (default: build/warren).
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from cases import TRIPLES, Case, select
from harness import Result, explore

ANGR_SCRIPT = Path(__file__).with_name("angr_explore.py")


def median_seconds(case: Case, program: Path, runs: int, run: Callable[[], Result]) -> float:
    seconds = []
    for _ in range(runs):
        result = run()
        case.check(program, result)
        seconds.append(result.seconds)
    return statistics.median(seconds)


def angr_cells(case: Case, program: Path, ours: float, options: argparse.Namespace) -> list[str]:
    arguments = [*case.angr.split(), *case.arguments()]
    tool = [options.angr, ANGR_SCRIPT]
    try:
        theirs = median_seconds(
            case,
            program,
            options.angr_runs,
            lambda: explore(program, *arguments, tool=tool, timeout=options.limit),
        )
    except subprocess.TimeoutExpired:
        return [f"over {options.limit:g}", f"over {options.limit / ours:.0f}x"]
    except AssertionError as error:
        print(f"{case.name}: angr: {error}", file=sys.stderr)
        return ["no valid answer", ""]
    return [f"{theirs:.2f}", f"{theirs / ours:.0f}x"]


def measure(case: Case, options: argparse.Namespace) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        program = case.build(Path(folder))
        arguments = ["--libc", options.libc, *case.arguments()]
        ours = median_seconds(
            case,
            program,
            options.runs,
            lambda: explore(program, *arguments, workers=options.workers, timeout=options.limit),
        )
        return [f"{ours:.3f}", *(angr_cells(case, program, ours, options) if options.angr else [])]


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cell.ljust(16) for cell in cells) + " |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("names", nargs="*", default=["speed"], help="groups or cases (default: speed)")
    parser.add_argument("--workers", type=int, default=1, help="default: 1")
    parser.add_argument("--libc", default="auto", help="default: auto")
    parser.add_argument(
        "--on", action="append", default=[], choices=TRIPLES, help="also time each case on that processor"
    )
    parser.add_argument("--runs", type=int, default=5, help="default: 5")
    parser.add_argument("--angr", metavar="PYTHON", help="an interpreter that can import angr 10")
    parser.add_argument("--angr-runs", type=int, default=1, help="default: 1")
    parser.add_argument("--limit", type=float, default=120, help="seconds for one run (default: 120)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if not select(name)]:
        parser.error(f"no such group or case: {' '.join(unknown)}")

    heading = ["Case", "Warren (s)", *(["angr (s)", "Ratio"] if options.angr else [])]
    print_row(heading)
    print_row(["---"] * len(heading))
    failed = False
    cases = [each for case in select(*options.names) for each in [case, *map(case.ported, options.on)]]
    for case in cases:
        try:
            print_row([case.name, *measure(case, options)])
        except (AssertionError, subprocess.TimeoutExpired) as error:
            print(f"{case.name}: {error}", file=sys.stderr)
            print_row([case.name, "FAILED"])
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
