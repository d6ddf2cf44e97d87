"""The search for a target, and the cost of deep paths, judged by counted work."""

import pytest

from cases import select
from harness import explore, replay, solve

MOST_FORKS = {"url": 100_000, "jugs": 50_000, "retry": 5_000}


@pytest.mark.parametrize("case", select("search"), ids=lambda case: case.name)
def test_a_target_behind_no_new_code_is_found_in_few_forks(case, guest):
    program = guest(case.source, case.cflags)
    result = explore(program, *case.arguments())
    case.check(program, result)
    assert result.stats["forks"] < MOST_FORKS[case.name]


def test_one_worker_does_the_same_each_time(guest):
    [case] = select("jugs")
    first, second = (explore(guest(case.source, case.cflags), *case.arguments()) for _ in range(2))
    assert first.records[0].stdin == second.records[0].stdin


def test_every_tactic_together_meets_each_path_once(guest):
    program = guest("fanout.c", "-O0 -DN=12")
    result = explore(program, "--stdin=sym:12", "--find=stdout:never printed", "--technique=no-merge")
    assert (result.verdict, result.stashes) == ("exhausted", {"deadended": 1 << 12})


@pytest.mark.parametrize("shape", ["", "-DSTOP"])
def test_work_grows_as_the_depth_does(guest, shape):
    short, long = (
        solve(guest("long_input.c", f"-O1 -DN={size} {shape}"), "granted", f"--stdin=sym:{size}")
        for size in (1500, 15000)
    )
    assert long.stats["work"] < 15 * short.stats["work"]
    assert long.stashes.get("active", 0) < 500


@pytest.mark.parametrize("shape", ["", "-DSTOP"])
def test_large_outcomes_come_back_whole(guest, shape):
    program = guest("long_input.c", f"-O1 -DN=1500 {shape}")
    records = explore(program, "--stdin=sym:1500").records
    assert len({record.stdout for record in records}) == len(records) == 1501
    for record in records[::37]:
        assert replay(program, record).stdout == record.stdout
