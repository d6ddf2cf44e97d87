"""The search for a target, and the cost of deep paths, judged by counted work."""

import random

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


def test_a_system_of_equations_is_solved_whole(guest_from_text):
    """Parts of it take the solver far longer."""
    size, chance = 48, random.Random(1)
    key = [chance.randrange(33, 127) for _ in range(size)]
    tests = []
    for index in range(size):
        term = f"k[{index}]"
        for other in chance.sample(range(size), chance.randrange(2, 6)):
            term = f"({term} {chance.choice('+-^')} k[{other}])"
        tests.append(f"if ((unsigned char){term} != {eval(term, {'k': key}) & 255}) _exit({index + 1});")
    program = guest_from_text(
        f"""#include <unistd.h>
        unsigned char k[{size}];
        int main(void) {{
            if (read(0, k, sizeof k) != sizeof k) return 0;
            for (int i = 0; i < {size}; i++) if (k[i] < 33 || k[i] > 126) return 0;
            {" ".join(tests)}
            return write(1, "granted", 7) != 7;
        }}"""
    )
    assert solve(program, "granted", f"--stdin=sym:{size}").stats["work"] < 3 * 10**9
