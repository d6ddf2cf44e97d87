"""Programs for other processors against qemu-user. With WARREN_FULL, every comparison runs on each."""

import os

import pytest

import test_brute_force
import test_kernel
import test_libc
import test_traces
from harness import FOREIGN, ROUNDS, SEED, explore, replay
from random_program import random_program

PROCESSORS = ["mips", "mipsel", "s390x", "aarch64", "arm", "ppc64le"]
COMPILERS = {name: f"{triple}-gcc" for name, triple in FOREIGN.values()}
LEVELS = ["-O2", "-O0", "-Os", "-O1"]


def each(name, values, share=1):
    """Parametrises `cc` and `name`. Unless WARREN_FULL is set, each processor gets `share` of the values."""
    pairs = [
        pytest.param(COMPILERS[processor], value, id=f"{processor}-{value}")
        for number, processor in enumerate(PROCESSORS)
        for value in (values if "WARREN_FULL" in os.environ else (values * 9)[number * share :][:share])
    ]
    return pytest.mark.parametrize(("cc", name), pairs)


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize(("libc", "flags"), [("summary", "-O2"), ("real", "-O2"), ("real", "-Os -static -s")])
def test_stdio_the_heap_and_floats(guest, processor, libc, flags):
    program = guest("everyday.c", flags, COMPILERS[processor])
    listing = "text:pear 12345678901 2.75\nfig -7 1e3\nplum 40 0.125\n"
    [record] = explore(program, "--libc", libc, "--stdin", listing).records
    real = replay(program, record)
    assert (record.stdout.decode(), record.exit) == (real.stdout.decode(), 3)
    assert len(real.stdout.splitlines()) == 10


@each("seed", list(range(SEED, SEED + len(LEVELS) * ROUNDS)))
def test_paths_against_brute_force(guest, guest_from_text, cc, seed):
    code = guest_from_text(random_program(seed), f"{LEVELS[seed % len(LEVELS)]} -fwrapv -w -c", cc)
    sample = test_brute_force.build_sample(guest, code, cc)
    test_brute_force.check_every_path(sample)
    test_brute_force.test_the_rarest_output_is_found(sample)
    test_brute_force.test_a_near_miss_is_proved_impossible(sample)


@each("level", LEVELS[:3])
def test_compiled_traces(guest, cc, level):
    test_traces.test_compiling_changes_nothing(guest, cc, level)


@each("case", test_libc.CASES, share=3)
def test_summaries(guest, cc, case, tmp_path_factory):
    driver = test_libc.build_driver(guest, cc)
    test_libc.test_concrete(driver, case, tmp_path_factory.mktemp("concrete"))
    test_libc.test_symbolic(driver, case, tmp_path_factory.mktemp("symbolic"))


@each("case", ["compare", "strtol", "copy", "search"])
def test_replacements(guest, cc, case, tmp_path):
    test_libc.test_replacements_in_the_real_library(test_libc.build_driver(guest, cc), case, tmp_path)


@each("topic", test_kernel.TOPICS, share=2)
def test_system_calls(guest, cc, topic):
    test_kernel.compare_calls(guest("system_calls.c", "-O1 -w -static", cc), topic)
