"""What `warren explore` takes and what it prints."""

import json
import os
import pty
import re
import select
import string
import subprocess

import pytest

from cluster import until
from harness import PATIENCE, explore, replay, solve, started, warren

EVERY_BYTE = bytes(range(256))
TERMINAL_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def doors(guest):
    return guest("three_doors.c", "-O0")


@pytest.fixture
def echo(guest):
    return guest("echo_inputs.c", "-O1")


@pytest.fixture
def endless(guest):
    """Far too many paths to finish, with its input."""
    return [guest("fanout.c", "-O0 -DN=48"), "--stdin", "sym:48"]


def test_help_and_version():
    assert re.fullmatch(r"warren \d+\.\d+\.\d+\n", warren("--version").stdout)
    names = re.findall(r"^  ([a-z]+(?: [a-z]+)?) ", warren("--help").stdout, re.MULTILINE)
    assert {"explore", "submit", "stash move"} <= set(names)
    for name in names:
        done = warren(*name.split(), "--help")
        assert (done.returncode, done.stdout.startswith(f"Usage: warren {name} ")) == (0, True)


def test_every_key_is_always_there(doors, tmp_path):
    done = warren(
        "explore", "--json", doors, "--stdin=sym:1", "--inputs", "inputs", "--find", "left", cwd=tmp_path
    )
    summary, record = json.loads(done.stdout), json.loads((tmp_path / "inputs").read_text())
    assert (done.returncode, done.stderr) == (0, "")
    assert summary.items() >= {"verdict": "found", "complete": True, "reasons": [], "assumes": []}.items()
    assert summary["stashes"]["found"] == 1
    assert summary["stats"].keys() >= {"seconds", "instructions", "forks", "solver_queries"}
    assert summary["stats"]["instructions"] > 0
    assert record.pop("id") > 0
    assert record == {
        "stash": "found",
        "stdin": "4c",
        "args": [],
        "files": {},
        "env": {},
        "symbols": {},
        "assumes": [],
        "stdout": "",
        "stderr": "",
        "exit": None,
        "signal": None,
    }


def test_without_a_target_every_path_is_written(doors):
    result = explore(doors, "--stdin", "sym:1")
    assert (result.verdict, result.status, result.stashes) == ("exhausted", 0, {"deadended": 3, "crashed": 1})
    assert {(record.stash, record.exit) for record in result.records} == {
        ("deadended", 0), ("deadended", 10), ("deadended", 20), ("crashed", None),
    }  # fmt: skip


@pytest.mark.parametrize(
    ("where", "key"),
    [
        ("right", b"R"),
        ("left+1", b"L"),
        ("stdout:left", b"L"),
        ("stderr:door", b"R"),
        ("exit:20", b"R"),
        ("crash", b"X"),
    ],
)
def test_each_kind_of_target_can_be_found_or_avoided(doors, where, key):
    found = explore(doors, "--stdin", "sym:1", "--find", where, "--num-find", "all")
    assert [record.stdin for record in found.records] == [key]
    rest = explore(doors, "--stdin", "sym:1", "--avoid", where)
    assert len(rest.records) == 3 and key not in [record.stdin for record in rest.records]


@pytest.mark.parametrize("base", [0, 0x100000, 0x400000, 0x555555554000])
def test_an_address_as_any_disassembler_shows_it(doors, base):
    address = int(re.search(r"(\w+) T left", subprocess.check_output(["nm", doors], text=True))[1], 16)
    assert explore(doors, "--stdin", "sym:1", "--find", hex(base + address)).records[0].stdin == b"L"


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("wanted", "count"), [([], 1), (["--num-find", "7"], 7), (["--num-find", "all"], 64)]
)
def test_the_number_of_finds(guest, wanted, count, workers):
    arguments = ["--stdin", "sym:6", "--find", "exit:0", "--technique", "no-merge", *wanted]
    result = explore(guest("fanout.c", "-O0 -DN=6"), *arguments, workers=workers)
    assert (len({record.stdout for record in result.records}), len(result.records)) == (count, count)


def test_the_inputs_file_is_emptied_when_nothing_is_found(doors, tmp_path):
    (tmp_path / "inputs").write_text("old")
    done = warren("explore", doors, "--stdin", "sym:1", "--find", "exit:99", "--inputs", tmp_path / "inputs")
    assert (done.returncode, (tmp_path / "inputs").read_text()) == (1, "")
    assert done.stdout.startswith("exhausted")


def test_the_default_input_is_named_in_the_report(doors):
    assert len(solve(doors, "left").records[0].stdin) == 64
    assert "64 symbolic bytes" in warren("explore", doors).stdout
    assert explore(doors, "--", "sym:1").records[0].stdin == b""


def test_pieces_are_joined(echo, tmp_path):
    (tmp_path / "known").write_bytes(b"\0f")
    stdin = [
        "--stdin",
        "text:a=b",
        "--stdin",
        "sym:2",
        "--stdin",
        "hex:0A",
        "--stdin",
        f"file:{tmp_path}/known",
    ]
    others = ["--file", "data=text:x=", "--file", "data=sym:1", "--env", "KEY=text:k", "--env", "KEY=sym:1"]
    arguments = ["--arg", "2=sym:2", "--arg", "3=text:sym:1", "--", "text:t", "--key="]
    record = solve(echo, "[text:t][--key=ok][sym:1][kv][x=1][a=bcd", *stdin, *others, *arguments).records[0]
    assert (record.stdin, record.files, record.env) == (b"a=bcd\n\0f", {"data": b"x=1"}, {"KEY": b"kv"})


