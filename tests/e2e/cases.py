"""The cases in tests/targets/cases.toml, and how an answer to one is checked on the real program."""

import random
import shlex
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import FOREIGN, SEED, TARGETS, Result, compile_guest, replay

REPLAYED = 50  # inputs, where a case has more paths than this
TRIPLES = {"i686": "i686-linux-gnu", **dict(FOREIGN.values())}


@dataclass(frozen=True)
class Case:
    name: str
    group: str  # one or several, between spaces
    options: str
    source: str = ""
    cc: str | None = None
    cflags: str = "-O2"
    program: str = ""  # an installed one, in place of a source
    angr: str = ""  # switches that give angr its best chance
    on: list[str] = field(default_factory=list)  # keys of TRIPLES
    # What must come of it, in one of four ways:
    prints: str = ""  # every input that is found makes the real program print this
    never: str = ""  # no input does
    crashes: bool = False  # every input that is found kills it with a signal
    paths: int = 0  # it has exactly so many different outputs

    def ported(self, processor: str, static: bool = False) -> "Case":
        """The same case, built for another processor."""
        triple = TRIPLES[processor]
        return replace(
            self,
            name=f"{self.name}-{processor}{'-static' * static}",
            cc=f"{triple}-{'g++' if self.source.endswith('.cpp') else 'gcc'}",
            cflags=self.cflags + " -static" * static,
            options=f"--sysroot /usr/{triple} {self.options}",
        )

    def variants(self) -> list["Case"]:
        return [self.ported(name, static) for name in self.on for static in (False, True)] or [self]

    def build(self, folder: Path) -> Path:
        return (
            Path(self.program) if self.program else compile_guest(self.source, self.cflags, self.cc, folder)
        )

    def arguments(self) -> list[str]:
        target = "crash" if self.crashes else f"stdout:{self.prints or self.never}"
        return [*([] if self.paths else ["--find", target]), *shlex.split(self.options)]

    def check(self, program: Path, result: Result) -> None:
        wanted = ("exhausted", 1) if self.never else ("exhausted", 0) if self.paths else ("found", 0)
        assert (result.verdict, result.status) == wanted, result
        assert bool(result.records) != bool(self.never), result
        if self.paths:
            assert len({record.stdout for record in result.records}) == self.paths, result
            assert len({record.stdin for record in result.records}) == len(result.records), result
        for record in random.Random(SEED).sample(result.records, min(REPLAYED, len(result.records))):
            real = replay(program, record)
            if self.paths:
                assert real.stdout == record.stdout and record.exit in (None, real.returncode), record
            else:
                assert real.returncode < 0 if self.crashes else self.prints.encode() in real.stdout, record


def select(*names: str) -> list[Case]:
    """The cases that have one of these names, or are in such a group."""
    cases = [Case(name, **keys) for name, keys in tomllib.loads((TARGETS / "cases.toml").read_text()).items()]
    return [
        variant
        for case in cases
        for variant in case.variants()
        if {case.name, variant.name, *case.group.split()} & set(names)
    ]
