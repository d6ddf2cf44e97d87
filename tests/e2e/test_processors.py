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


def test_widening_products_on_s390x(guest_from_text):
    """qemu 7.2 misreads their first operand, so they are compared with a conversion and a plain product."""
    source = """
        #define CHECK(wide, name, constraint, a, b) ({ \\
            union { wide product; typeof(a) factor; } x = {.factor = a}; \\
            asm(name " %0, %1" : "+f"(x.product) : constraint(b)); \\
            x.product == (wide)a * (wide)b; })
        volatile float f = 1.1f, g = -3.7e30f;
        volatile double d = 1.1, e = -3.7e300;
        int main(void) {
            return CHECK(double, "mdebr", "f", f, g) + CHECK(double, "mdeb", "R", g, f) +
                   CHECK(long double, "mxdbr", "f", d, e) + CHECK(long double, "mxdb", "R", e, d);
        }"""
    [record] = explore(guest_from_text(source, "-O1", COMPILERS["s390x"]), "--stdin", "text:").records
    assert record.exit == 4


def test_the_maths_library_of_ppc64le_sets_the_rounding_mode(guest_from_text):
    source = "#include <math.h>\nint main(int count, char **words) { return 100 * sin(count); }"
    program = guest_from_text(source, "-O1 -static -lm", COMPILERS["ppc64le"])
    assert [record.exit for record in explore(program, "--stdin", "text:").records] == [84]