@pytest.mark.parametrize(
    ("text", "possible"), [("[a]", False), ("[ab]", True), ("[abcd]", True), ("[abcde]", False)]
)
def test_a_range_of_lengths(echo, text, possible):
    result = explore(echo, "--stdin", "sym:2..4:lower", "--find", f"stdout:{text}")
    assert result.verdict == ("found" if possible else "exhausted")


def test_an_argument_may_be_shorter_than_its_size(echo):
    assert solve(echo, "[ab][]", "--", "sym:9:lower").records[0].args == [b"ab"]


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("printable", bytes(range(32, 127))),
        ("alnum", (string.ascii_letters + string.digits).encode()),
        ("hex", string.hexdigits.encode()),
        ("nonzero", EVERY_BYTE[1:]),
        (r"[a-c_\n\xfe-\xff:-]", b"abc_\n\xfe\xff:-"),
        (r"[^\x02-\xfd]", b"\0\1\xfe\xff"),
    ],
)
def test_a_byte_class_has_exactly_its_members(guest_from_text, name, members):
    program = guest_from_text(
        """#include <unistd.h>
        int main(void) { unsigned char in; read(0, &in, 1); for (volatile int i = 0; i < in; i++) {} }""",
        "-w",
    )
    assert sorted(
        record.stdin[0] for record in explore(program, "--stdin", f"sym:1:{name}").records
    ) == sorted(members)


@pytest.mark.parametrize(
    "text", [EVERY_BYTE[1:], b"-n", b"it's $HOME `id` !! %s \\", b"\xe2\x80\xae\xc2\x9b2J", b"\x017"]
)
def test_the_report_can_be_pasted_into_a_shell_and_cannot_drive_a_terminal(echo, tmp_path, text):
    value, binary = f"hex:{text.hex()}", f"hex:{text.hex()}00"
    arguments = ["--stdin", binary, "--file", f"data={binary}", "--env", f"KEY={value}", "--", text, ""]
    report = warren("explore", echo, *arguments).stdout
    assert not TERMINAL_CONTROL.search(report)
    script = "\n".join(line for line in report.splitlines() if line.startswith("  "))
    pasted = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert pasted.stdout == b"[%s][][%s][%s\0][%s\0]" % (text, text, text, text)


def test_pasting_writes_no_file_outside_the_current_folder(echo):
    assert (
        "printf 'x' > key  # the guest opens it as /etc/key"
        in warren("explore", echo, "--file", "/etc/key=text:x", "--stdin", "text:").stdout
    )


def test_odd_names_stay_valid_json(echo):
    name = 'é "\\\x1b\x9b'
    assert explore(echo, "--file", f"{name}=sym:1", "--env", f"{name}=text:v").records[0].env == {name: b"v"}


def test_a_timeout_gives_what_there_is_and_says_where_the_time_went(endless):
    result = explore(*endless, "--timeout", "0.3", "--find", "exit:9", "--technique", "no-merge")
    assert (result.verdict, result.status, result.complete) == ("incomplete", 3, False)
    assert "--timeout" in result.reasons[0]
    command = ["explore", *endless, "--timeout", "0.3", "--workers", "1"]
    report = until(lambda: warren(*command).stdout.partition("Most forks:\n")[2])
    assert re.match(r" +\d+  0x\w+ \(main\+", report) and "--store DIR" in report, report


def test_a_missing_call_is_named_with_a_remedy(guest_from_text):
    program = guest_from_text("#include <unistd.h>\nint main(void) { return fork(); }")
    done = warren("explore", program)
    assert done.returncode == 3
    assert "fork is not modelled" in done.stdout and "--return FUNCTION=VALUE" in done.stdout
    assert explore(program, "--return", "fork=7").records[0].exit == 7


def test_z3_is_loaded_when_a_query_needs_it(guest):
    links = ",".join(f"{link}=off" for link in ("guess", "sample", "search", "exhaustive", "sat"))
    result = solve(guest("floats.c", "-O2"), "granted", "--stdin", "sym:8", "--technique", f"solver:{links}")
    assert result.stats["solver_smt_calls"] > 0


def test_a_terminal_gets_a_progress_line(endless):
    screen, terminal = pty.openpty()
    with started("explore", *endless, "--workers", "1", stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while shown.count(b"\r") < 2:
            assert select.select([screen], [], [], PATIENCE)[0]
            shown += os.read(screen, 4096)
        process.terminate()
        process.communicate(timeout=PATIENCE)
    os.close(screen)
    assert re.search(rb"\r\x1b\[K0:\d\d:\d\d  \d+ paths  \d+/s  \d+ blocks  solver \d+%", shown), shown


def test_a_reader_may_leave_early(guest, tmp_path):
    job = [guest("fanout.c", "-O0 -DN=12"), "--stdin", "sym:12", "--inputs", "-"]
    with started("explore", *job, env={"TMPDIR": str(tmp_path)}) as process:
        assert json.loads(process.stdout.readline())["stash"] == "deadended"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(PATIENCE)) == (b"", 0)
    assert not list(tmp_path.iterdir())


def test_nothing_is_left_behind(doors, tmp_path):
    result = explore(doors, "--find", "crash", env=os.environ | {"TMPDIR": str(tmp_path)}, cwd=tmp_path)
    assert replay(doors, result.records[0]).returncode < 0
    assert not list(tmp_path.iterdir())
