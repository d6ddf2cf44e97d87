"""However a run is stopped, the same command with the same store gives each path once."""

import os
import random
import shlex
import signal
import time

import pytest

from cluster import until
from harness import PATIENCE, ROUNDS, SEED, conclude, explore, started

BITS = 13


@pytest.fixture(scope="module")
def job(guest):
    return [guest("fanout.c", f"-O0 -DN={BITS}"), "--stdin", f"sym:{BITS}"]


@pytest.fixture(scope="module")
def undisturbed(job):
    return explore(*job, workers=2)


def assert_each_path_once(result):
    assert (result.verdict, result.complete) == ("exhausted", True), result
    assert len({record.stdout for record in result.records}) == len(result.records) == 2**BITS


@pytest.mark.parametrize("seed", range(SEED, SEED + 3 * ROUNDS))
def test_kills_at_random_moments(job, undisturbed, tmp_path, seed):
    moments = random.Random(seed)
    for _ in range(8):
        with started(
            "explore",
            *job,
            "--store",
            tmp_path / "store",
            "--workers",
            2,
            env=os.environ | {"TMPDIR": str(tmp_path)},
        ):
            time.sleep(undisturbed.seconds * moments.random() ** 2 / 2)
    assert_each_path_once(explore(*job, "--store", tmp_path / "store", workers=2))


def test_timeouts_add_up_to_the_whole_job(job, undisturbed, tmp_path):
    for attempt in range(1, 50):
        result = explore(
            *job, "--store", tmp_path / "store", "--timeout", f"{undisturbed.seconds * attempt / 8:.4f}"
        )
        if result.complete:
            break
        assert (result.verdict, result.status) == ("incomplete", 3)
    assert_each_path_once(result)


def test_ctrl_c_keeps_the_job_and_says_how_to_resume(guest, tmp_path):
    program = guest("fanout.c", "-O0 -DN=48")
    with started(
        "explore", program, "--stdin", "sym:48", "--workers", 1, env={"TMPDIR": str(tmp_path)}, text=True
    ) as process:
        until(lambda: any(file.stat().st_size > 200_000 for file in tmp_path.rglob("*.mdb")))
        os.killpg(process.pid, signal.SIGINT)
        report, log = process.communicate(timeout=PATIENCE)
    assert (process.returncode, "interrupted" in report) == (3, True), log

    _, command, *arguments = shlex.split(log.splitlines()[-1])
    resumed = conclude(command, *arguments, "--timeout", "0.001")
    assert resumed.verdict == "incomplete"
    assert len({record.stdout for record in resumed.records}) == len(resumed.records) > 0


def test_the_next_run_deletes_a_killed_runs_store_and_no_other(guest, tmp_path):
    def interrupted(number):
        others = set(tmp_path.iterdir())
        with started(
            "explore", guest("fanout.c", "-O0 -DN=48"), "--stdin", "sym:48", env=environment
        ) as process:
            until(
                lambda: any(
                    f.parent not in others and f.stat().st_size > 200_000 for f in tmp_path.rglob("*.mdb")
                )
            )
            running = set(tmp_path.iterdir())
            explore(guest("fanout.c", "-O0 -DN=2"), env=environment)
            assert set(tmp_path.iterdir()) == running
            os.killpg(process.pid, number)
            process.communicate(timeout=PATIENCE)
        return set(tmp_path.iterdir())

    environment = {"TMPDIR": str(tmp_path)}
    kept = interrupted(signal.SIGINT)
    assert len(kept) == 1 and len(interrupted(signal.SIGKILL)) == 2
    explore(guest("fanout.c", "-O0 -DN=2"), env=environment)
    assert set(tmp_path.iterdir()) == kept
