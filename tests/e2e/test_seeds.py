"""--seed changes the order of a search, and nothing else."""

import collections
import random
import struct

import pytest

from harness import SEED, explore, refusal, replay, solve, warren

# Prints which way it went at each byte, so that the output names the path.
TRACED = r"""
#include <stdio.h>
#include <unistd.h>
int main(void) {
    unsigned char text[SIZE];
    int size = read(0, text, SIZE);
    for (int i = 0; i < size; i++) {
        if (text[i] < 'A') puts("low");
        else if (i && (unsigned char)(text[i] + text[i - 1]) == 200) puts("pair");
        else puts("high");
    }
}
"""

# Each byte forks, and only an input that passes them all is granted.
LONG = r"""
#include <stdio.h>
#include <unistd.h>
unsigned char text[SIZE];
int main(void) {
    if (read(0, text, SIZE) != SIZE) return 1;
    for (int i = 0; i < SIZE; i++)
        if (text[i] % 16 != i % 13) return 1;
    puts("granted");
}
"""


def archive():
    body = b"".join(b"Ttext%03d" % number for number in range(127))
    checksum = 0
    for byte in body:
        checksum = (checksum * 31 + byte) % 2**32
    return b"ARC\x01" + struct.pack("<I", checksum) + body


def folder_of(path, seeds):
    path.mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (path / f"id:{number:06}").write_bytes(seed)
    return path


def random_seeds(count, sizes):
    rng = random.Random(SEED)
    return [bytes(rng.choices(b"!dz", k=rng.choice(sizes))) for _ in range(count)]


def paths(result):
    return collections.Counter(record.stdout for record in result.records)


def test_a_seed_leads_past_a_magic_number_and_a_checksum(guest, tmp_path):
    program, seed = guest("archive.c", "-O1"), archive()
    (tmp_path / "seed").write_bytes(seed)
    (found,) = solve(program, "granted", "--seed", tmp_path / "seed").records
    changed = [at for at in range(8, len(seed)) if found.stdin[at] != seed[at]]
    assert len(found.stdin) == len(seed) and len(changed) == 5, (
        "a tag and a key; the checksum makes up for them"
    )


@pytest.mark.parametrize(("workers", "shape"), [(1, "sym:5"), (3, "sym:5"), (2, "sym:2..5")])
def test_every_path_is_still_explored_once(guest_from_text, tmp_path, workers, shape):
    program = guest_from_text(TRACED, "-DSIZE=5")
    seeds = folder_of(tmp_path / "seeds", random_seeds(40, [2, 4, 5]))
    plain = explore(program, "--stdin", shape)
    seeded = explore(program, "--stdin", shape, "--seed", seeds, workers=workers)
    assert (seeded.verdict, seeded.complete) == ("exhausted", True)
    assert paths(seeded) == paths(plain) and max(paths(seeded).values()) == 1
    for record in seeded.records[::10]:
        assert replay(program, record).stdout == record.stdout


def test_a_large_input_forks_on_addresses_and_keeps_every_outcome(guest_from_text, tmp_path):
    program = guest_from_text(r"""
        #include <unistd.h>
        unsigned char text[80], counts[4];
        int main(void) {
            read(0, text, 80);
            counts[text[0] & 3]++;
            counts[text[79] & 3] += 4;
            return counts[1] + 16 * counts[2];
        }""")
    (tmp_path / "seed").write_bytes(bytes(80))
    result = explore(program, "--seed", tmp_path / "seed")
    assert result.complete
    pairs = sorted((record.stdin[0] & 3, record.stdin[79] & 3) for record in result.records)
    assert pairs == [(first, last) for first in range(4) for last in range(4)]
    for record in result.records:
        assert replay(program, record).returncode == record.exit and not any(record.stdin[1:79])


