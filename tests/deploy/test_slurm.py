"""deploy/slurm/warren-slurm on Debian's Slurm, with one node."""

import os
import re
import shutil
import subprocess

import pytest

from deployment import Ordeal, closed_host, eventually, output
from harness import ROOT, WARREN, warren


def test_a_job_outlives_its_tasks(cluster, tmp_path):
    host = closed_host(cluster, "slurm_node", tmp_path)
    folder, scratch = tmp_path / "shared folder", tmp_path / "scratch"
    scratch.mkdir()
    environment = os.environ | {
        "SLURM_CONF": str(tmp_path / "slurm.conf"),
        "PATH": f"{ROOT}/deploy/slurm:{WARREN.parent}:{os.environ['PATH']}",
        "WARREN_SCRATCH": str(scratch),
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

    def kill_coordinator():
        listing = run("scontrol", "listpids", *tasks("coordinator"))
        (script,) = re.findall(r"(?m)^(\d+) +\d+ +batch +0 ", listing)
        run("bash", "-c", f"kill -KILL -- -{script}")
        eventually(lambda: not tasks("coordinator"))
        assert (folder / "unsaved").exists()

    # As when its node fails: nothing is saved.
    ordeal.set_going(workers=2)
    filed = cluster.status(ordeal.job)["stats"]["paths"]
    kill_coordinator()
    run("warren-slurm", "start", folder, 2)
    assert cluster.status(ordeal.job)["stats"]["paths"] >= filed

    # With the node's disk gone too, it goes back to a save only when told to, and that has the latest job.
    latest = cluster.submit("/bin/true", "--max-states", 1)
    saved = tmp_path / "saved"

    def is_saved():
        shutil.rmtree(saved, ignore_errors=True)
        copied = subprocess.run(["cp", "-R", folder / "store", saved], capture_output=True).returncode == 0
        return copied and warren("status", latest, "--store", saved).returncode == 0

    eventually(is_saved)
    kill_coordinator()
    shutil.rmtree(next(scratch.iterdir()))
    with pytest.raises(AssertionError, match="the coordinator has ended"):
        run("warren-slurm", "start", folder, 2)
    (folder / "unsaved").unlink()
    run("warren-slurm", "start", folder, 2)
    cluster("remove", latest)
    ordeal.finish()
    run("warren-slurm", "stop", folder)
