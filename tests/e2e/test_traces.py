"""Compiled code against the interpreter and the real processor."""

import pytest

from harness import explore, replay

NEVER, AT_ONCE = "--technique=compile:after=0", "--technique=compile:after=2"


@pytest.mark.parametrize("compiler", ["gcc", "clang", "i686-linux-gnu-gcc"])
@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
def test_compiling_changes_nothing(guest, compiler, level):
    program = guest("routines.c", f"{level} -DROUNDS=2 -DROUTINE=0", compiler)
    plain, *compiled = (explore(program, "--stdin=sym:1", *option) for option in ([NEVER], [AT_ONCE], []))
    assert plain.stats.get("traces", 0) == 0
    assert all(replay(program, record).stdout == record.stdout for record in plain.records)
    for result in compiled:
        assert result.stats["traces"] > 0
        assert result.stats["instructions"] == plain.stats["instructions"]
        assert {record.stdout for record in result.records} == {plain.records[0].stdout}


HOT_THEN = """
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void) {
    unsigned char *pages = mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    volatile unsigned sum = 0;
    %s
}"""


def test_a_hot_loop_meets_symbolic_data_and_then_a_fault(guest_from_text):
    program = guest_from_text(
        HOT_THEN
        % """
        munmap(pages + 65536, 65536);
        memset(pages, 1, 65536);
        if (read(0, pages + 40000, 1) != 1) return 2;
        for (unsigned i = 0; i < 65536 || sum != 65535 + 'x'; i++) sum += pages[i];
        puts("stopped");""",
        "-O1",
    )
    result = explore(program, "--stdin=sym:1")
    assert result.stats["traces"] > 0
    assert sorted((record.stash, record.stdin == b"x") for record in result.records) == [
        ("crashed", False),
        ("deadended", True),
    ]


def test_hot_code_that_is_replaced(guest_from_text):
    program = guest_from_text(
        HOT_THEN
        % """
        for (int version = 1; version < 4; version++) {
            mprotect(pages, 4096, PROT_READ | PROT_WRITE);
            memcpy(pages, (unsigned char[]){0x8d, 0x47, version, 0xc3}, 4); /* return x + version */
            mprotect(pages, 4096, PROT_READ | PROT_EXEC);
            for (int i = 0; i < 10000; i++) sum = ((unsigned (*)(unsigned))pages)(sum);
        }
        printf("%u", sum);""",
        "-O1",
    )
    result = explore(program, "--stdin=sym:1")
    assert result.stats["traces"] > 0
    assert [record.stdout for record in result.records] == [b"60000"]


def test_a_hot_jump_through_a_register_that_becomes_symbolic(guest_from_text):
    program = guest_from_text(
        r"""
        #include <stdio.h>
        #include <unistd.h>
        int through(long offset);
        __asm__(".text; through: lea 1f(%rip), %rax; add %rdi, %rax; call 2f; ret; 2: jmp *%rax;"
                ".balign 16; 1: mov $1, %eax; ret; .balign 16; mov $2, %eax; ret");
        int main(void) {
            unsigned char in[2] = {0, 0};
            int last = 0;
            if (read(0, in + 1, 1) != 1) return 2;
            for (volatile int i = 0; i <= 20000; i++) last = through(in[i / 20000] & 16);
            printf("%d", last);
        }""",
        "-O1",
    )
    result = explore(program, "--stdin=sym:1")
    assert result.stats["traces"] > 0
    assert sorted(record.stdout for record in result.records) == [b"1", b"2"]
