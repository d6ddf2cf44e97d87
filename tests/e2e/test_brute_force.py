"""On random programs of two input bytes, Warren's paths are exactly those that all 65,536 inputs take."""

import collections
import random
import subprocess

import pytest

from harness import OPTIONS, ROUNDS, SEED, emulator_of, explore
from random_program import random_program

BUILDS = [(cc, level) for cc in ("gcc", "clang") for level in ("-O0", "-O1", "-O2", "-Os")]


def marks_of(output):
    """The part of an output that depends on the path alone. It lacks its `>` after a crash."""
    return b"".join(output.partition(b">")[:2])


@pytest.fixture(params=range(SEED, SEED + len(BUILDS) * ROUNDS), scope="module")
def sample(request, guest, guest_from_text):
    """A guest, and the output that its machine code gives for each input."""
    cc, level = BUILDS[request.param % len(BUILDS)]
    return build_sample(guest, guest_from_text(random_program(request.param), f"{level} -fwrapv -w -c", cc))


def build_sample(guest, code, cc=None):
    enumerator = guest("two_bytes_all.c", f"-O1 {code}", cc)
    lines = subprocess.check_output([*emulator_of(enumerator), enumerator]).splitlines()
    assert len(lines) == 65536
    return guest("two_bytes_guest.c", f"-O1 {code}", cc), lines


def check_record(record, outputs):
    assert record.stdout == outputs[int.from_bytes(record.stdin, "big")], record


def check_every_path(sample, *options):
    program, outputs = sample
    result = explore(program, "--stdin", "sym:2", *options)
    assert (result.verdict, result.complete, result.assumes) == ("exhausted", True, []), result.reasons
    for record in result.records:
        check_record(record, outputs)
        assert record.stash == ("deadended" if b">" in record.stdout else "crashed")
    assert len({record.stdin for record in result.records}) == len(result.records)
    assert {marks_of(record.stdout) for record in result.records} == set(map(marks_of, outputs))
    return result


def test_every_path_and_no_other(sample):
    """And again without two of the fast paths, which its own outputs choose unless WARREN_OPTIONS has."""
    links = [key.removeprefix("solver_by_") for key in check_every_path(sample).stats if "solver_by_" in key]
    switches = ["compile:after=0", "compile:after=1", *(f"solver:{link}=off" for link in links)]
    for switch in random.Random(b"".join(sample[1][::257])).sample(switches, 0 if OPTIONS else 2):
        check_every_path(sample, "--technique", switch)


def test_seeds_leave_every_path(sample, tmp_path):
    generator = random.Random(b"".join(sample[1][::257]))
    for number in range(5):
        (tmp_path / str(number)).write_bytes(generator.randbytes(2))
    check_every_path(sample, "--seed", tmp_path)


def test_the_rarest_output_is_found(sample):
    program, outputs = sample
    rarest = collections.Counter(map(marks_of, outputs)).most_common()[-1][0]
    result = explore(program, "--stdin", "sym:2", "--find", b"stdout:" + rarest)
    assert result.verdict == "found", result
    assert outputs[int.from_bytes(result.records[0].stdin, "big")].startswith(rarest)


def test_a_near_miss_is_proved_impossible(sample):
    """The start of one real path's marks and the end of another's, which no input gives together."""
    program, outputs = sample
    real = sorted(set(map(marks_of, outputs)))
    generator = random.Random(len(real))
    pairs = [(generator.choice(real), generator.choice(real)) for _ in range(50)]
    spliced = [first[: len(first) // 2 + 1] + last[len(last) // 2 + 1 :] for first, last in pairs] + [b"<?"]
    impossible = next(text for text in spliced if not any(marks.startswith(text) for marks in real))
    result = explore(program, "--stdin", "sym:2", "--find", b"stdout:" + impossible)
    assert (result.verdict, result.status) == ("exhausted", 1), result
