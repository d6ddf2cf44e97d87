"""A job ends, though a state hangs its worker or exhausts its control group, or the network is slow."""

import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from cluster import Cluster, children, until
from harness import WARREN

LIMIT = (120 if b"__asan_init" in WARREN.read_bytes() else 40) << 20
SMALL_QUARANTINE = {"ASAN_OPTIONS": "quarantine_size_mb=1"}


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.coordinator()
        yield cluster


@pytest.fixture
def group(cluster, tmp_path):
    """A stand-in for the control groups: a prefix for commands that see it, and its folder."""
    _, host = cluster.namespace("mount")
    folder = tmp_path / "groups"
    folder.mkdir()
    (folder / "memory").symlink_to(".")
    subprocess.run([*host, "mount", "--bind", folder, "/sys/fs/cgroup"], check=True)
    return host, folder


def submit_hog(cluster, guest):
    return cluster.submit(guest("ordeal.c", "-O0 -DN=1 -DWORK=1 -DHOG"), "--stdin", "sym:1")


def assert_one_error(result, cause, others=1):
    assert result.stashes == {"deadended": others, "errored": 1}
    assert cause in result.reasons[0]


def test_a_state_that_hangs_its_worker(cluster, guest):
    tripwire = guest("tripwire.c", '-O1 -shared -fPIC -DHANG -DTRIP="HLLHH"')
    cluster.worker("--max-stall", 0.2, environment={"LD_PRELOAD": str(tripwire)})
    job = cluster.submit(guest("ordeal.c", "-O0 -DN=5 -DWORK=1"), "--stdin", "sym:5")
    assert_one_error(cluster.wait(job), "stalled", others=31)


def test_workers_stop_short_of_their_groups_limit(cluster, guest, group):
    host, folder = group
    (folder / "memory.max").write_text(f"{LIMIT}\n")
    cluster.worker("--max-memory", "8G", host=host, environment=SMALL_QUARANTINE)
    assert_one_error(cluster.wait(submit_hog(cluster, guest)), "out of memory")


@pytest.mark.parametrize("is_counted", [True, False])
def test_only_the_kernels_kills_count(cluster, guest, group, is_counted):
    host, folder = group
    (folder / "memory.events").write_text("oom 0\noom_kill 0\n")
    parent = cluster.worker(host=host)
    cluster.submit(guest("spin.c", "-O1"), "--stdin", "sym:4")
    (worker,) = until(lambda: cluster.status()["busy_workers"] and children(parent))
    (folder / "memory.events").write_text(f"oom 0\noom_kill {is_counted:d}\n")
    os.kill(worker, signal.SIGKILL)
    until(lambda: "starting another" in cluster.log(parent))
    assert ("out of memory" in cluster.log(parent)) == is_counted


def relay(source, sink, bytes_per_second):
    with source, suppress(OSError):
        while data := source.recv(1 << 14):
            sink.sendall(data)
            time.sleep(len(data) / bytes_per_second)


def serve_slowly(listener, port):
    with suppress(OSError):
        while True:
            near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            for arguments in [(near, far, 500_000), (far, near, 1e9)]:
                threading.Thread(target=relay, args=arguments, daemon=True).start()


def test_a_report_may_take_longer_than_the_lease(cluster, guest_from_text):
    program = guest_from_text("""
        unsigned long noise[1 << 18], x = 1;
        int main(void) {
            for (int i = 0; i < 1 << 18; i++) x ^= x << 13, x ^= x >> 7, noise[i] = x ^= x << 17;
            __builtin_trap();
        }""")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = int(cluster.endpoint.rpartition(":")[2])
        threading.Thread(target=serve_slowly, args=(listener, port), daemon=True).start()
        cluster.worker("--connect", f"tcp://127.0.0.1:{listener.getsockname()[1]}")
        job = cluster.submit(program, "--find", "crash")
        assert cluster.wait(job).verdict == "found"
        listener.shutdown(socket.SHUT_RDWR)
    assert cluster.status()["store_bytes"] > 2 << 20
