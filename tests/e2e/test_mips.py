"""What only MIPS has: delay slots, traps after a division, and an offset table with no relocations."""

import pytest

from harness import explore, refusal, replay, solve

CC = "mips-linux-gnu-gcc"

# `pick` returns the byte at its second argument, plus 1 unless its first is 0.
# The slot overwrites the condition.
SLOTS = r"""
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
int pick(int condition, const char *place);
__asm__(".text; .set push; .set noreorder; .globl pick, in_slot; .type pick, @function;"
        "pick: beqz $4, 1f; in_slot: lbu $4, 0($5); addiu $4, $4, 1; 1: jr $31; move $2, $4; .set pop");
static char *pages;
static void mend(int signal) { mprotect(pages + 4096, 4096, PROT_READ); }
int main(int count, char **arguments) {
    unsigned char in[2];
    pages = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pages[0] = 10, pages[4096] = 20;
    mprotect(pages + 4096, 4096, PROT_NONE);
    if (count > 1) signal(SIGSEGV, mend);
    if (read(0, in, 2) != 2) return 1;
    return pick(in[0], pages + (in[1] & 1) * 4096);
}"""


@pytest.mark.parametrize("stop", [[], ["--require", "in_slot:1 == 1"]], ids=["whole", "stopped"])
@pytest.mark.parametrize(("arguments", "exits"), [([], {10, 11, None}), (["mend"], {10, 11, 20, 21})])
def test_a_fork_and_a_fault_in_a_delay_slot(guest_from_text, stop, arguments, exits):
    program = guest_from_text(SLOTS, "-O1", CC)
    result = explore(program, "--stdin", "sym:2", *stop, "--", *arguments)
    assert result.verdict == "exhausted", result
    assert {record.exit for record in result.records} == exits
    for record in result.records:
        assert replay(program, record).returncode == (record.exit or -11)


def test_a_delay_slot_can_be_found_and_avoided(guest_from_text):
    options = [guest_from_text(SLOTS, "-O1", CC), "--stdin", "sym:2"]
    assert explore(*options, "--find", "in_slot").verdict == "found"
    assert explore(*options, "--find", "exit:10", "--avoid", "in_slot").verdict == "exhausted"


DIVIDES = """#include <stdio.h>
int main(void) { volatile int quotient = 100 / getchar(); return 0; }"""


def test_only_the_compilers_trap_makes_a_division_fault(guest_from_text):
    options = ["--stdin", "sym:1", "--find", "crash"]
    for flags in ("-O1", "-O1 -mdivide-breaks"):
        [record] = explore(guest_from_text(DIVIDES, flags, CC), *options).records
        assert (record.stdin, record.signal) == (b"\0", 8)
    assert (
        explore(guest_from_text(DIVIDES, "-O1 -mno-check-zero-division", CC), *options).verdict == "exhausted"
    )


@pytest.mark.parametrize("flags", ["-fPIE -pie", "-fPIC -no-pie", "-fno-pic -no-pie"])
def test_imports_are_linked_with_summaries(guest_from_text, flags):
    source = """#include <stdio.h>
    static int (*volatile print)(const char *) = puts;
    static const char *volatile words[] = {"denied", "granted"};
    int main(void) { return print == puts && print(words[getc(stdin) == 'k']); }"""
    solve(guest_from_text(source, f"-O1 {flags}", CC), "granted", "--libc", "summary", "--stdin", "sym:1")


def test_an_import_is_a_place_though_it_has_no_stub(guest_from_text):
    source = """#include <stdio.h>
    #include <unistd.h>
    int main(void) { return getchar() == getppid() && puts("granted"); }"""
    options = [guest_from_text(source, "-O1", CC), "--stdin", "sym:1", "--find", "puts"]
    assert [record.stdin for record in explore(*options, "--return", "getppid=65").records] == [b"A"]
    assert "no stub" in refusal("explore", *options, "--libc", "real")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("-mabi=n32 -march=mips64", "o32"), ("-march=mips32r6", "release 6"), ("-mmicromips", "microMIPS")],
)
def test_other_variants_are_refused(guest_from_text, flags, cause):
    program = guest_from_text("void __start(void) {}", f"{flags} -nostdlib -static", CC)
    assert cause in refusal("explore", program)