def test_a_resumed_job_loses_and_repeats_nothing(guest_from_text, tmp_path):
    program = guest_from_text(TRACED, "-DSIZE=9")
    job = ["--seed", folder_of(tmp_path / "seeds", random_seeds(300, [9])), "--store", tmp_path / "store"]
    for timeout in (0.04, 0.08):
        explore(program, *job, "--timeout", timeout, workers=2)
    resumed = explore(program, *job, workers=2)
    assert resumed.complete and paths(resumed) == paths(explore(program, "--stdin", "sym:9"))


def test_thousands_of_seeds_come_first(guest_from_text, tmp_path):
    program = guest_from_text(TRACED.replace('puts("pair")', 'puts("high")'), "-DSIZE=24")
    rng = random.Random(SEED)
    seeds = {bytes(rng.choices(b"!z", k=24)) for _ in range(2000)}
    queue = folder_of(tmp_path / "out" / "default" / "queue", seeds)
    (queue / ".state").mkdir()
    (queue.parent / "fuzzer_stats").write_text("no seed")
    result = explore(program, "--seed", tmp_path / "out", "--find", "exit:0", "--num-find", len(seeds))
    assert {record.stdin for record in result.records} == seeds


def test_a_long_path_is_stored_in_linear_room(guest_from_text, tmp_path):
    size = 16384
    seed = bytes(0x40 + at % 13 for at in range(size))
    (tmp_path / "seed").write_bytes(seed)
    program = guest_from_text(LONG, f"-O1 -DSIZE={size}")
    result = solve(program, "granted", "--seed", tmp_path / "seed", "--store", tmp_path / "store")
    assert result.records[0].stdin == seed
    assert result.stats["forks"] >= size > 100 * result.stats.get("solver_queries", 0)
    assert result.stashes["active"] < 200
    assert sum(file.stat().st_blocks * 512 for file in (tmp_path / "store").iterdir()) < 2000 * size


@pytest.mark.parametrize(
    ("shape", "seed", "fitted"),
    [
        (["sym:4"], b"abcdef", b"abcd"),
        (["sym:4"], b"ab", b"ab\0\0"),
        (["sym:0..300"], b"abc", b"abc"),
        (["sym:3:digit"], b"1!3", b"103"),
        (["text:k=", "sym:1..4", "text:;"], b"k=xy;", b"k=xy;"),
    ],
)
def test_a_seed_is_fitted_to_the_input(guest_from_text, tmp_path, shape, seed, fitted):
    (tmp_path / "seed").write_bytes(seed)
    program = guest_from_text(TRACED, "-DSIZE=9")
    job = [*(f"--stdin={piece}" for piece in shape), "--seed", tmp_path / "seed", "--find", "exit:0"]
    assert explore(program, *job).records[0].stdin == fitted
    done = warren("explore", program, *job)
    assert ("to fit the input: 1" in done.stdout + done.stderr) == (seed != fitted)


def test_seeds_stand_for_the_named_input(guest_from_text, tmp_path):
    program = guest_from_text("#include <stdio.h>\nint main(int n, char **v) { return puts(v[1]) < 0; }")
    (tmp_path / "seed").write_bytes(b"hop")
    job = ["--stdin", "sym:1..2", "--arg", "1=sym:0..8", "--seed", tmp_path / "seed", "--find", "exit:0"]
    assert "stdin, arg:1" in refusal("explore", program, *job)
    assert explore(program, *job, "--seed-for", "arg:1").records[0].args == [b"hop"]


def test_an_empty_seed_gets_the_default_stdin(guest, tmp_path):
    (tmp_path / "empty").touch()
    solve(guest("door.c", "-O0"), "granted", "--seed", tmp_path / "empty")


def test_bad_seeds_are_refused(guest, tmp_path):
    program = guest("archive.c", "-O1")
    assert "No such file" in refusal("explore", program, "--seed", tmp_path / "none")
    assert "has no files" in refusal("explore", program, "--seed", tmp_path)
    (tmp_path / "large").write_bytes(bytes(2**20 + 1))
    assert "too large" in refusal("explore", program, "--seed", tmp_path)
    assert "needs a --seed" in refusal("explore", program, "--seed-for", "stdin")
