"""deploy/compose.yaml, on Docker."""

import os
import socket

from deployment import Ordeal, output, unique_name
from harness import ROOT


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_job_keeps_its_paths(cluster, image):
    project, address = unique_name(), f"127.0.0.1:{free_port()}"
    environment = os.environ | {
        "WARREN_IMAGE": image,
        "WARREN_PUBLISH": address,
        "WARREN_PUBLISH_HTTP": "127.0.0.1:",
    }

    def compose(*arguments):
        file = ROOT / "deploy/compose.yaml"
        return output(
            "docker-compose", "--file", file, "--project-name", project, *arguments, env=environment
        )

    def scale(workers):
        compose("up", "--detach", "--no-build", "--scale", f"worker={workers}")
        return compose("ps", "--quiet", "worker").split()

    cluster.callback(compose, "down", "--volumes")
    (first,) = scale(1)
    key = compose("run", "--rm", "-T", "--entrypoint=cat", "client", "/keys/client/client.key")
    (cluster.folder / "keys/client.key").write_text(key)
    cluster.environment["WARREN_CONNECT"] = f"tcp://{address}"
    assert output("docker", "exec", first, "find", "/keys", "-type", "f") == "/keys/worker/worker.key\n"

    # A container has one process, however many cores the host has, because of its control group.
    ordeal = Ordeal(cluster)
    ordeal.set_going(workers=1)
    workers = scale(3)
    ordeal.set_going(workers=3)
    output("docker", "kill", workers[0])
    ordeal.set_going(workers=2)
    output("docker", "network", "disconnect", f"{project}_default", workers[1])
    ordeal.set_going(workers=1)
    output("docker", "network", "connect", f"{project}_default", workers[1])
    ordeal.set_going(workers=2)
    compose("kill", "coordinator")
    compose("start", "coordinator")
    ordeal.set_going(workers=2)
    output("docker", "stop", workers[2])
    assert output("docker", "inspect", "--format={{.State.ExitCode}}", workers[2]) == "0\n"
    ordeal.await_workers(1)

    # The store and the keys outlive the containers.
    compose("down")
    scale(2)
    ordeal.finish()
    assert "exhausted" in compose("run", "--rm", "-T", "client", "wait", ordeal.job, "--json")
