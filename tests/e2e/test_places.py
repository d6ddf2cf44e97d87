"""Addresses as people give and read them."""

import re
import subprocess

import pytest

from harness import explore, warren

SOURCE = """
volatile int sink;
__attribute__((noinline)) void work(void) { sink = 0x12345678; }
int main(void) { work(); return 0; }"""


def address_of(program, name):
    symbols = subprocess.check_output(["nm", program], text=True).split()
    return int(symbols[symbols.index(name) - 2], 16)


@pytest.mark.parametrize("is_stripped", [False, True])
def test_a_place_inside_an_instruction_gets_a_hint(guest_from_text, is_stripped):
    work = address_of(guest_from_text(SOURCE, "-O1"), "work")
    program = guest_from_text(SOURCE, "-O1 -s" if is_stripped else "-O1")
    assert (
        f"inside the instruction at {work:#x}" in warren("explore", program, "--find", hex(work + 2)).stdout
    )
    assert (
        "inside"
        not in warren("explore", program, "--find", hex(work), "--avoid", hex(work), "--find=exit:1").stdout
    )


def test_disassembly_has_the_files_own_addresses(guest_from_text, tmp_path):
    program = guest_from_text(SOURCE, "-O1 -fpie -pie")
    (record,) = explore(program, "--find", "main", "--store", tmp_path).records
    view = warren("state", 1, record.id, "--store", tmp_path).stdout
    assert re.search(rf"\(main[^\n]*: call {address_of(program, 'work'):#x}\n", view), view
