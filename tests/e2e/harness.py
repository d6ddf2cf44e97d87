"""Runs the program under test as a user would, and replays its answers on the real guest.

WARREN names the program (default: build/warren). WARREN_SEED and WARREN_ROUNDS replay and lengthen the
random tests. WARREN_OPTIONS are added to each `explore`, as to switch a fast path off.
"""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

ROOT = Path(__file__).resolve().parents[2]
TARGETS = ROOT / "tests" / "targets"
WARREN = Path(os.environ.get("WARREN", ROOT / "build" / "warren")).resolve()
SEED = int(os.environ.get("WARREN_SEED", "1"))
ROUNDS = int(os.environ.get("WARREN_ROUNDS", "1"))
OPTIONS = os.environ.get("WARREN_OPTIONS", "").split()
COMPILERS = {".c": "gcc", ".cpp": "g++", ".rs": "rustc", ".S": "gcc"}
# By ELF machine and byte order: qemu-user's name for each processor that the host is not, and its triple.
FOREIGN = {
    (8, "big"): ("mips", "mips-linux-gnu"),
    (8, "little"): ("mipsel", "mipsel-linux-gnu"),
    (22, "big"): ("s390x", "s390x-linux-gnu"),
    (183, "little"): ("aarch64", "aarch64-linux-gnu"),
    (40, "little"): ("arm", "arm-linux-gnueabihf"),
    (21, "little"): ("ppc64le", "powerpc64le-linux-gnu"),
}
PATIENCE = 120  # seconds; only a hang should reach it


@dataclass(frozen=True)
class Record:
    """A line of --inputs, with its hex decoded."""

    id: int
    stash: str
    stdin: bytes
    args: list[bytes]
    files: dict[str, bytes]
    env: dict[str, bytes]
    symbols: dict[str, bytes]
    assumes: list[str]
    stdout: bytes
    exit: int | None
    signal: int | None

    @classmethod
    def parse(cls, line: str) -> "Record":
        keys = json.loads(line)
        for key in ("stdin", "stdout"):
            keys[key] = bytes.fromhex(keys[key])
        for key in ("files", "env", "symbols"):
            keys[key] = {name: bytes.fromhex(value) for name, value in keys[key].items()}
        keys["args"] = [bytes.fromhex(argument) for argument in keys["args"]]
        return cls(**{key: keys[key] for key in cls.__dataclass_fields__})


@dataclass(frozen=True)
class Result:
    """How `explore` or `wait` ended: the exit status, the keys of --json and the lines of --inputs."""

    status: int
    verdict: str
    complete: bool
    reasons: list[str]
    assumes: list[str]
    stashes: dict[str, int]
    stats: dict[str, float]
    records: list[Record] = field(repr=False)
    seconds: float  # for the whole process


def compile_guest(source: Path | str, flags: str, cc: str | None, folder: Path) -> Path:
    """Builds a source, which is looked for in tests/targets, into `folder`."""
    source = TARGETS / source
    program = folder / source.stem
    subprocess.run([cc or COMPILERS[source.suffix], source, *flags.split(), "-o", program], check=True)
    return program


@contextlib.contextmanager
def started(
    *arguments: object, tool: Sequence[str | Path] = (WARREN,), **options: Any
) -> Iterator[subprocess.Popen[Any]]:
    """Warren in the background, in a process group that does not outlive the block. Options go to Popen."""
    streams: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    command = [*tool, *(a if isinstance(a, bytes) else str(a) for a in arguments)]
    with subprocess.Popen(command, start_new_session=True, **(streams | options)) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def warren(*arguments: object, timeout: float = PATIENCE, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs one command to its end. Returns a CompletedProcess whose output is text."""
    with started(*arguments, text=True, errors="replace", **options) as process:
        output, log = process.communicate(timeout=timeout)
    assert "Sanitizer" not in (log or "") and "runtime error:" not in (log or ""), log
    return subprocess.CompletedProcess(process.args, process.returncode, output, log)


def conclude(command: str, *arguments: object, **options: Any) -> Result:
    """Runs `explore` or `wait` with --json and --inputs."""
    with tempfile.TemporaryDirectory() as folder:
        inputs = Path(folder, "inputs.jsonl")
        start = time.perf_counter()
        done = warren(command, "--json", "--inputs", inputs, *arguments, **options)
        seconds = time.perf_counter() - start
        assert done.returncode in (0, 1, 3), f"exit status {done.returncode}: {done.stderr}"
        records = [Record.parse(line) for line in inputs.read_text().splitlines()]
    summary = json.loads(done.stdout)
    keys = ("verdict", "complete", "reasons", "assumes", "stashes", "stats")
    return Result(
        status=done.returncode, records=records, seconds=seconds, **{key: summary[key] for key in keys}
    )


def explore(program: Path | str, *arguments: object, workers: int = 1, **options: Any) -> Result:
    """As in explore(program, "--stdin", "sym:4", "--find", "stdout:granted")."""
    return conclude("explore", "--workers", workers, *OPTIONS, program, *arguments, **options)


def emulator_of(program: Path | str) -> list[str]:
    """What goes in front of a program to run it: qemu-user for another processor's ELF file, or nothing."""
    with open(program, "rb") as file:
        header = file.read(20)
    order: Literal["big", "little"] = "big" if header[5:6] == b"\2" else "little"
    found = FOREIGN.get((int.from_bytes(header[18:], order), order)) if header[:4] == b"\x7fELF" else None
    return [f"/usr/bin/qemu-{found[0]}", "-L", f"/usr/{found[1]}"] if found else []


def replay(
    program: Path | str, record: Record, launcher: Sequence[str] = ()
) -> subprocess.CompletedProcess[bytes]:
    """Runs the real program on a record's input, in an empty folder. Its output is bytes.

    `launcher` goes in front of the command, for a guest that needs more than `emulator_of` gives.
    """
    with tempfile.TemporaryDirectory() as folder:
        for name, content in record.files.items():
            Path(folder, Path(name).name).write_bytes(content)
        command: list[str | bytes | Path] = [*(launcher or emulator_of(program)), program, *record.args]
        environment = {name.encode(): value for name, value in record.env.items()}
        return subprocess.run(
            command, input=record.stdin, env=environment, cwd=folder, capture_output=True, timeout=PATIENCE
        )


def solve(
    program: Path | str, text: str, *arguments: object, launcher: Sequence[str] = (), **options: Any
) -> Result:
    """Finds inputs that print `text`, and checks each on the real program. Returns the Result."""
    result = explore(program, "--find", f"stdout:{text}", *arguments, **options)
    assert (result.verdict, result.status) == ("found", 0), result
    assert result.records
    for record in result.records:
        assert text.encode() in replay(program, record, launcher).stdout, record
    return result


def refusal(*arguments: object, **options: Any) -> str:
    """Runs a command that must end with exit status 2 and one line on stderr. Returns that line."""
    done = warren(*arguments, **options)
    assert (done.returncode, done.stdout) == (2, ""), done
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr
