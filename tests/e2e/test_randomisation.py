"""A find that rests on where Linux puts the program says so, however long the start-up."""

import pytest

from harness import explore, solve

PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define READ(in) if (read(0, &(in), sizeof(in)) != sizeof(in)) return 2
#define BITS(pointer) ((unsigned)((unsigned long)(pointer) >> 12))
unsigned pool[1024], *cursor = pool;
__attribute__((noinline)) void grind(unsigned rounds, unsigned salt) {
    for (unsigned round = 0; round < rounds; round++) {
        cursor = pool + (*cursor + round) % 1024;
        *cursor += round * 2654435761u + salt;
    }
}
"""

USES = """
int global;
__attribute__((noinline)) void reached(void) { global++; }
int main(void) {
    struct { unsigned char use; unsigned value; } __attribute__((packed)) in;
    READ(in);
    if (in.use == 1 && in.value == BITS(main)) puts("function");
    if (in.use == 2 && in.value == (unsigned)(unsigned long)&global * 31) puts("global");
    if (in.use == 3 && in.value == BITS(stdout)) puts("library");
    if (in.use == 4 && in.value == (char *)&global - (char *)main) global = 7, reached(), puts("sound");
}"""


def rests_on_an_address(result):
    assert result.verdict == "found"
    return ["absolute address" in text for text in result.assumes] == [True]


@pytest.mark.parametrize("libc", ["summary", "real"])
@pytest.mark.parametrize("cc", [None, "musl-gcc", "i686-linux-gnu-gcc", "aarch64-linux-gnu-gcc"])
def test_the_program_and_its_libraries_move(guest_from_text, libc, cc):
    guest = guest_from_text(PRELUDE + USES, "-O2 -fpie -pie", cc)
    options = ("--stdin=sym:5", f"--libc={libc}")
    for use in ("function", "global", "library"):
        assert rests_on_an_address(explore(guest, f"--find=stdout:{use}", *options)), use
    for target in ("stdout:sound", "reached:[global]==7"):
        result = explore(guest, f"--find={target}", *options)
        assert (result.verdict, result.assumes) == ("found", [])


def test_a_program_with_a_fixed_address_stays(guest_from_text):
    guest = guest_from_text(PRELUDE + USES, "-O2 -no-pie")
    assert solve(guest, "function", "--stdin=sym:5").assumes == []


def with_start_up(guest_from_text, start_up):
    main = f"""int main(void) {{
        unsigned in, key = 0;
        {start_up};
        READ(in);
        if (in == key + *cursor) puts("granted");
    }}"""
    return guest_from_text(PRELUDE + main, "-O1")


@pytest.mark.parametrize(
    "start_up",
    [
        "key = BITS(main); grind(300000, 1)",
        "grind(300000, 1); srand((unsigned long)main); key = rand()",
        "grind(300000, 1); key = BITS(&in); for (volatile int i = 0; i < 300000; i++) continue",
        "grind(300000, BITS(malloc(1)))",
    ],
)
def test_a_long_start_up_hides_no_address(guest_from_text, start_up):
    guest = with_start_up(guest_from_text, start_up)
    assert rests_on_an_address(explore(guest, "--stdin=sym:4", "--find=stdout:granted"))


@pytest.mark.parametrize("libc", ["summary", "real"])
def test_a_hot_loop_runs_once(guest_from_text, libc):
    def instructions(rounds):
        guest = with_start_up(guest_from_text, f"grind({rounds}, 1)")
        result = solve(guest, "granted", "--stdin=sym:4", "--workers=1", f"--libc={libc}")
        assert result.assumes == []
        return result.stats["instructions"]

    short, once = instructions(1), instructions(20001) - instructions(1)  # the latter has its replay
    assert instructions(2000001) - short < 1.2 * once * 50
