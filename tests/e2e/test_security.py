"""Who gets anything from a coordinator, and what a damaged store says."""

import ctypes
import select
import shutil
import socket
import stat
from contextlib import suppress
from ctypes.util import find_library

import pytest

from cluster import Cluster, until
from harness import PATIENCE, refusal


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster


@pytest.fixture
def doors(guest):
    return guest("three_doors.c", "-O0"), "--stdin", "sym:1"


def write_key(folder, role, text):
    folder.mkdir(exist_ok=True)
    (folder / f"{role}.key").write_bytes(text.encode())
    (folder / f"{role}.key").chmod(0o600)


def lines(path):
    return path.read_text().splitlines(keepends=True)


def test_keys_are_private_and_never_replaced(cluster):
    keys = cluster.folder / "keys"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (keys, *keys.iterdir())} == {0}
    assert "exists already" in cluster.refusal("keygen", keys)
    cluster.coordinator()
    (keys / "client.key").chmod(0o644)
    assert "chmod 600" in cluster.refusal("jobs")


def test_tcp_always_needs_keys(tmp_path):
    assert "--keys" in refusal("coordinator", "--store", tmp_path / "store", "--listen", "tcp://127.0.0.1:0")
    assert not (tmp_path / "store").exists()


def test_an_unknown_key_gets_nothing(cluster, doors):
    cluster.coordinator()
    other, stranger = cluster.folder / "other", cluster.folder / "stranger"
    cluster("keygen", other)
    for role in ("client", "worker"):
        # The stranger knows the coordinator's public key.
        own, ours = lines(other / f"{role}.key"), lines(cluster.folder / "keys" / f"{role}.key")
        write_key(stranger, role, own[1] + ours[2])
    assert "not authorized" in cluster.refusal("submit", *doors, "--keys", stranger)
    assert "not authorized" in cluster.refusal("worker", "--keys", stranger)
    assert "handshake" in cluster.refusal("worker", "--keys", other)
    assert "handshake" in cluster.refusal("jobs", "--keys", other)
    assert cluster.status()["jobs"] == []


def test_a_key_serves_only_its_role(cluster, doors):
    cluster.coordinator()
    keys, swapped = cluster.folder / "keys", cluster.folder / "swapped"
    write_key(swapped, "client", (keys / "worker.key").read_text())
    write_key(swapped, "worker", (keys / "client.key").read_text())
    assert "not a client's" in cluster.refusal("submit", *doors, "--keys", swapped)
    assert "not a worker's" in cluster.refusal("worker", "--keys", swapped)
    assert cluster.status()["jobs"] == []


def test_a_key_is_added_and_revoked_while_it_works(cluster, guest):
    cluster.coordinator()
    job = int(cluster("submit", guest("fanout.c", "-O0 -DN=48"), "--stdin", "sym:48"))
    cluster("key", "add", "worker", "rack-7", cluster.folder / "rack")
    worker = cluster.worker("--keys", cluster.folder / "rack")
    until(lambda: cluster.status(job)["workers"])
    cluster("key", "revoke", "rack-7")
    assert worker.wait(PATIENCE) == 2
    assert "refuses this key" in cluster.log(worker)
    until(lambda: not cluster.status(job)["workers"])
    assert cluster.status(job)["stashes"]["active"] > 0


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "padded": lambda text: ("\n" + text.replace(" ", " \t").replace("\n", "\u00a0\n\n  ")).encode(),
    "capitals": lambda text: text.upper().encode(),
    "unterminated": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_key_files_as_editors_save_them(cluster, save):
    for path in (cluster.folder / "keys").iterdir():
        path.write_bytes(save(path.read_text()))
    cluster.coordinator()
    assert cluster.status()["jobs"] == []
    cluster("key", "revoke", "client")
    assert "not authorized" in until(lambda: cluster.attempt("jobs").stderr)


def test_an_ipc_endpoint_is_its_owners_and_replaces_nothing(cluster):
    path = cluster.folder / "socket"
    cluster.endpoint = f"ipc://{path}"
    listen = ("coordinator", "--store", cluster.folder / "second", "--listen", cluster.endpoint)
    path.write_text("precious")
    assert "in use" in cluster.refusal(*listen)
    assert path.read_text() == "precious"
    path.unlink()

    first = cluster.coordinator()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "in use" in cluster.refusal(*listen)
    cluster.kill(first)
    cluster.coordinator()
    assert cluster.status()["jobs"] == []


def test_a_damaged_or_cut_store_is_reported_and_left_alone(cluster, doors):
    store, copy = cluster.folder / "store", cluster.folder / "copy"
    cluster("explore", *doors, "--store", store)
    data = (store / "data.mdb").read_bytes()
    for damaged in (
        b"",
        data[:-4096],
        data.replace(b"left door", b"left dour"),
        data[:8192].ljust(len(data)),
    ):
        shutil.copytree(store, copy, dirs_exist_ok=True)
        (copy / "data.mdb").write_bytes(damaged)
        before = {path: path.read_bytes() for path in copy.iterdir()}
        for command in (("check",), ("explore", *doors), ("coordinator", "--listen", cluster.endpoint)):
            assert "is damaged" in cluster.refusal(*command, "--store", copy)
        assert {path: path.read_bytes() for path in copy.iterdir()} == before


def test_a_message_that_does_not_end_is_cut_off(cluster):
    dealer, linger, curve_public, curve_secret, curve_server, more = 5, 17, 48, 49, 50, 2
    coordinator = cluster.coordinator()
    keys = dict(line.split() for line in lines(cluster.folder / "keys" / "client.key")[1:])
    secret, server = bytes.fromhex(keys["secret"]), bytes.fromhex(keys["coordinator"])
    public = ctypes.create_string_buffer(32)
    ctypes.CDLL(find_library("sodium")).crypto_scalarmult_base(public, secret)
    zmq = ctypes.CDLL(find_library("zmq"))
    zmq.zmq_ctx_new.restype = zmq.zmq_socket.restype = ctypes.c_void_p
    context = ctypes.c_void_p(zmq.zmq_ctx_new())
    peer = ctypes.c_void_p(zmq.zmq_socket(context, dealer))
    for option, value in {
        linger: bytes(4),
        curve_public: public,
        curve_secret: secret,
        curve_server: server,
    }.items():
        assert zmq.zmq_setsockopt(peer, option, value, ctypes.c_size_t(len(value))) == 0

    # ZeroMQ sends only whole messages, so a relay holds back the end of this one.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        zmq.zmq_connect(peer, f"tcp://127.0.0.1:{listener.getsockname()[1]}".encode())
        near = listener.accept()[0]
    for flags in [more] * 48 + [0]:
        zmq.zmq_send(peer, bytes(1 << 20), ctypes.c_size_t(1 << 20), flags)
    with near, socket.create_connection(("127.0.0.1", int(cluster.endpoint.rpartition(":")[2]))) as far:
        left = 40 << 20
        with suppress(ConnectionError):
            while left > 0:
                source = select.select([near, far], [], [], PATIENCE)[0][0]
                data = source.recv(1 << 16)
                (far if source is near else near).sendall(data)
                left = left - len(data) if data else 0
        until(lambda: "cut off a peer" in cluster.log(coordinator))
    zmq.zmq_close(peer)
    zmq.zmq_ctx_term(context)
    assert cluster.status()["workers"] == 0
