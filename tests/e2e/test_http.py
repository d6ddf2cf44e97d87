"""--http and --log-format, without a browser."""

import contextlib
import ctypes
import json
import os
import signal
import socket
import subprocess
import time

import pytest

from cluster import Cluster, until
from harness import PATIENCE, ROOT, WARREN, refusal, replay, warren
from monitored import Monitor, monitored_coordinator

ENDLESS = ("fanout.c", "-DN=40")
TOKEN = "0123456789-abcdefghij"


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as started:
        yield started


def stop(cluster, process):
    process.send_signal(signal.SIGTERM)
    assert process.wait(PATIENCE) == 0, cluster.log(process)
    cluster.log(process)


def test_metrics_count_the_work_and_name_no_job(cluster, guest):
    coordinator, monitor = monitored_coordinator(cluster)
    job = cluster.submit(guest("fanout.c", "-DN=8"), "--stdin", "sym:8", "--name", "confidential")
    until(lambda: monitor.metrics()["warren_backlog_states"] == 1)
    assert monitor.metrics()["warren_wanted_workers"] == 1
    cluster("pause", job)
    until(lambda: monitor.metrics()["warren_backlog_states"] == 0)
    cluster("resume", job)
    cluster.worker()
    stats = cluster.wait(job).stats
    until(lambda: monitor.metrics()['warren_jobs{phase="finished"}'] == 1)

    metrics = monitor.metrics()
    assert metrics["warren_paths_total"] == metrics['warren_states{stash="deadended"}'] == 256
    assert metrics["warren_instructions_total"] == stats["instructions"]
    assert metrics["warren_solver_seconds_total"] == pytest.approx(stats["solver_nanoseconds"] / 1e9)
    assert cluster.status(job)["stats"]["seconds"] > 0  # even if one report was the whole job
    assert metrics['warren_workers{state="idle"}'] == 1
    assert metrics["warren_store_size_bytes"] == cluster.status()["store_bytes"]
    commits = metrics["warren_commit_duration_seconds_count"]
    assert commits == metrics['warren_commit_duration_seconds_bucket{le="+Inf"}'] >= 4
    assert metrics["warren_commit_duration_seconds_sum"] > 0

    text = monitor.request("/metrics").text
    assert "confidential" not in text and "fanout" not in text
    tools = {"PATH": f"{ROOT}/build/tools:{os.environ['PATH']}"}
    checked = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True, env=tools
    )
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, "", "")

    cluster("remove", job)
    until(lambda: monitor.metrics()['warren_jobs{phase="finished"}'] == 0)
    assert monitor.metrics()["warren_paths_total"] == 256
    stop(cluster, coordinator)


def test_the_api_agrees_with_the_commands(cluster, guest):
    coordinator, monitor = monitored_coordinator(cluster)
    cluster.worker()
    program = guest("login.c")
    job = cluster.submit(program, "--stdin", "sym:32", "--find", "exit:1", "--libc", "real")
    (record,) = cluster.wait(job).records
    assert replay(program, record).returncode == 1

    def includes(whole, part):
        return whole | part == whole

    summary = monitor.api(f"jobs/{job}")
    assert includes(summary, cluster.status(job)) and summary["find"] == ["exit:1"]
    assert sum(function["forks"] for function in summary["functions"]) == summary["stats"]["forks"] > 0

    (listed,) = monitor.api(f"jobs/{job}/stashes/found")
    assert includes(listed | {"stash": "found"}, json.loads(cluster("export", job)))
    state = monitor.api(f"jobs/{job}/states/{record.id}")
    assert state == cluster.json("state", job, record.id) and "disassembly" in state["description"]

    until(lambda: [job["phase"] for job in monitor.api("status")["jobs"]] == ["finished"])
    status = monitor.api("status")
    assert includes(status["jobs"][0], cluster.status()["jobs"][0])
    assert [worker["job"] for worker in status["roster"]] == [None]
    series = monitor.api(f"jobs/{job}/history")["series"]
    assert series["paths"][0] == 0 and series["paths"][-1] == summary["stats"]["paths"]
    assert series["stash:found"][-1] == 1

    wrong = (
        "jobs/9",
        "jobs/9/history",
        "jobs/x",
        "jobs/",
        "jobs/1/x",
        "jobs/1/stashes/x",
        "jobs/1/states/0",
        "",
    )
    for path in wrong:
        response = monitor.request(f"/api/{path}", monitor.token)
        assert response.status == 404 and json.loads(response.text)["error"], path
    assert monitor.request("/api/status?limit=-1", monitor.token).status == 400
    stop(cluster, coordinator)


