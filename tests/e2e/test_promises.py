"""What a find and a verdict may be trusted for: symbolic addresses and jumps, faults, fairness and memory."""

import signal

import pytest

from harness import explore, replay, solve

PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define READ(in) if (read(0, &(in), sizeof(in)) != sizeof(in)) return 2
"""


@pytest.fixture
def program(guest_from_text):
    return lambda text, flags="-O1": guest_from_text(PRELUDE + text, flags)


def test_a_load_from_a_wide_table_loses_no_entry(program):
    guest = program("""
        static unsigned char table[1 << 16];
        int main(void) {
            unsigned short in;
            READ(in);
            table[3] = table[40000] = table[65535] = 1;
            if (table[in]) printf("hit %d\\n", in);
        }""")
    result = solve(guest, "hit", "--stdin=sym:2", "--num-find=all")
    assert {int.from_bytes(record.stdin, "little") for record in result.records} == {3, 40000, 65535}
    assert result.complete


def test_a_store_to_a_wide_table_loses_no_entry(program):
    guest = program("""
        static volatile unsigned table[5000];
        int main(void) {
            unsigned short in;
            READ(in);
            table[in % 5000] = 7;
            if (table[4321]) puts("hit");
        }""")
    solve(guest, "hit", "--stdin=sym:2")


def test_an_access_that_may_fault_forks(program):
    guest = program("""
        static char *volatile choices[4] = {"a", 0, "b", (char *)8};
        int main(void) {
            unsigned char in;
            READ(in);
            putchar(*choices[in % 4]);
        }""")
    result = explore(guest, "--stdin=sym:1")
    assert {record.stash for record in result.records} == {"crashed", "deadended"}
    for text in "ab":
        solve(guest, text, "--stdin=sym:1")
    for record in result.records:
        assert replay(guest, record).returncode == (-signal.SIGSEGV if record.stash == "crashed" else 0)


SMASHED = """
    void win(void) { puts("won"); exit(0); }
    int main(void) {
        void (*volatile next)(void);
        READ(*(long *)&next);
        next();
    }"""


def test_a_forged_jump_reaches_a_target(program):
    guest = program(SMASHED, "-O0 -no-pie")
    result = explore(guest, "--stdin=sym:8", "--find=win")
    assert result.assumes == []
    assert replay(guest, result.records[0]).stdout == b"won\n"


def test_a_forged_jump_into_randomised_code_says_so(program):
    result = explore(program(SMASHED, "-O0"), "--stdin=sym:8", "--find=win")
    assert result.assumes == result.records[0].assumes
    assert ["absolute address" in text for text in result.assumes] == [True]


@pytest.mark.parametrize(("size", "is_certain"), [(1, True), (2, False)])
def test_a_pointer_that_is_overwritten_beyond_its_page_says_so(program, size, is_certain):
    guest = program(
        f"""
        __attribute__((aligned(256))) void lose(void) {{}}
        void win(void) {{ puts("won"); }}
        int main(void) {{
            void (*next)(void) = lose;
            if (read(0, &next, {size}) > 0) next();
        }}""",
        "-O0",
    )
    result = explore(guest, "--stdin=sym:2", "--find=win")
    assert ["absolute address" in text for text in result.assumes] == ([] if is_certain else [True])
    assert not is_certain or replay(guest, result.records[0]).stdout == b"won\n"


def test_an_access_past_the_data_does_not_land_in_the_heap(program):
    guest = program("""
        volatile int table[4];
        int main(void) {
            unsigned short in;
            READ(in);
            void *volatile block = malloc(10);
            return in > 5000 && in < 9000 ? table[in] : 0;
        }""")
    assert explore(guest, "--stdin=sym:2", "--find=crash").verdict == "found"


def test_a_jump_with_too_many_targets_is_no_proof(program):
    result = explore(program(SMASHED, "-O0 -no-pie"), "--stdin=sym:8", "--find=stdout:never")
    assert (result.verdict, result.stashes["unconstrained"], result.stashes["crashed"]) == (
        "incomplete",
        1,
        1,
    )
    assert any("too many targets" in reason and "call" in reason for reason in result.reasons)


def test_an_input_that_equals_a_pointer_says_so(program):
    guest = program('int main(void) { long in; READ(in); if (in == (long)&in) puts("same"); }')
    assert "absolute address" in explore(guest, "--stdin=sym:8", "--find=stdout:same").assumes[0]


@pytest.mark.parametrize("libc", ["summary", "real"])
def test_a_find_that_rests_on_where_the_stack_or_the_heap_is_says_so(program, libc):
    guest = program("""
        int main(void) {
            unsigned char in[2];
            READ(in);
            if (in[0] == 's' && in[1] == (unsigned char)(long)in) puts("stack");
            if (in[0] == 'h' && in[1] == (unsigned char)((long)malloc(1) >> 12)) puts("heap");
        }""")
    for text in ("stack", "heap"):
        result = explore(guest, "--stdin=sym:2", f"--find=stdout:{text}", f"--libc={libc}")
        assert ["absolute address" in assumption for assumption in result.assumes] == [True]


@pytest.mark.parametrize("libc", ["summary", "real"])
def test_of_a_text_to_find_and_one_to_avoid_the_first_counts(program, libc):
    guest = program('int main(void) { char in[2]; READ(in); printf("one, two %c%c", in[0], in[1]); }')
    options = ("--stdin=sym:2", f"--libc={libc}")
    assert explore(guest, *options, "--find=stdout:two", "--avoid=stdout:one").verdict == "exhausted"
    assert explore(guest, *options, "--find=stdout:AB", "--avoid=stdout:A").verdict == "exhausted"
    solve(guest, "one", *options, "--avoid=stdout:two")
    solve(guest, "AB", *options, "--avoid=stdout:B")


def test_a_find_that_rests_on_uninitialised_memory_says_so(program):
    guest = program(
        """
        int main(void) {
            char in;
            volatile char unset[256];
            READ(in);
            if (in == 'x' && unset[100] == 0) puts("lucky");
            if (in == 'y') puts("sound");
            if (in == 'z' || unset[99] == 0) puts("either");
        }""",
        "-O0",
    )
    assert "uninitialised" in explore(guest, "--stdin=sym:1", "--find=stdout:lucky").assumes[0]
    assert solve(guest, "sound", "--stdin=sym:1").assumes == []
    assert solve(guest, "either", "--stdin=sym:1").records[0].stdin == b"z"


def test_a_find_that_rests_on_a_dead_frame_says_so(program):
    guest = program(
        """
        void fill(void) { volatile char frame[256]; for (int i = 0; i < 256; i++) frame[i] = 7; }
        int sum(void) { volatile char frame[256]; return frame[200] + frame[100]; }
        int main(void) {
            int in;
            READ(in);
            fill();
            printf("%d", 1);
            if (sum() == in) puts("stale");
        }""",
        "-O0",
    )
    assert "uninitialised" in explore(guest, "--stdin=sym:4", "--find=stdout:stale").assumes[0]


def test_an_error_names_the_address_the_symbol_and_the_instruction(program):
    guest = program('int main(void) { __asm__(".byte 0x62, 0xf1, 0x7d, 0x48, 0xfe, 0xc1"); }')
    result = explore(guest, "--stdin=sym:1")
    assert result.verdict == "incomplete"
    assert all(part in result.reasons[0] for part in ("0x11", "main", "vpaddd")), result.reasons


def test_neither_an_endless_loop_nor_a_fan_out_starves_a_search(program):
    guest = program(
        """
        volatile int sink;
        __attribute__((noinline)) void note(int n) { sink += n; }
        void recurse(unsigned char *in, int depth) {
            if (in[depth % 60] * depth & 4) note(depth);
            recurse(in, depth + 1);
        }
        int main(void) {
            unsigned char in[64];
            READ(in);
            if (in[60] != 'a') for (;;) sink++;
            if (in[61] != 'b') for (int i = 0;; i++) if (in[i % 60] > i % 200) note(i);
            if (in[62] != 'c') recurse(in, 0);
            if (in[63] == 'd') puts("through");
        }""",
        "-O0",
    )
    solve(guest, "through", "--stdin=sym:64")


def test_an_endless_loop_of_slow_calls_does_not_starve_a_search(program):
    guest = program(
        """
        char area[1 << 20];
        int main(void) {
            char in[6];
            READ(in);
            for (int i = 0; i < 6; i++)
                while (in[i] != '0' + i) memset(area, 0, sizeof area);
            puts("through");
        }""",
        "-O0",
    )
    solve(guest, "through", "--stdin=sym:6")


def test_a_line_may_start_at_any_position(program):
    guest = program("""
        int main(void) {
            char first[8], second[8];
            if (!fgets(first, 8, stdin) || !fgets(second, 8, stdin)) return 2;
            printf("%zu, then %s", strlen(first), second);
        }""")
    for text in ("1, then abcde", "3, then abc"):
        solve(guest, text, "--stdin=sym:6")
    assert explore(guest, "--stdin=sym:6", "--find=stdout:3, then abcd").verdict == "exhausted"


def test_text_matches_across_writes_and_only_for_some_inputs(program):
    guest = program("""
        int main(void) {
            unsigned char in[2];
            READ(in);
            printf("[%u", in[0]);
            fflush(stdout);
            printf(":%c]", in[1]);
        }""")
    assert solve(guest, "[7:x]", "--stdin=sym:2").records[0].stdin == b"\x07x"
    assert (
        solve(guest, "55:", "--stdin=sym:2", "--avoid=stdout:[1", "--avoid=stdout:[5").records[0].stdin[0]
        == 255
    )
    assert explore(guest, "--stdin=sym:2", "--find=stdout:[256").verdict == "exhausted"


def test_a_proof_survives_merging(program):
    guest = program(
        """
        int main(void) {
            unsigned char in[48];
            int count = 0;
            READ(in);
            for (int i = 0; i < 48; i++) {
                if (in[i] == 'a') count += 2;
                else if (in[i] == 'b') count += 4;
            }
            if (count % 2) puts("odd");
            if (count == 190) puts("nearly full");
        }""",
        "-O0",
    )
    result = explore(guest, "--stdin=sym:48", "--find=stdout:odd")
    assert (result.verdict, result.complete) == ("exhausted", True)
    assert result.stats["merges"] > 0
    solve(guest, "nearly full", "--stdin=sym:48")


def test_states_spill_at_the_memory_limit_and_none_is_lost(program):
    guest = program(
        """
        static char pages[64 << 12];
        int main(void) {
            unsigned char in[9];
            char trail[9];
            READ(in);
            for (int i = 0; i < 9; i++) {
                if (in[i] & 1) trail[i] = 'a', memset(pages, i + 1, sizeof pages);
                else trail[i] = 'b', memset(pages, trail[i / 2], sizeof pages);
            }
            return write(1, trail, 9) + pages[in[0] & 1];
        }""",
        "-O0",
    )
    result = explore(guest, "--stdin=sym:9", "--technique=bfs", "--max-memory=96M")
    assert result.complete
    assert len({record.stdout for record in result.records}) == len(result.records) == 512


@pytest.mark.parametrize(("index", "is_certain"), [("unsigned", True), ("unsigned short", False)])
def test_a_crash_above_the_stack_is_far_enough_or_says_so(program, index, is_certain):
    guest = program(f"int main(void) {{ volatile char a[8]; {index} in; READ(in); return a[in]; }}")
    records = explore(guest, "--stdin=sym:4", "--find=crash", "--num-find=all").records
    certain = [record for record in records if not record.assumes]
    assert len(certain) == is_certain
    assert any("stack ends" in text for record in records for text in record.assumes)
    # Where the real stack is high enough, the address is not canonical, and that gives SIGBUS.
    assert all(-replay(guest, record).returncode in (signal.SIGSEGV, signal.SIGBUS) for record in certain)


@pytest.mark.parametrize("libc", ["summary", "real"])
def test_a_find_that_reads_past_a_short_argument_says_so(program, libc):
    guest = program("""
        int main(int argc, char **argv) {
            if (strlen(argv[1]) == 2) puts(argv[1][4] ? "junk" : "lucky");
            if (strlen(argv[1]) == 3) puts("sound");
        }""")
    options = ("--libc", libc, "--", "sym:8", "next")
    assert "uninitialised" in explore(guest, "--find=stdout:lucky", *options).assumes[0]
    assert solve(guest, "sound", *options).assumes == []


@pytest.mark.parametrize("libc", ["summary", "real"])
def test_a_find_that_rests_on_the_place_of_a_mapping_says_so(program, libc):
    guest = program("""
        #include <sys/mman.h>
        int main(void) {
            unsigned in;
            READ(in);
            char *page = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (in == (unsigned)((long)page >> 12)) puts("lucky");
            if (in == (long)page % 4096 + *page) puts("sound");
        }""")
    options = ("--libc", libc, "--stdin=sym:4")
    assert "absolute address" in explore(guest, "--find=stdout:lucky", *options).assumes[0]
    assert solve(guest, "sound", *options).assumes == []


def test_a_proof_rests_on_every_path_and_a_find_on_its_own(program):
    guest = program("""
        int main(void) {
            char in;
            READ(in);
            if (in == 'x') puts("plain");
            else return getpid();
        }""")
    assert solve(guest, "plain", "--stdin=sym:1").assumes == []
    assert "4242" in explore(guest, "--stdin=sym:1", "--find=stdout:never").assumes[0]
