"""Float exception flags are an assumption where they can matter, and only there."""

import pytest

from harness import explore

FLAGS = "float exception flags stay clear"
MAIN = """
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>
volatile double one = 1, zero = 0, sink;
int main(void) {{
    char in;
    {before};
    if (read(0, &in, 1) != 1) return 2;
    if (in == 'x') {{ {body}; }}
}}"""
COMPILERS = ["gcc"] + [
    f"{target}-gcc"
    for target in (
        "i686-linux-gnu",
        "aarch64-linux-gnu",
        "arm-linux-gnueabihf",
        "mips-linux-gnu",
        "powerpc64le-linux-gnu",
        "s390x-linux-gnu",
    )
]


@pytest.fixture
def search(guest_from_text):
    def run(body, cc="gcc", before="", flags=""):
        guest = guest_from_text(MAIN.format(body=body, before=before), f"-O1 -static {flags} -lm", cc)
        return explore(guest, "--stdin=sym:1", "--find=stdout:granted")

    return run


@pytest.mark.parametrize("cc", COMPILERS)
def test_testing_the_flags_is_an_assumption_and_libm_is_not(search, cc):
    result = search('sink = one / zero; if (fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO) puts("granted")', cc)
    assert (result.verdict, result.assumes) == ("exhausted", [FLAGS])
    result = search('if (sin(one) > 0 && fegetround() == FE_TONEAREST) puts("granted")', cc)
    assert result.verdict == "found"
    assert FLAGS not in result.assumes


@pytest.mark.parametrize(
    "read", ["flags = __builtin_ia32_stmxcsr()", 'asm volatile("fnstsw %%ax" : "+a"(flags))']
)
def test_a_find_that_needs_clear_flags_says_so(search, read):
    test = 'if (!(flags & 4)) puts("granted")'
    early = search(test, before=f"volatile unsigned flags = 0; {read}")
    late = search(f"unsigned flags = 0; {read}; {test}")
    assert early.records[0].assumes == late.records[0].assumes == [FLAGS]


def test_an_old_comparison_needs_nothing(search):
    result = search('if (one > zero) puts("granted")', "i686-linux-gnu-gcc", flags="-march=i386")
    assert (result.verdict, result.assumes) == ("found", [])


def test_a_long_start_up_may_use_libm(search):
    result = search('puts("granted")', before="for (int i = 0; i < 20000; i++) sink = sin(one + i)")
    assert (result.verdict, result.assumes) == ("found", [])
