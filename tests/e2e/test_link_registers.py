"""What AArch64, 32-bit ARM and ppc64le do differently from x86, as a user meets it."""

import re
import subprocess

import pytest

from harness import explore, replay, solve

BUILDS = {
    "aarch64": ("aarch64-linux-gnu", ""),
    "thumb": ("arm-linux-gnueabihf", "-mthumb"),
    "arm": ("arm-linux-gnueabihf", "-marm"),
    "ppc64le": ("powerpc64le-linux-gnu", ""),
}
SOURCE = """
    #include <stdio.h>
    #include <unistd.h>
    __thread int bonus = 5;
    int secret = 41;
    __attribute__((noipa)) int check(int number) { return number * 3 == secret + bonus - 4; }
    __attribute__((noipa)) void reward(void) { puts("granted"); }
    int main(void) {
        int number = 0;
        if (read(0, &number, 1) == 1 && check(number)) reward();
    }"""


@pytest.fixture(params=BUILDS)
def triple_and_flags(request):
    return BUILDS[request.param]


@pytest.fixture
def build(triple_and_flags, guest_from_text):
    triple, own = triple_and_flags
    return lambda text, flags="": guest_from_text(text, f"-O2 -w {own} {flags}", f"{triple}-gcc")


@pytest.mark.parametrize("place", ["reward", "puts"])
def test_a_function_and_an_import_are_places(build, place):
    [record] = explore(build(SOURCE), "--stdin", "sym:1", "--find", place).records
    assert record.stdin == bytes([14])


def test_a_disassemblers_address_is_a_place_in_a_stripped_program(build, triple_and_flags):
    listing = subprocess.check_output([f"{triple_and_flags[0]}-objdump", "-d", build(SOURCE)], text=True)
    address = re.findall(r"(\w+):\t", listing.partition("<reward>:")[2])[2]
    [record] = explore(build(SOURCE, "-s"), "--stdin", "sym:1", "--find", f"0x{address}").records
    assert record.stdin == bytes([14])


def test_a_function_can_be_called_or_replaced(build):
    called = explore(build(SOURCE), "--call", "check($n:1)", "--find", "return:result == 1")
    assert [record.symbols["n"] for record in called.records] == [bytes([14])]
    started = explore(build(SOURCE), "--start", "check", "--find", "return:result == 1")
    assert started.verdict == "found"
    replaced = explore(build(SOURCE), "--stdin", "text:a", "--return", "check=1")
    assert [record.stdout for record in replaced.records] == [b"granted\n"]


def test_floats_are_solved(build):
    text = """
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
            struct { float x; unsigned n; } in;
            if (read(0, &in, 8) != 8 || !(in.x > 1.5f && in.x < 100)) return 1;
            if (in.x * 3 + 0.25f == 12.25f && (double)in.n > 4e9) puts("granted");
        }"""
    solve(build(text), "granted", "--stdin", "sym:8")


def test_a_smashed_canary_is_noticed(build):
    text = """
        #include <unistd.h>
        int main(void) { char b[8]; volatile int size = 24; return read(0, b, size) < 0; }"""
    program = build(text, "-fstack-protector-all")
    [record] = explore(program, "--stdin", "text:" + "a" * 24).records
    assert record.stash == "crashed" and replay(program, record).returncode < 0


def test_a_division_traps_only_where_the_real_one_does(build):
    text = """
        #include <unistd.h>
        int main(void) { unsigned char c; read(0, &c, 1); volatile int quotient = 1000 / c; }"""
    program = build(text)
    result = explore(program, "--stdin", "hex:00")
    [record] = result.records
    assert (result.complete, record.stdin, record.assumes) == (True, b"\0", [])
    assert (record.stash == "crashed") == (replay(program, record).returncode < 0)


def test_a_division_is_one_path(build):
    text = """
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
            signed char in[2];
            if (read(0, in, 2) != 2 || !in[1]) return 1;
            long long wide = in[0] * 0x123456789LL;
            int a = in[0], b = in[1];
            printf("%x %x %x %x", a / b, a % b, (unsigned)a / b, (unsigned)a % b);
            printf(" %llx %llx %llx", wide / b, wide % b, (unsigned long long)wide % b);
        }"""
    program = build(text, "-O0")
    records = explore(program, "--stdin", "sym:2:[\\x81-\\xf0]").records
    assert [record.stdout for record in records] == [replay(program, records[0]).stdout]
