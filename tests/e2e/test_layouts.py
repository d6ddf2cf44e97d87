"""Summaries favour some layouts of text. Those must cost little, and the others must stay covered."""

import pytest

from harness import explore, replay

FIND = ["--libc", "summary", "--find", "stdout:granted"]


@pytest.mark.parametrize("which", "spxzlm")
def test_an_unusual_layout_is_found(guest, which):
    program = guest("layouts.c", "-O1")
    result = explore(program, *FIND, "--stdin", "sym:320" if which == "l" else "sym:16", "--", which)
    (found,) = (record for record in result.records if record.stash == "found")
    assert b"granted" in replay(program, found).stdout


def test_all_layouts_together_are_a_proof(guest):
    result = explore(guest("layouts.c", "-O1"), *FIND, "--stdin", "sym:16", "--", "never")
    assert (result.verdict, result.complete) == ("exhausted", True)


def test_numbers_on_lines_need_no_sat_solver(guest):
    result = explore(guest("readings.c", "-O1"), *FIND, "--stdin", "sym:64", "--technique", "dfs")
    assert result.verdict == "found"
    assert result.stats["solver_sat_calls"] == 0
