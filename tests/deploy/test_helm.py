"""The chart in deploy/helm, on real pods."""

import base64
import json
import os
import subprocess

import pytest

from deployment import Ordeal, closed_host, eventually, output, unique_name
from harness import ROOT, compile_guest

CHART = ROOT / "deploy/helm/warren"
MAZE_JOB = (
    "--set=job.name=maze,job.volume.configMap.name=guests",
    "--set=job.args={maze,--stdin,sym:48,--find,stdout:granted}",
)
EVERYTHING = (
    *MAZE_JOB,
    "--set=autoscaling.enabled=true,job.name=other",
    "--set=coordinator.storage.className=fast,worker.placement.nodeSelector.pool=spot",
    '--set-json=networkPolicy.clients=[{"ipBlock": {"cidr": "192.0.2.0/24"}}]',
    '--set-json=networkPolicy.observers=[{"podSelector": {}}]',
)


def test_lint():
    output("helm", "lint", "--strict", CHART)
    output("helm", "lint", "--strict", CHART, *EVERYTHING)


@pytest.mark.parametrize(
    "value", ["worker.replica=3", "worker.replicas=-1", "worker.resources.limits.cpu=null"]
)
def test_the_schema_refuses(value):
    done = subprocess.run(["helm", "template", CHART, f"--set={value}"], capture_output=True, text=True)
    assert done.returncode and "schema" in done.stderr


@pytest.fixture
def run(cluster, image, tmp_path):
    """Runs a command beside a Kubernetes that admits only pods that meet its strictest standard."""
    pause = f"{unique_name()}:pause"
    output("docker", "build", "--tag", pause, "-", input=f'FROM {image}\nENTRYPOINT ["sleep", "infinity"]')
    cluster.callback(output, "docker", "rmi", pause)
    output("docker", "save", "--output", tmp_path / "images.tar", image, pause)
    cluster.client_host = closed_host(cluster, "kubernetes_node", tmp_path, pause)
    (tmp_path / "images.tar").unlink()

    def run(*command, **options):
        environment = os.environ | {"KUBECONFIG": str(tmp_path / "kubeconfig"), "HOME": str(tmp_path)}
        return output(*cluster.client_host, *command, env=environment, **options)

    run("kubectl", "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
    return run


def test_a_job_keeps_its_paths(cluster, image, run):
    def get(*what):
        return json.loads(run("kubectl", "get", *what, "--output=json"))

    def secrets():
        return {role: get("secret", f"warren-{role}")["data"] for role in ("coordinator", "worker", "client")}

    def workers():
        pods = get("pods", "--selector=app.kubernetes.io/component=worker")["items"]
        return {pod["metadata"]["name"] for pod in pods}

    def address(service):
        return get("service", service)["spec"]["clusterIP"]

    def upgrade(values, *options):
        run("helm", "upgrade", "warren", CHART, "--reuse-values", f"--set={values}", *options)

    repository, tag = image.split(":")
    of_image = f"--set-string=image.repository={repository},image.tag={tag}"
    # These pods have no control groups to take a number of processes from.
    small = "--set=worker.replicas=1,worker.extraArgs={--workers,1}"
    run("helm", "install", "warren", CHART, of_image, small, "--wait")
    keys = secrets()
    (cluster.folder / "keys/client.key").write_bytes(base64.b64decode(keys["client"]["client.key"]))
    cluster.environment["WARREN_CONNECT"] = f"tcp://{address('warren-coordinator')}:7170"
    assert run("kubectl", "exec", "deployment/warren-worker", "--", "ls", "/keys") == "worker.key\n"
    assert "warren_wanted_workers" in run("curl", "--noproxy", "*", f"{address('warren-http')}:7171/metrics")

    ordeal = Ordeal(cluster)
    ordeal.set_going(workers=1)
    upgrade("worker.replicas=3")
    ordeal.set_going(workers=3)
    run("kubectl", "delete", "pod", min(workers()))
    assert "is silent" not in run("kubectl", "logs", "warren-coordinator-0")
    ordeal.set_going(workers=3)
    run("kubectl", "delete", "pod", "warren-coordinator-0")
    ordeal.set_going(workers=3)

    def await_ready_workers(count):
        eventually(lambda: get("deployment", "warren-worker")["status"].get("readyReplicas", 0) == count)

    await_ready_workers(3)
    run("kubectl", "scale", "statefulset/warren-coordinator", "--replicas=0")
    await_ready_workers(0)
    run("kubectl", "scale", "statefulset/warren-coordinator", "--replicas=1")
    await_ready_workers(3)
    assert "Liveness probe" not in run("kubectl", "get", "events")

    # A new log format replaces every pod.
    old = workers()
    upgrade("logFormat=text,worker.replicas=2", "--wait")
    eventually(lambda: not old & workers())
    ordeal.await_workers(2)
    assert secrets() == keys
    ordeal.finish()

    maze = compile_guest("maze.c", "-O2", None, cluster.folder)
    run("kubectl", "create", "configmap", "guests", f"--from-file={maze}")
    job = run("helm", "template", "warren", CHART, of_image, "--show-only=templates/job.yaml", *MAZE_JOB)
    run("kubectl", "create", "--filename=-", input=job)
    run("kubectl", "wait", "--for=condition=Complete", "--timeout=120s", "job/maze")
    assert "granted" in run("kubectl", "logs", "job/maze")

    everything = run("helm", "template", "other", CHART, *EVERYTHING)
    accepted = run("kubectl", "create", "--dry-run=server", "--filename=-", input=everything)
    assert "horizontalpodautoscaler" in accepted