def test_jobs_need_the_token_and_cannot_be_changed(cluster, guest, tmp_path):
    coordinator, monitor = monitored_coordinator(cluster)
    cluster.submit(guest(*ENDLESS), "--stdin", "sym:40")
    for path in ("status", "history", "jobs/1", "jobs/1/stashes/active", "jobs/1/states/1", "nothing"):
        for token in (None, "x" * len(monitor.token), monitor.token[:-1], monitor.token + "0"):
            assert monitor.request(f"/api/{path}", token).status == 401
    assert monitor.request(f"/api/status?token={monitor.token}").status == 401
    for method in ("POST", "PUT", "DELETE"):
        assert monitor.request("/api/jobs/1", monitor.token, method).status == 405
    assert monitor.request("/healthz").text == "ok\n"
    assert monitor.request("/../http-token").status == 404
    assert "default-src 'none'" in monitor.request("/").headers["Content-Security-Policy"]

    assert monitor.token not in cluster.log(coordinator)
    assert (tmp_path / "store" / "http-token").stat().st_mode & 0o777 == 0o600
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", monitor.port))
    stop(cluster, coordinator)
    assert monitored_coordinator(cluster)[1].token == monitor.token


def test_a_token_file_is_read_as_people_save_it(cluster, tmp_path):
    path = tmp_path / "token"
    path.write_bytes(f"\ufeff{TOKEN}\r\n\r\n".encode())
    path.chmod(0o600)
    _, monitor = monitored_coordinator(cluster, "--http-token-file", path)
    assert monitor.request("/api/status", TOKEN).status == 200
    assert not (tmp_path / "store" / "http-token").exists()


def test_mistakes_are_named_and_make_no_store(tmp_path):
    path = tmp_path / "token"
    command = ("coordinator", "--store", tmp_path / "store", "--listen", f"ipc://{tmp_path}/socket")
    with_file = (*command, "--http", "127.0.0.1:0", "--http-token-file", path)
    for address in ("7171", ":7171", "localhost", "http://localhost:7171", "localhost:70000"):
        assert "HOST:PORT" in refusal(*command, "--http", address)
    assert "needs --http" in refusal(*command, "--http-token-file", path)
    assert "No such file" in refusal(*with_file)
    path.write_text("short\n")
    path.chmod(0o644)
    assert "chmod 600" in refusal(*with_file)
    path.chmod(0o600)
    assert "one token" in refusal(*with_file)
    assert "text or json" in refusal(*command, "--log-format", "xml")
    assert not (tmp_path / "store").exists()

    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = warren(*command, "--http", f"127.0.0.1:{taken.getsockname()[1]}")
    assert done.returncode == 2 and "Address already in use" in done.stderr


def test_slow_and_oversized_requests_hold_up_nothing(cluster, guest):
    """A whole job is leased and filed while they are all still open, so none of them can be in its way."""
    coordinator, monitor = monitored_coordinator(cluster)
    job = cluster.submit(guest("fanout.c", "-DN=8"), "--stdin", "sym:8")

    def connect(source="127.0.0.1"):
        return cluster.enter_context(
            socket.create_connection(("127.0.0.1", monitor.port), PATIENCE, (source, 0))
        )

    def answer_to(request):
        peer = connect()
        with contextlib.suppress(ConnectionError):
            peer.sendall(request)
        return peer.recv(12)[9:]

    assert answer_to(b"GET /" + b"x" * 40_000) == b"414"
    assert answer_to(b"GET / HTTP/1.1\r\nHost: x\r\nX: " + b"x" * 40_000) == b"431"
    assert answer_to(b"GET / HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n") == b"413"
    assert answer_to(b"GET / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n") == b"413"

    deaf = connect()
    deaf.sendall(b"GET /chart.min.js HTTP/1.1\r\nHost: x\r\n\r\n" * 200)
    slow = [connect("127.0.0.2") for _ in range(64)]
    for peer in slow:
        peer.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\nX: ")
    assert connect("127.0.0.2").recv(1) == b""

    def drip_until_finished():
        for peer in slow:
            peer.sendall(b"x")
        return monitor.api(f"jobs/{job}")["phase"] == "finished"

    cluster.worker()
    until(drip_until_finished)
    assert len(cluster.wait(job).records) == 256
    assert monitor.request("/readyz").status == 200
    slow[0].sendall(b"\r\n\r\n")
    assert slow[0].recv(12) == b"HTTP/1.1 200"

    crowd = [connect(f"127.0.1.{1 + number // 60}") for number in range(660)]
    for peer in crowd[-300:]:
        peer.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\nX: ")
    assert monitor.request("/healthz").status == 200
    # Had the probe waited for an idle connection to be closed, the silent ones would all be gone.
    crowd[300].sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
    assert crowd[300].recv(12) == b"HTTP/1.1 200"
    assert crowd[0].recv(1) == b""
    stop(cluster, coordinator)


