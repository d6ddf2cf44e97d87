"""What the tests of deployments share: a job to put through faults, and a host in closed namespaces."""

import secrets
import subprocess
import time
from pathlib import Path

from cluster import children, until
from harness import PATIENCE, compile_guest
from test_faults import BITS, PATHS, assert_each_path_once

HERE = Path(__file__).parent
COMMAND_SECONDS = 1800  # a build is the longest


def output(*command, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=COMMAND_SECONDS, **options)
    assert done.returncode == 0, f"{' '.join(words)}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def unique_name():
    return f"warren-test-{secrets.token_hex(4)}"


def eventually(condition):
    """As cluster.until, for a condition that is costly to ask."""
    deadline = time.monotonic() + 2 * PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return value


class Ordeal:
    """A job with known paths. It is let on by a share at a time, so it outlasts every fault."""

    SHARE = PATHS // 8

    def __init__(self, cluster):
        self.cluster = cluster
        program = compile_guest("ordeal.c", f"-O0 -DN={BITS} -DWORK=500000", None, cluster.folder)
        self.job = cluster.submit(program, "--stdin", f"sym:{BITS}", "--max-states", 1)

    def await_workers(self, count):
        def have_come():
            return (
                self.cluster.attempt("status").returncode == 0 and self.cluster.status()["workers"] == count
            )

        eventually(have_come)

    def set_going(self, workers):
        """Returns once the cluster has so many workers, and they have filed paths and hold more."""
        self.await_workers(workers)
        filed = self.cluster.status(self.job)["stats"]["paths"]

        def is_under_way():
            status = self.cluster.status(self.job)
            assert status["phase"] != "finished", "the job ended before the fault"
            paths = status["stats"]["paths"]
            if status["phase"] == "limited":
                self.cluster("resume", self.job, "--max-states", sum(status["stashes"].values()) + self.SHARE)
                return False
            return paths > filed and status["workers"]

        until(is_under_way)

    def finish(self):
        self.cluster("resume", self.job, "--max-states", 2 * PATHS)
        assert_each_path_once(self.cluster, self.job)


def closed_host(cluster, script, *arguments):
    """Runs a script of this folder as the first process of new namespaces, with no way out to any network.

    Returns a prefix for commands there, once the script has printed "ready". All ends with the cluster.
    """
    kinds = ("--user", "--net", "--mount", "--pid", "--uts", "--ipc")
    when_mapped = 'echo unshared; until [ "$(id -u)" = 0 ]; do sleep 0.1; done; exec "$@"'
    command = ("sh", "-c", when_mapped, "sh", HERE / "closed_host", HERE / script, *arguments)
    holder = cluster.spawn("unshare", *kinds, "--fork", "--mount-proc", *command)
    until(lambda: cluster.log(holder))
    for name in ("gid_map", "uid_map"):
        Path(f"/proc/{holder.pid}/{name}").write_text("0 0 65536\n")
    eventually(lambda: cluster.log(holder).endswith("ready\n") or holder.poll() is not None)
    assert holder.poll() is None, cluster.log(holder)
    return ("nsenter", *kinds, f"--target={children(holder)[0]}", f"--wd={cluster.folder}")
