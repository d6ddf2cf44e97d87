"""Summaries against glibc. tests/targets/libc/driver.h explains how symbolic data is compared."""

import re
import subprocess

import pytest

from harness import ROOT, ROUNDS, SEED, TARGETS, emulator_of, explore, replay, solve

SOURCES = sorted((TARGETS / "libc").glob("*.c"))
CASES = [
    name for source in SOURCES for name in re.findall(r"^CASE\((\w+)\)", source.read_text(), re.MULTILINE)
]
COMPILERS = {"x86-64": "gcc", "x86": "i686-linux-gnu-gcc"}
CONCRETE_ROUNDS, SYMBOLIC_ROUNDS = 60, 11


@pytest.fixture(scope="module", params=COMPILERS)
def cc(request):
    return COMPILERS[request.param]


@pytest.fixture(scope="module")
def driver(guest, cc):
    return build_driver(guest, cc)


def build_driver(guest, cc):
    return guest(SOURCES[0], " ".join(["-O0 -fno-builtin -w -U_FORTIFY_SOURCE", *map(str, SOURCES[1:])]), cc)


def compare(driver, folder, arguments, *options, pool=()):
    native = subprocess.run(
        [*emulator_of(driver), driver, *arguments],
        input=b"",
        env={},
        cwd=folder,
        capture_output=True,
        check=True,
    )
    result = explore(driver, *options, "--", *arguments, *pool)
    assert result.complete, result.reasons
    (finished,) = (record for record in result.records if record.exit == 0)
    ours, theirs = finished.stdout.split(b"\n"), native.stdout.split(b"\n")
    for number, (our, their) in enumerate(zip(ours, theirs, strict=False)):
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


@pytest.mark.parametrize("case", ["scan_strings", "scan_streams", "scan_slots", "convert_slots"])
def test_the_splits_that_summaries_make_for_a_target(driver, case, tmp_path):
    options = ["--libc", "summary", "--file", "pool=sym:1024", "--find", "exit:0"]
    for seed in range(SEED, SEED + ROUNDS):
        compare(driver, tmp_path, [case, str(seed), str(SYMBOLIC_ROUNDS)], *options, pool=["pool"])


@pytest.mark.parametrize("case", ["search", "compare", "copy", "strtol"])
def test_replacements_in_the_real_library(driver, case, tmp_path):
    compare(driver, tmp_path, [case, str(SEED), "6"], "--libc", "real")


@pytest.fixture(scope="module")
def endings(guest, cc):
    return guest("libc_endings.c", "-O0 -fno-builtin -w", cc)


def test_no_summary_goes_untested(driver, endings):
    table = (ROOT / "docs" / "summaries.md").read_text().partition("|---")[2]
    symbols = subprocess.run(
        ["nm", "-Du", driver, endings], capture_output=True, text=True, check=True
    ).stdout
    assert set(re.findall(r"`(\w+)`", table)) - set(re.findall(r" [Uw] (\w+)", symbols)) == set()


def test_every_ending_prints_what_glibc_has_flushed(endings):
    result = explore(endings, "--libc", "summary", "--stdin", "sym:3", "--", "end")
    assert result.complete, result.reasons
    for record in result.records:
        native = replay(endings, record)
        assert (record.stdout, record.exit) == (
            native.stdout,
            None if native.returncode < 0 else native.returncode,
        )
    assert len({(record.stdin[0] & 1, record.stdin[1] & 7) for record in result.records}) == 16


def test_what_is_not_covered_is_named(endings):
    result = explore(endings, "--libc", "summary", "--stdin", "sym:3", "--", "refuse")
    assert (result.verdict, set(result.stashes)) == ("incomplete", {"errored"})
    reasons = "\n".join(result.reasons)
    for cause in (
        "a double free",
        "malloc did not give",
        "no summary of strtod: use --libc real",
        "wide characters",
    ):
        assert cause in reasons


def test_another_process_is_named(endings):
    for name in ("system", "popen", "fork", "execve", "execv", "execvp", "execl", "execlp"):
        (reason,) = explore(endings, "--libc", "summary", "--stdin", "text:abc", "--", name).reasons
        assert f"{name} is not modelled" in reason


def test_c23_reads_binary_numbers(endings):
    (record,) = explore(endings, "--libc", "summary", "--stdin", "text:abc", "--", "binary").records
    assert record.stdout == b"-5 3 0b1 6"


def test_terms_do_not_fork(guest_from_text):
    program = guest_from_text(
        """#include <ctype.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        int main(void) {
            static char a[20], b[20], c[80];
            fgets(a, sizeof a, stdin);
            fgets(b, sizeof b, stdin);
            snprintf(c, sizeof c, "%s%d", a, atoi(b) + toupper(getchar()));
            printf("%zu %d %d %s", strlen(c), strcmp(a, b), strchr(strcat(c, b), 'x') != NULL, c);
        }""",
        "-O0 -fno-builtin",
    )
    (record,) = explore(program, "--libc", "summary", "--stdin", "sym:24").records
    assert record.stdout == replay(program, record).stdout


def test_an_unbounded_word_is_found_without_its_overflow(guest_from_text, cc):
    program = guest_from_text(
        """#include <stdio.h>
        #include <string.h>
        int main(void) {
            char word[16];
            int a, b;
            if (scanf("%s", word) == 1 && !strcmp(word, "open") && scanf("%d,%d", &a, &b) == 2)
                if (a == 7 * b - 1 && b == -40961) puts("granted");
        }""",
        "-O1 -fstack-protector-all -w",
        cc,
    )
    solve(program, "granted", "--libc", "summary", "--stdin", "sym:48")


def test_summaries_can_be_bound_in_a_static_program(guest_from_text, cc):
    program = guest_from_text(
        """#include <stdio.h>
        #include <stdlib.h>
        int main(void) {
            int *number = malloc(sizeof *number);
            if (scanf("%d", number) == 1 && *number == 8086) printf("granted %d", *number);
            return fclose(stdin);
        }""",
        "-O0 -static",
        cc,
    )
    hooks = [f"--hook={name}={name}" for name in ("malloc", "__isoc99_scanf", "printf", "fclose")]
    solve(program, "granted 8086", "--stdin", "sym:4", *hooks)
    assert "cannot be mixed with the real library" in explore(program, "--stdin", "text:1", *hooks).reasons[0]


def test_a_program_with_its_own_malloc_gets_the_real_library(guest_from_text):
    program = guest_from_text(
        """#include <string.h>
        static _Alignas(16) char room[64];
        void *malloc(size_t size) { return room; }
        int main(void) { return strdup("text") == room ? 7 : 0; }""",
        "-O0 -fno-builtin",
    )
    assert [record.exit for record in explore(program, "--stdin", "text:a").records] == [7]
