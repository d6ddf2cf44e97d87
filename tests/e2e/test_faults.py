"""A job ends with exactly its known paths, none twice, whatever fails on the way.

WARREN_FULL=1 gives each job 524,288 paths.
"""

import contextlib
import itertools
import os
import random
import signal
import subprocess
from pathlib import Path

import pytest

from cluster import Cluster, children, signal_group, until
from harness import PATIENCE, SEED, WARREN

FULL = bool(os.environ.get("WARREN_FULL"))
BITS = 19 if FULL else 11
WORK = 300 if FULL else 30000
PATHS = 2**BITS


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture
def submit(cluster, guest):
    def submit(flags=f"-DWORK={WORK}"):
        return int(cluster("submit", guest("ordeal.c", f"-O0 -DN={BITS} {flags}"), "--stdin", f"sym:{BITS}"))

    return submit


def paths(cluster, job):
    return cluster.status(job)["stats"]["paths"]


def await_work(cluster, job, workers, beyond=0):
    """Returns once so many workers hold states and more paths than `beyond` have been filed."""

    def is_under_way():
        status = cluster.status(job)
        assert status["phase"] != "finished", "the job ended before the fault"
        return status["workers"] == workers and status["stats"]["paths"] > beyond

    until(is_under_way)


def assert_each_path_once(cluster, job, lacking=None):
    result = cluster.wait(job)
    expected = [bytes(trail) for trail in itertools.product(b"HL", repeat=BITS) if bytes(trail) != lacking]
    assert sorted(record.stdout for record in result.records if record.stash == "deadended") == expected
    if lacking:
        assert (result.verdict, result.stashes) == ("incomplete", {"deadended": PATHS - 1, "errored": 1})
    else:
        assert (result.verdict, result.stashes) == ("exhausted", {"deadended": PATHS})
        assert result.stats["forks"] == PATHS - 1
    cluster("check")
    return result


def test_repeated_kills_of_workers_and_of_the_coordinator(cluster, submit):
    moments = random.Random(SEED)
    coordinator, workers = cluster.coordinator(), [cluster.worker(), cluster.worker()]
    job = submit()
    waiter = cluster.spawn(WARREN, "wait", job)
    kills = 30 if FULL else 6
    for kill in range(kills):
        threshold = PATHS * (kill + moments.random()) / (2 * kills)
        until(lambda threshold=threshold: paths(cluster, job) > threshold)
        filed = paths(cluster, job)
        victim = moments.randrange(2)
        if kill % 3 == 0:
            cluster.kill(coordinator)
            coordinator = cluster.coordinator()
        elif kill % 3 == 1:
            with contextlib.suppress(ProcessLookupError):
                os.kill(until(lambda victim=victim: children(workers[victim]))[0], signal.SIGKILL)
        else:
            cluster.kill(workers[victim])
            workers[victim] = cluster.worker()
        assert paths(cluster, job) >= filed
    assert_each_path_once(cluster, job)
    assert waiter.wait(PATIENCE) == 0


def test_a_worker_stopped_past_its_lease(cluster, submit):
    coordinator, sleeper = cluster.coordinator(), cluster.worker()
    job = submit()
    await_work(cluster, job, workers=1)
    signal_group(sleeper, signal.SIGSTOP)
    until(lambda: "is silent" in cluster.log(coordinator))
    # Its states are another's by the time that it wakes and reports on them.
    filed = paths(cluster, job)
    cluster.worker()
    await_work(cluster, job, workers=1, beyond=filed)
    signal_group(sleeper, signal.SIGCONT)
    assert_each_path_once(cluster, job)
    until(lambda: cluster.status()["workers"] == 2)


def test_sigterm_hands_work_back(cluster, submit):
    coordinator, worker = cluster.coordinator(), cluster.worker()
    job = submit()
    await_work(cluster, job, workers=1)
    worker.terminate()
    assert worker.wait(PATIENCE) == 0
    assert cluster.status()["workers"] == 0
    assert "is silent" not in cluster.log(coordinator)
    cluster.worker()
    assert_each_path_once(cluster, job)


def test_workers_die_with_their_parent(cluster):
    cluster.coordinator()
    parent = cluster.worker()
    until(lambda: cluster.status()["workers"])
    child = Path(f"/proc/{children(parent)[0]}/cmdline")
    parent.kill()

    def is_gone():
        try:
            return not child.read_bytes()
        except OSError:
            return True

    until(is_gone)


def test_a_partition_and_its_healing(cluster, submit):
    def run(host, command):
        subprocess.run([*host, *command.split()], check=True)

    (_, near), (far_holder, far) = cluster.namespace("net"), cluster.namespace("net")
    run(near, f"ip link add wire type veth peer name wire netns {far_holder}")
    for host, address in ((near, "192.0.2.1"), (far, "192.0.2.2")):
        run(host, f"ip address add {address}/24 dev wire")
        run(host, "ip link set wire up")
        run(host, "ip link set lo up")
    cluster.endpoint, cluster.client_host = "tcp://192.0.2.1:0", near
    coordinator = cluster.coordinator(host=near)
    cluster.worker(host=far)
    job = submit()
    await_work(cluster, job, workers=1)
    run(near, "ip link set wire down")
    until(lambda: "is silent" in cluster.log(coordinator))

    filed = paths(cluster, job)
    neighbour = cluster.worker(host=near)
    await_work(cluster, job, workers=1, beyond=filed)
    signal_group(neighbour, signal.SIGSTOP)
    # Only the worker that was cut off can finish the job.
    run(near, "ip link set wire up")
    assert_each_path_once(cluster, job)


def test_a_full_disk_pauses_jobs_until_there_is_room(cluster, submit):
    holder, host = cluster.namespace("mount")
    disk = cluster.folder / "disk"
    disk.mkdir()
    subprocess.run(
        [*host, "mount", "-t", "tmpfs", "-o", f"size={400 if FULL else 24}m", "tmpfs", disk], check=True
    )
    coordinator = cluster.coordinator(disk / "store", host=host)
    job, unwanted = submit(), submit()
    cluster("pause", unwanted)

    ballast = Path(f"/proc/{holder}/root{disk}/ballast")
    with ballast.open("wb", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(1 << 20))
    os.truncate(ballast, ballast.stat().st_size - 30 * PATHS)
    cluster.worker()
    assert "disk is full" in until(lambda: cluster.status(job)["note"])
    assert "paused until there is room" in cluster.log(coordinator)
    cluster("remove", unwanted)
    cluster.kill(coordinator)
    cluster.coordinator(disk / "store", host=host)
    ballast.unlink()
    assert_each_path_once(cluster, job)


def test_a_state_that_always_crashes_its_worker(cluster, submit, guest):
    # Both paths of the last fork have an L there at first.
    trail = "".join(random.Random(SEED).choices("HL", k=BITS - 1)) + "H"
    tripwire = guest("tripwire.c", f'-O1 -shared -fPIC -DTRIP="{trail}"')
    cluster.coordinator()
    for _ in range(2):
        cluster.worker(environment={"LD_PRELOAD": str(tripwire)})
    result = assert_each_path_once(cluster, submit("-DWORK=1"), lacking=trail.encode())
    assert "a worker crashed" in result.reasons[0]


def test_a_state_that_always_exhausts_its_worker(cluster, submit):
    cluster.coordinator()
    limit = "80M" if b"__asan_init" in WARREN.read_bytes() else "40M"
    cluster.worker("--max-memory", limit, environment={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    result = assert_each_path_once(cluster, submit("-DWORK=1 -DHOG"), lacking=b"H" * BITS)
    assert "memory" in result.reasons[0]
