"""A coordinator and workers that a test can kill, stop and start again, on this host or in namespaces."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import PATIENCE, WARREN, conclude, refusal, warren


def until(condition):
    """Waits for a true value, and returns it."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def children(process):
    listings = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(child) for listing in listings for child in listing.read_text().split()]


def signal_group(process, number):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, number)


class Cluster(contextlib.ExitStack):
    """Whatever it starts ends with its `with` block."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.environment = os.environ | {"WARREN_KEYS": str(folder / "keys")}
        self.endpoint = "tcp://127.0.0.1:0"
        self.logs = {}
        self.client_host = ()
        self("keygen", folder / "keys")

    def attempt(self, *arguments):
        return warren(*arguments, env=self.environment, tool=(*self.client_host, WARREN))

    def __call__(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, done
        return done.stdout

    def refusal(self, *arguments):
        return refusal(*arguments, env=self.environment)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def status(self, *job):
        return self.json("status", *job)

    def submit(self, *arguments):
        return int(self("submit", *arguments))

    def wait(self, *arguments):
        return conclude(
            "wait", *arguments, env=self.environment, timeout=10 * PATIENCE, tool=(*self.client_host, WARREN)
        )

    def spawn(self, *command, environment=None):
        path = self.folder / f"log-{len(self.logs)}"
        with path.open("w") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.environment | (environment or {}),
                start_new_session=True,
            )
        self.logs[process] = path
        self.callback(lambda: process.returncode is None and self.kill(process))
        return process

    def log(self, process):
        text = self.logs[process].read_text()
        assert "Sanitizer" not in text and "runtime error:" not in text, text
        return text

    def kill(self, process):
        signal_group(process, signal.SIGKILL)
        process.wait()
        self.log(process)

    def coordinator(self, store=None, host=(), options=()):
        """Starts one, on the port that the last one had."""
        store = store or self.folder / "store"
        command = ("coordinator", "--store", store, "--listen", self.endpoint, "--lease", 2, *options)
        process = self.spawn(*host, WARREN, *command)
        until(lambda: "\n" in self.log(process))
        listening = re.search(r'listening on ([^\s"]+)', self.log(process))
        assert listening, self.log(process)
        self.endpoint = self.environment["WARREN_CONNECT"] = listening[1]
        return process

    def worker(self, *options, host=(), environment=None):
        return self.spawn(*host, WARREN, "worker", "--workers", 1, *options, environment=environment)

    def namespace(self, kind):
        """Makes a `net` or `mount` namespace. Returns its holder's id, and a prefix for commands there."""
        if subprocess.run(["unshare", f"--{kind}", "true"], capture_output=True).returncode:
            pytest.skip(f"no privilege to make a {kind} namespace")
        holder = self.spawn("unshare", f"--{kind}", "sh", "-c", "echo ready; exec sleep 3600")
        until(lambda: "ready" in self.log(holder))
        return holder.pid, ("nsenter", f"--{kind}", f"--target={holder.pid}")
