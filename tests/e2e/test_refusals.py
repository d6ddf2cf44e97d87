"""Bad input gets exit status 2 and one message that names the cause."""

import os
import shlex

import pytest

from harness import explore, refusal, warren


@pytest.fixture
def folder(guest, tmp_path):
    """A good program among files that are not."""
    good = guest("three_doors.c", "-O0").read_bytes()
    for name, content in {"good": good, "empty": b"", "cut": good[:3000], "script": b"#!/bin/sh\n"}.items():
        (tmp_path / name).write_bytes(content)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "dir").mkdir()
    (tmp_path / "dir" / "letter").write_text("keep me")
    os.mkfifo(tmp_path / "fifo")
    with open(tmp_path / "huge", "wb") as huge:
        huge.truncate(1 << 40)
    return tmp_path


CAUSES = {
    "": "no command",
    "exploer": "unknown command 'exploer'",
    "stash": "list, count, move, drop",
    "explore": "PROGRAM",
    "explore missing": "No such file",
    "explore empty": "empty",
    "explore cut": "cut short",
    "explore script": "script",
    "explore dir": "folder",
    "explore fifo": "pipe",
    "explore /dev/zero": "device",
    "explore huge": "not an ELF",
    "explore good extra": "unexpected argument 'extra'",
    "explore good --frobnicate": "--frobnicate",
    "explore good -d": "after --",
    "explore good --find": "Missing argument",
    "explore good --find ''": "expected WHERE",
    "explore good --find nowhere": "nowhere",
    "explore good --avoid nowhere": "nowhere",
    "explore good --find 0x10": "0x10",
    "explore good --find exit:many": "exit:many",
    "explore good --technique guess": "guess",
    "explore good --skip nowhere": "nowhere",
    "explore good --libc fake": "auto, summary or real",
    "explore good --num-find 0": "above zero",
    "explore good --workers 0": "from 1 to",
    "explore good --workers 99999999": "from 1 to",
    "explore good --timeout -1": "above zero",
    "explore good --timeout nan": "above zero",
    "explore good --max-memory lots": "such as 512M",
    "explore good --max-memory 1": "memory",
    "explore good --stdin 32": "expected sym:N",
    "explore good --stdin sym:": "a size in bytes",
    "explore good --stdin sym:-1": "a size in bytes",
    "explore good --stdin sym:4k": "a size in bytes",
    "explore good --stdin sym:1..": "a size in bytes",
    "explore good --stdin sym:9..3": "shortest",
    "explore good --stdin sym:1048577": "too large",
    "explore good --stdin sym:18446744073709551617": "too large",
    "explore good --stdin sym:1048576 --file a=sym:1": "too large",
    "explore good -- sym:99999999999": "too large",
    "explore good -- sym:x": "a size in bytes",
    "explore good --stdin sym:4:pretty": "printable",
    "explore good --stdin sym:4:[]": "empty",
    "explore good --stdin sym:4:[z-a]": "a set of bytes",
    "explore good --stdin hex:123": "pairs",
    "explore good --stdin file:missing": "No such file",
    "explore good --stdin file:dir": "folder",
    "explore good --stdin file:fifo": "pipe",
    "explore good --stdin file:/dev/zero": "device",
    "explore good --stdin file:huge": "too large",
    "explore good --file sym:4": "a name",
    "explore good --env A=hex:00": "zero byte",
    "explore good --arg 2=sym:1": "from 1 to 1",
    "explore good --inputs dir": "cannot write",
    "explore good --store dir": "not a store",
    "explore good --store script": "script",
    "explore good --libc real --sysroot dir": "dir",
    "explore good --stdin '\x1b[2J\n'": r"\033[2J\n",
    "jobs": "--connect",
    "jobs --store dir": "not a store",
    "jobs --store absent": "absent",
    "jobs --store dir --connect ipc://socket": "not both",
    "wait one --connect ipc://socket": "'one' is not the number of a job",
    "coordinator --store new": "--listen",
    "key list": "--keys",
}


@pytest.mark.parametrize("command", CAUSES)
def test_the_message_names_the_cause(folder, command):
    before = set(folder.rglob("*"))
    assert CAUSES[command] in refusal(*shlex.split(command), cwd=folder, env={"TMPDIR": str(folder)})
    assert set(folder.rglob("*")) == before
    assert (folder / "dir" / "letter").read_text() == "keep me"


def test_a_store_keeps_to_its_own_job(folder):
    job = ["good", "--store", "store", "--stdin"]
    first = explore(*job, "sym:1", cwd=folder)
    (folder / "inputs").write_text("earlier results")
    assert "different job" in refusal("explore", *job, "sym:2", "--inputs", "inputs", cwd=folder)
    assert (folder / "inputs").read_text() == "earlier results"
    assert explore(*job, "sym:1", cwd=folder).records == first.records


def test_results_that_cannot_be_written_are_kept(folder):
    done = warren("explore", "good", "--inputs", "/dev/full", cwd=folder, env={"TMPDIR": str(folder)})
    assert done.returncode == 2
    assert "No space left" in done.stderr and "The job is kept" in done.stderr