@contextlib.contextmanager
def first_thread_held(process):
    """As a disk that hangs would hold it. SIGSTOP would stop the threads that serve HTTP too."""
    seize, interrupt, detach = 0x4206, 0x4207, 17
    ptrace = ctypes.CDLL(None).ptrace
    if ptrace(seize, process.pid, None, None):
        pytest.skip("no privilege to trace a process")
    assert ptrace(interrupt, process.pid, None, None) == 0
    os.waitpid(process.pid, 0)
    try:
        yield
    finally:
        assert ptrace(detach, process.pid, None, None) == 0


def test_a_coordinator_that_hangs_fails_its_probes_and_recovers(cluster):
    coordinator, monitor = monitored_coordinator(cluster)

    def statuses():
        return [monitor.request(path).status for path in ("/readyz", "/metrics", "/healthz")]

    with first_thread_held(coordinator):
        time.sleep(10)
        until(lambda: statuses() == [503, 503, 200])
        if os.environ.get("WARREN_FULL"):
            time.sleep(110)
            until(lambda: statuses() == [503, 503, 503])
    until(lambda: statuses() == [200, 200, 200])
    stop(cluster, coordinator)


def test_a_workers_health_file_follows_the_coordinator(cluster, tmp_path):
    coordinator, path = cluster.coordinator(), tmp_path / "health"
    path.write_text("from an earlier run\n")
    worker = cluster.worker("--health-file", path)
    until(lambda: path.read_text() == "working\n")
    stop(cluster, coordinator)
    until(lambda: path.read_text() == "waiting\n")
    written = path.stat().st_mtime_ns
    until(lambda: path.stat().st_mtime_ns > written)
    cluster.coordinator()
    until(lambda: path.read_text() == "working\n")
    stop(cluster, worker)
    assert path.read_text() == "stopped\n"
    assert "No such file" in cluster.refusal("worker", "--health-file", tmp_path / "no" / "folder")


def test_history_outlasts_the_coordinator(cluster, guest, tmp_path):
    coordinator, monitor = monitored_coordinator(cluster)
    job = cluster.submit(guest("fanout.c", "-DN=8"), "--stdin", "sym:8")
    cluster.worker()
    until(lambda: 256 in monitor.api(f"jobs/{job}/history")["series"].get("paths", ()))
    stop(cluster, coordinator)
    coordinator, monitor = monitored_coordinator(cluster)
    paths = monitor.api(f"jobs/{job}/history")["series"]["paths"]
    assert (paths[0], paths[-1]) == (0, 256)
    assert monitor.metrics()["warren_paths_total"] == 0
    stop(cluster, coordinator)

    saved = tmp_path / "store" / "http-history"
    saved.write_bytes(saved.read_bytes()[:30])
    assert monitored_coordinator(cluster)[1].api(f"jobs/{job}/history") == {"milliseconds": [], "series": {}}


def test_explore_serves_while_it_runs(cluster, guest, tmp_path):
    command = ("explore", guest(*ENDLESS), "--stdin", "sym:40", "--workers", 1, "--store", tmp_path / "store")
    process = cluster.spawn(WARREN, *command, "--http", "127.0.0.1:0")
    monitor = Monitor(lambda: cluster.log(process))
    until(lambda: monitor.metrics()["warren_paths_total"] > 5)
    assert len(monitor.api("jobs/1/stashes/deadended?limit=5")) == 5
    assert monitor.request("/api/jobs/1").status == 401
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 3, cluster.log(process)
    cluster.log(process)


def test_logs_as_json(cluster, tmp_path):
    coordinator = cluster.coordinator(options=("--log-format", "json"))
    worker = cluster.worker("--log-format", "json")
    until(lambda: "working for" in cluster.log(worker))
    for process, source in ((worker, "worker"), (coordinator, "coordinator")):
        stop(cluster, process)
        entries = [json.loads(line) for line in cluster.log(process).splitlines()]
        assert entries and all(entry.keys() == {"time", "level", "source", "message"} for entry in entries)
        assert {(entry["level"], entry["source"]) for entry in entries} == {("info", source)}

    endpoint = 'a"b\n\x1b[0m'
    entry = json.loads(
        refusal("coordinator", "--store", tmp_path, "--listen", endpoint, "--log-format", "json")
    )
    assert entry["level"] == "error" and endpoint in entry["message"]
