"""Summaries against glibc. tests/targets/libc/driver.h explains how symbolic data is compared."""

import re
import subprocess

import pytest

from harness import ROUNDS, SEED, TARGETS, explore

SOURCES = sorted((TARGETS / "libc").glob("*.c"))
CASES = [name for source in SOURCES for name in re.findall(r"^CASE\((\w+)\)", source.read_text(), re.MULTILINE)]
COMPILERS = {"x86-64": "gcc", "x86": "i686-linux-gnu-gcc"}
CONCRETE_ROUNDS, SYMBOLIC_ROUNDS = 60, 11


@pytest.fixture(scope="module", params=COMPILERS)
def cc(request):
    return COMPILERS[request.param]


@pytest.fixture(scope="module")
def driver(guest, cc):
    return guest(SOURCES[0], " ".join(["-O0 -fno-builtin -w -U_FORTIFY_SOURCE", *map(str, SOURCES[1:])]), cc)


def compare(driver, folder, arguments, *options, pool=()):
    native = subprocess.run([driver, *arguments], input=b"", env={}, cwd=folder, capture_output=True, check=True)
    result = explore(driver, *options, "--", *arguments, *pool)
    assert result.complete, result.reasons
    (finished,) = (record for record in result.records if record.exit == 0)
    ours, theirs = finished.stdout.split(b"\n"), native.stdout.split(b"\n")
    for number, (our, their) in enumerate(zip(ours, theirs)):
        assert our == their, theirs[max(number - 12, 0) : number]
    assert len(ours) == len(theirs)


@pytest.mark.parametrize("case", CASES)
def test_concrete(driver, case, tmp_path):
    compare(driver, tmp_path, [case, str(SEED), str(CONCRETE_ROUNDS * ROUNDS)], "--libc", "summary")


@pytest.mark.parametrize("case", CASES)
def test_symbolic(driver, case, tmp_path):
    for seed in range(SEED, SEED + ROUNDS):
        arguments = [case, str(seed), str(SYMBOLIC_ROUNDS)]
        compare(driver, tmp_path, arguments, "--libc", "summary", "--file", "pool=sym:1024", pool=["pool"])
