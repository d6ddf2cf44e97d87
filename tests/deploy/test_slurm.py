"""deploy/slurm/warren-slurm on Debian's Slurm, with one node."""

import os
import re

from deployment import Ordeal, closed_host, eventually, output
from harness import ROOT, WARREN


def test_a_job_outlives_its_tasks(cluster, tmp_path):
    host = closed_host(cluster, "slurm_node", tmp_path)
    folder, scratch = tmp_path / "shared folder", tmp_path / "scratch"
    scratch.mkdir()
    environment = os.environ | {
        "SLURM_CONF": str(tmp_path / "slurm.conf"),
        "PATH": f"{ROOT}/deploy/slurm:{WARREN.parent}:{os.environ['PATH']}",
        "TMPDIR": str(scratch),
        "WARREN_SAVE_SECONDS": "2",
    }
    cluster.client_host = (*host, "bash", "-c", 'source "$0" && exec "$@"', folder / "env")

    def run(*command):
        return output(*host, *command, env=environment)

    def tasks(role):
        return re.findall(rf"(\S+) warren-{role}", run("squeue", "--noheader", "--format=%i %j"))

    run("warren-slurm", "start", folder, 1)
    ordeal = Ordeal(cluster)
    ordeal.set_going(workers=1)
    run("warren-slurm", "add", folder, 1, "--cpus-per-task=2")
    ordeal.set_going(workers=3)
    run("scancel", max(tasks("worker")))
    ordeal.set_going(workers=1)

    filed = cluster.status(ordeal.job)["stats"]["paths"]
    run("warren-slurm", "stop", folder)
    eventually(lambda: not tasks(""))
    assert not list(scratch.iterdir())
    run("warren-slurm", "start", folder, 2)
    assert cluster.status(ordeal.job)["stats"]["paths"] >= filed
    ordeal.set_going(workers=2)

    # As at a time limit: every process of the task gets SIGTERM.
    filed = cluster.status(ordeal.job)["stats"]["paths"]
    run("scancel", *tasks("coordinator"))
    eventually(lambda: not tasks(""))
    run("warren-slurm", "start", folder, 2)
    assert cluster.status(ordeal.job)["stats"]["paths"] >= filed
    ordeal.finish()
    run("warren-slurm", "stop", folder)
