"""The commands of a cluster, as a user types them."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from cluster import Cluster, signal_group, until
from harness import PATIENCE, WARREN, Record, replay


@pytest.fixture
def shell(tmp_path, guest, monkeypatch):
    """Keys and two guests in the current folder, and nothing running."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "doors").symlink_to(guest("three_doors.c", "-O0"))
    (tmp_path / "endless").symlink_to(guest("fanout.c", "-O0 -DN=48"))
    with Cluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture
def idle(shell):
    """A coordinator with no worker."""
    shell.coordinator()
    return shell


@pytest.fixture
def cluster(idle):
    idle.worker()
    return idle


def stop(*processes):
    for process in processes:
        process.terminate()
        assert process.wait(PATIENCE) == 0


def test_wait_ends_as_explore_does(cluster):
    found = cluster.wait(cluster.submit("doors", "--stdin", "sym:1", "--find", "stdout:left"))
    assert (found.verdict, found.status, found.complete) == ("found", 0, True)
    assert replay(cluster.folder / "doors", found.records[0]).stdout == b"left door\n"
    none = cluster.wait(cluster.submit("doors", "--stdin", "sym:1", "--find", "exit:99"))
    assert (none.verdict, none.status, none.records) == ("exhausted", 1, [])
    assert "printf 'L' | ./" in cluster("wait", 1)


def test_a_job_outlasts_a_wait_that_times_out(idle):
    job = idle.submit("doors", "--stdin", "sym:1")
    assert idle.wait(job, "--timeout", "0.05").status == 3
    idle.worker()
    assert len(idle.wait(job).records) == 4


def test_jobs_and_status(idle):
    idle.submit("doors", "--name", "red\x1b[31m", "--priority", "-3")
    assert idle.json("submit", "doors", "--stdin", "sym:2")["id"] == 2
    first, second = idle.json("jobs")
    assert (first["name"], first["priority"], first["phase"]) == ("red\x1b[31m", -3, "running")
    assert idle.status().items() >= {"workers": 0, "jobs": [first, second]}.items()
    for text in (idle("jobs"), idle("status"), idle("status", 1)):
        assert r"red\033[31m" in text and "\x1b" not in text


def test_pause_resume_cancel_and_remove(idle):
    held, cancelled = idle.submit("doors"), idle.submit("doors")
    idle("pause", held, cancelled)
    idle.worker()
    assert idle.wait(idle.submit("doors")).complete
    assert [job["phase"] for job in idle.json("jobs")] == ["paused", "paused", "finished"]
    idle("resume", held, "--priority", 2)
    assert idle.wait(held).complete
    assert idle.status(held)["priority"] == 2
    assert idle.json("cancel", cancelled) == {"id": cancelled, "result": "cancelled"}
    assert idle.wait(cancelled).status == 3
    assert "99" in idle.refusal("remove", held, 99)
    idle("remove", held, cancelled, held)
    assert [job["id"] for job in idle.json("jobs")] == [3]


def test_a_limit_stops_a_job_until_it_is_raised(cluster):
    job = cluster.submit("endless", "--stdin", "sym:48", "--max-states", 100)
    stopped = cluster.wait(job)
    assert (stopped.status, cluster.status(job)["phase"]) == (3, "limited")
    assert "limit on states" in cluster.refusal("resume", job)
    cluster("resume", job, "--max-states", sum(stopped.stashes.values()) + 500)
    assert len(cluster.wait(job).records) > len(stopped.records)


def test_a_limit_can_be_removed(idle):
    job = idle.submit("doors", "--stdin", "sym:8", "--max-states", 1, "--timeout", "0.000001")
    idle("resume", job, "--max-states", "none", "--timeout", "None", "--max-disk", "none")
    idle.worker()
    assert idle.wait(job).verdict == "exhausted"
    assert idle("pause", job) == f"Job {job} is finished.\n"


def test_a_worker_between_turns_is_counted(shell):
    shell.coordinator(options=("--lease", 60))
    worker = shell.worker()
    job = shell.submit("endless", "--stdin", "sym:48")
    until(lambda: shell.status(job)["workers"] == 1)
    signal_group(worker, signal.SIGSTOP)
    shell("pause", job)
    assert shell.status()["workers"] == 1


def test_finds_can_be_read_while_the_job_runs(cluster):
    job = cluster.submit(
        "endless", "--stdin", "sym:48", "--find", "exit:0", "--num-find", "all", "--technique", "no-merge"
    )
    until(lambda: cluster.status(job)["stashes"].get("found", 0) >= 2)
    assert len(cluster("export", job, "--limit", 2).splitlines()) == 2
    cluster("pause", job)
    active = json.loads(cluster("stash", "list", job, "active", "--limit", 1, "--json"))
    assert re.search(r"rsp.*main\+", cluster("state", job, active["id"]), re.DOTALL)


def test_stashes(cluster):
    job = cluster.submit("doors", "--stdin", "sym:1")
    everything = cluster.wait(job).records
    assert [Record.parse(line) for line in cluster("export", job).splitlines()] == everything
    assert cluster.json("stash", "count", job) == {"deadended": 3, "crashed": 1}
    assert cluster.json("stash", "move", job, "deadended", "mine", "--limit", 2) == {"moved": 2}
    assert cluster("stash", "count", job, "mine") == "2\n"
    listed = cluster("stash", "list", job, "mine").splitlines()[1:]
    assert [int(line.split()[0]) for line in listed] == [record.id for record in everything[:2]]
    assert Record.parse(cluster("export", job, "mine").splitlines()[0]).stash == "mine"
    assert cluster.json("stash", "drop", job, "mine") == {"dropped": 2}
    assert cluster.json("stash", "list", job) == {"deadended": 1, "crashed": 1}


