"""Steering options, conditions and techniques."""

from itertools import pairwise

import pytest

from harness import explore, refusal, replay


@pytest.fixture(
    params=[
        ("gcc", "", "summary"),
        ("gcc", "", "real"),
        ("i686-linux-gnu-gcc", "", "summary"),
        ("gcc", "-static", "real"),
    ],
    ids=" ".join,
)
def steer(request, guest):
    compiler, flags, libc = request.param
    program = guest("steered.c", f"-O0 {flags}", compiler)

    def run(*options):
        result = explore(program, "--libc", libc, "--stdin", "sym:4", *options)
        steering = [f"{a} {b}" for a, b in pairwise(options) if a in STEERING]
        assert sorted(result.assumes) == sorted(steering)
        assert all(sorted(record.assumes) == sorted(steering) for record in result.records)
        return result

    return run


STEERING = {"--start", "--call", "--set", "--skip", "--return", "--hook", "--require"}
NO_LOOP = ("--avoid", "never_returns")


def test_return_gives_a_value(steer):
    result = steer("--return", "never_returns=$value:4", "--find", "stdout:returned")
    assert result.records[0].stdin[:1] == b"r"
    assert result.records[0].symbols == {"value": (42).to_bytes(4, "little")}


@pytest.mark.parametrize("place", ["trap", "trap:2"])
def test_skip(steer, place):
    assert steer("--skip", place, "--find", "stdout:skipped").records[0].stdin[:1] == b"s"


def test_hook_binds_a_summary(steer):
    assert steer("--hook", "own_compare=strcmp", "--find", "stdout:hooked").records[0].stdin == b"hook"


def test_set_presets_memory(steer):
    result = steer("--set", "u32[secret]=$s:4", "--set", "[phrase]=$p:12", "--find", "stdout:preset")
    assert result.records[0].symbols == {"s": (0x123).to_bytes(4, "little"), "p": b"open sesame\0"}


def test_call_with_given_and_symbolic_arguments(steer):
    result = steer("--call", "check(&$key:2, 2, 7)", "--find", "return:eax == 1")
    first, second = result.records[0].symbols["key"]
    assert first * 31 + second == ord("o") * 31 + ord("k")
    assert [r.exit for r in steer("--call", 'check("ok", 2, 7)').records] == [1]
    assert [r.exit for r in steer("--call", 'check("\\x6fj", 2, 3 + 4)').records] == [0]


def test_a_condition_on_a_target(steer):
    record = steer("--find", "report:s32(arg0) == -200", *NO_LOOP).records[0]
    assert sum(byte - 256 for byte in record.stdin[1:3]) == -200
    assert steer("--find", "report:s32(arg0) > 254", *NO_LOOP).verdict == "exhausted"
    assert steer("--find", 'own_compare:[arg0] == "help"').records[0].stdin == b"help"


def test_require_rules_inputs_out(steer):
    required = ("--require", "report:s32(arg0) < 100", *NO_LOOP)
    assert steer(*required, "--find", "stdout:number 99\n").verdict == "found"
    assert steer(*required, "--find", "stdout:number 100\n").verdict == "exhausted"


def test_start_leaves_registers_unknown(guest):
    program = guest("steered.c", "-O0")
    record = explore(program, "--start", "doubled", "--find", "stdout:doubled").records[0]
    assert int.from_bytes(record.symbols["start:rdi"], "little") * 2 % 2**32 == 0x1234
    options = (
        "--start",
        "doubled",
        "--set",
        "edi=1",
        "--find",
        "stdout:doubled",
        "--avoid",
        "doubled:edi == 1",
    )
    assert explore(program, *options).verdict == "exhausted"


def test_the_length_limiter_takes_the_proof_away(guest):
    result = explore(guest("steered.c", "-O0"), "--stdin=sym:4", "--technique=length-limiter:max_length=5000")
    assert (result.verdict, result.stashes["cut"], result.stashes["crashed"]) == ("incomplete", 2, 1)
    assert any("length limiter" in reason for reason in result.reasons)


@pytest.mark.parametrize("technique", ["dfs", "bfs", "fair"])
def test_every_order_gives_every_path(guest, technique):
    program = guest("sort.c", "-O1 -DN=4")
    records = explore(program, "--stdin=sym:4", "--technique", technique).records
    assert len({record.stdout for record in records}) == len(records) == 24
    assert all(replay(program, record).stdout == record.stdout for record in records)


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("--set", "rax", "REGISTER=VALUE"),
        ("--set", "rax=1 +", "expected a value"),
        ("--set", "rax=$wide:9", "9 bytes"),
        ("--set", "rax=$a:1 + $a:2", "already has 1"),
        ("--set", "nowhere:rax=1", "nowhere"),
        ("--set", "rax=" + "(" * 300, "at most"),
        ("--call", "check(1", "expected )"),
        ("--call", 'check("\\q")', "backslash"),
        ("--hook", "check=nothing", "no summary"),
        ("--skip", "trap:0", "length"),
        ("--return", "check", "expected ="),
        ("--find", "return", "--call"),
        ("--find", "check:eax ==", "expected a value"),
        ("--technique", "bfs:x=1", "no parameters"),
        ("--technique", "solver:nothing=off", "nothing"),
    ],
)
def test_a_bad_option_is_refused(guest, option, text, cause):
    message = refusal("explore", guest("steered.c", "-O0"), option, text)
    assert option in message
    assert cause in message
