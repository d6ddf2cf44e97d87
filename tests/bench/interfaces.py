"""Times each interface with one worker on tests/targets/fanout.c, at sizes 16 times apart.

A cell is the whole process's time, and by GNU time the peak memory of the largest process that it waited for.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "e2e"))
from harness import WARREN, compile_guest, started, warren

SIZES = [10, 14, 18]
COUNT_PATHS = WARREN.parent / "tests" / "bench" / "count_paths"


def measure(*commands: list[object], check: Callable[[bytes], bool]) -> str:
    """Runs the commands in turn. `check` is for the output of the last."""
    start, peak, output = time.perf_counter(), 0, b""
    for command in commands:
        with tempfile.TemporaryFile() as file:
            timed = ["time", "--format=%M", *map(str, command)]
            done = subprocess.run(timed, stdout=file, stderr=subprocess.PIPE, check=True)
            seconds, peak = time.perf_counter() - start, max(peak, int(done.stderr.split()[-1]))
            file.seek(0)
            output = file.read()
    assert check(output), commands
    return f"{seconds:.3f} s, {peak >> 10} MB"


def column(size: int, folder: Path) -> dict[str, str]:
    program = compile_guest("fanout.c", f"-O0 -DN={size}", None, folder)
    job, connect = [program, "--stdin", f"sym:{size}"], ["--connect", f"ipc://{folder}/socket"]

    def counts(output: bytes) -> bool:
        return b'"deadended": %d}' % 2**size in output

    cells = {
        f"`explore --libc {libc}`": measure(
            [WARREN, "explore", "--json", "--workers", 1, "--libc", libc, *job], check=counts
        )
        for libc in ("summary", "real")
    }
    cells["`warren_manager_run`"] = measure(
        [COUNT_PATHS, program, f"sym:{size}", 1], check=lambda output: int(output) == 2**size
    )
    with (
        started("coordinator", "--store", folder / "store", "--listen", connect[1]),
        started("worker", *connect, "--workers", 1),
    ):
        while '"workers": 1' not in warren("status", *connect, "--json").stdout:
            time.sleep(0.05)
        cells["`submit` and `wait`"] = measure(
            [WARREN, "submit", *connect, *job], [WARREN, "wait", *connect, 1, "--json"], check=counts
        )
        cells["`export`"] = measure(
            [WARREN, "export", *connect, 1], check=lambda output: output.count(b"\n") == 2**size
        )
    return cells


def main() -> None:
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(column(size, Path(folder)))
    print("| Interface | " + " | ".join(f"{2**size:,} paths" for size in SIZES) + " |")
    print("|---" * (len(SIZES) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(cells[name] for cells in columns) + " |")


if __name__ == "__main__":
    main()