def test_a_command_that_fails_leaves_earlier_inputs_alone(idle):
    job, earlier = idle.submit("doors"), idle.folder / "earlier"
    earlier.write_text("results")
    for command in (("stash", "count"), ("stash", "list"), ("export", "--inputs", earlier)):
        assert "no stash 'fuond'" in idle.refusal(*command, job, "fuond")
    waiter = idle.spawn(WARREN, "wait", job, "--inputs", earlier)
    until(
        lambda: any(
            os.path.realpath(link) == str(earlier) for link in Path(f"/proc/{waiter.pid}/fd").iterdir()
        )
    )
    idle("remove", job)
    assert (waiter.wait(PATIENCE), earlier.read_text()) == (2, "results")


def test_state(cluster):
    job = cluster.submit("doors", "--stdin", "sym:1", "--find", "left")
    found = cluster.wait(job).records[0]
    state = cluster.json("state", job, found.id)
    assert (state["category"], state["stdin"]) == ("found", "4c")
    assert "left" in state["description"]
    assert state["description"] in cluster("state", job, found.id)
    assert "999" in cluster.refusal("state", job, 999)


def test_a_store_and_its_backup_are_read_without_a_coordinator(shell):
    coordinator, worker = shell.coordinator(), shell.worker()
    shell.wait(shell.submit("doors", "--stdin", "sym:1"))
    exported = shell("export", 1)
    assert shell.json("backup", "copy")["jobs"] == shell.json("check")["jobs"] == 1
    assert "store" in shell.refusal("jobs", "--store", "store")
    stop(worker, coordinator)
    for store in ("store", "copy"):
        assert shell("export", 1, "--store", store) == exported
        assert shell.json("check", "--store", store)["states"] == 4
    shell("remove", 1, "--store", "copy")
    assert shell.json("jobs", "--store", "copy") == []


def test_a_backup_that_was_cut_off_is_no_store_and_can_be_made_again(idle):
    idle.submit("doors")
    idle("backup", "copy")
    assert "not empty" in idle.refusal("backup", "copy")
    (idle.folder / "copy/warren-store").rename(idle.folder / "copy/warren-store.unfinished")
    assert "did not finish" in idle.refusal("check", "--store", "copy")
    idle("remove", 1)
    idle("backup", "copy")
    assert idle.json("check", "--store", "copy")["jobs"] == 0


def test_keys_are_added_listed_and_revoked(shell):
    shell("key", "add", "client", "laptop", "laptop-keys")
    assert {"role": "client", "name": "laptop"} in shell.json("key", "list")
    coordinator = shell.coordinator()
    assert shell.json("jobs", "--keys", "laptop-keys") == []
    stop(coordinator)
    shell("key", "revoke", "laptop")
    assert "laptop" not in shell("key", "list")
    shell.coordinator()
    assert "key" in shell.refusal("jobs", "--keys", "laptop-keys")
    assert "worker or client" in shell.refusal("key", "add", "root", "name", "folder")


JOBS = """# Two ways in
doors --name 'café one' --stdin sym:1 --find "stdout:left door"

doors --name two --stdin sym:1 \\
    --find crash  # the null pointer
"""
SAVED = {
    "clean": JOBS.encode(),
    "crlf": JOBS.replace("\n", "\r\n").encode(),
    "cr": JOBS.replace("\n", "\r").encode(),
    "bom": JOBS.encode("utf-8-sig"),
    "utf-16": JOBS.replace("\n", "\r\n").encode("utf-16"),
    "padded": JOBS.replace("\n", " \t\u00a0\n  ").encode(),
    "double-spaced": JOBS.replace("\n", "\n\n").encode(),
    "unterminated": JOBS.rstrip().encode(),
}


def test_a_file_of_jobs_as_editors_save_it(cluster):
    for form, content in SAVED.items():
        (cluster.folder / "jobs").write_bytes(content)
        jobs = cluster("submit", "--jobs", "jobs", "--priority", 1).split()
        assert [cluster.wait(job).records[0].stdin for job in jobs] == [b"L", b"X"], form
    settings = [(job["name"], job["priority"]) for job in cluster.json("jobs")]
    assert settings == [("café one", 1), ("two", 1)] * len(SAVED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"doors\n\ndoors --find nowhere\n", "jobs:3: "),
        (b"doors\ndoors --find 'left\n", "jobs:2: a quotation mark"),
        (b"doors --name caf\xe9\n", "UTF-8"),
        pytest.param(b"doors\ndoors --name " + b"n" * 1025, "jobs:2: --name", id="long name"),
        (b"# nothing\n", "no job"),
    ],
)
def test_a_mistake_in_a_file_of_jobs_submits_nothing(idle, content, cause):
    (idle.folder / "jobs").write_bytes(content)
    assert cause in idle.refusal("submit", "--jobs", "jobs")
    assert idle.json("jobs") == []


def test_a_sysroots_libraries_travel_with_the_job(idle, guest):
    program, libraries = guest("three_doors.c", "-O1", "mips-linux-gnu-gcc"), idle.folder / "root/lib"
    libraries.mkdir(parents=True)
    for name in ("ld.so.1", "libc.so.6"):
        shutil.copy(f"/usr/mips-linux-gnu/lib/{name}", libraries)
    job = idle.submit(
        program, "--sysroot", "root", "--libc", "real", "--stdin", "sym:1", "--find", "stdout:left"
    )
    shutil.rmtree(libraries)
    idle.worker()
    assert replay(program, idle.wait(job).records[0]).stdout == b"left door\n"
