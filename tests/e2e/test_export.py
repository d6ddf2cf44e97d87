"""What `warren export` writes is judged by the tools that read it."""

import json
import os
import re
import struct
import subprocess

import pytest

from harness import explore, refusal, replay, warren

# No input reaches the lines that say "never".
SOURCE = r"""#include <stdio.h>
#include <unistd.h>
static void never(void) {
    puts("never");
}
int main(void) {
    unsigned char in[4] = {0};
    int size = read(0, in, 4);
    if (size < 3)
        return 1;
    if (in[0] * 3 + in[1] == 500) {
        puts("sum");
        if (in[0] < 50)
            never();
    }
    if (in[2] == '!') {
        *(volatile int *)0 = 1;
        size = 7 * in[3];
        puts("never");
    }
    if (in[1] > in[2])
        puts("falls");
    return 0;
}
"""


@pytest.fixture(scope="module")
def job(guest_from_text, tmp_path_factory):
    """The program, its result, and the start of a command that exports it."""
    program, store = guest_from_text(SOURCE, "-g"), tmp_path_factory.mktemp("job") / "store"
    result = explore(program, "--stdin", "sym:2..4", "--store", store)
    assert result.complete and result.stashes["crashed"] == 2
    return program, result, ["export", "--store", store, 1]


def export(job, *arguments):
    done = warren(*job[2], *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120, **options).stdout


def contents(folder):
    return sorted(file.read_bytes() for file in folder.iterdir())


def line_counts(path):
    return {int(line): int(count) for line, count in re.findall(r"^DA:(\d+),(\d+)", path.read_text(), re.M)}


def test_afl_starts_from_the_corpus(job, guest_from_text, tmp_path):
    for _ in range(2):
        export(job, "--format", "corpus", "--output", tmp_path / "in")
    expected = sorted(record.stdin for record in job[1].records if record.signal is None)
    assert contents(tmp_path / "in") == expected
    quiet = ["NO_UI", "NO_AFFINITY", "SKIP_CPUFREQ", "I_DONT_CARE_ABOUT_MISSING_CRASHES"]
    command = ["afl-fuzz", "-i", tmp_path / "in", "-o", tmp_path / "out", "-E", "1", "-t", "10000", "--"]
    run(
        *command,
        guest_from_text(SOURCE, cc="afl-clang-fast"),
        env=os.environ | {f"AFL_{x}": "1" for x in quiet},
    )
    queue = [file.read_bytes() for file in (tmp_path / "out" / "default" / "queue").glob("*orig*")]
    assert len(queue) == len(expected)
    again = explore(job[0], "--seed", tmp_path / "out", "--find", "stdout:sum")
    assert b"sum" in replay(job[0], again.records[0]).stdout

    export(job, "crashed", "--format", "corpus", "--output", tmp_path / "crashes")
    assert [content[2:3] for content in contents(tmp_path / "crashes")] == [b"!", b"!"]


def test_lcov_agrees_with_gcov_and_renders(job, tmp_path):
    export(job, "deadended", "--format", "lcov", "--output", tmp_path / "lines.info")
    ours = line_counts(tmp_path / "lines.info")
    (tmp_path / "twin.c").write_text(SOURCE)
    run("gcc", "--coverage", "twin.c", "-o", "twin", cwd=tmp_path)
    for record in job[1].records:
        if record.stash == "deadended":
            replay(tmp_path / "twin", record)
    (file,) = json.loads(run("gcov", "--json-format", "--stdout", "twin.c", cwd=tmp_path))["files"]
    theirs = {line["line_number"]: line["count"] for line in file["lines"]}
    assert {line: ours[line] for line in theirs} == theirs
    assert all(SOURCE.splitlines()[line - 1].strip() == "}" for line in ours.keys() - theirs.keys())

    run("genhtml", "lines.info", "-o", "html", cwd=tmp_path)
    (page,) = (tmp_path / "html").rglob("program.c.gcov.html")
    assert "lineCov" in page.read_text() and "lineNoCov" in page.read_text()


def test_a_crash_covers_nothing_after_its_instruction(job, tmp_path):
    export(job, "--format", "lcov", "--output", tmp_path / "lines.info")
    counts = line_counts(tmp_path / "lines.info")
    assert (counts[17], counts[18]) == (2, 0)


@pytest.mark.parametrize("libc", ["summary", "real"])
def test_drcov_has_the_blocks_of_the_disassembly(job, tmp_path, libc):
    explore(job[0], "--stdin", "sym:4", "--libc", libc, "--export", f"drcov:{tmp_path}/log")
    pattern = (
        rb"DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\nModule Table: version 2, count (\d+)\n"
        rb"Columns: id, base, end, entry, path\n(.*?)BB Table: (\d+) bbs\n(.*)"
    )
    count, table, block_count, packed = re.fullmatch(pattern, (tmp_path / "log").read_bytes(), re.S).groups()
    modules = [line.split(", ") for line in table.decode().splitlines()]
    assert [int(module[0]) for module in modules] == list(range(int(count)))
    names = [os.path.basename(module[4]) for module in modules]
    assert names[0] == job[0].name and ("libc.so.6" in names) == (libc == "real")
    blocks = list(struct.iter_unpack("<IHH", packed))
    assert len(blocks) == int(block_count)
    for start, size, module in blocks:
        assert 0 < size <= int(modules[module][2], 16) - int(modules[module][1], 16) - start

    listing = run("objdump", "-d", "--wide", job[0])
    lengths = {
        int(at, 16): len(code.split()) for at, code in re.findall(r"^ +(\w+):\t([0-9a-f ]+)\t", listing, re.M)
    }
    ends = {at + length for at, length in lengths.items()}
    own = {start: size for start, size, module in blocks if module == 0}
    assert all(start in lengths and start + size in ends for start, size in own.items())
    functions = {name: int(at, 16) for at, name in re.findall(r"^(\w+) <(\w+)>:", listing, re.M)}
    assert functions["main"] in own and functions["never"] not in own


def z3(script):
    return run("z3", "-in", input=script)


def test_z3_agrees_with_the_constraints(job, tmp_path):
    export(job, "--format", "smtlib", "--output", tmp_path)
    program, result, _ = job
    for record in result.records:
        script = (tmp_path / f"{record.id}.smt2").read_text()
        answer = z3(script + "(get-value (stdin_0_length_0 stdin_0 stdin_1 stdin_2 stdin_3))")
        extra, *values = (int(value, 16) for value in re.findall(r"#x(..)", answer))
        native = subprocess.run([program], input=bytes(values[: 2 + extra]), capture_output=True)
        assert answer.startswith("sat\n")
        assert (native.stdout, native.returncode) == (
            record.stdout,
            -record.signal if record.signal else record.exit,
        )

        # Its own input satisfies it, and that of no other path.
        for other in result.records:
            script += f"(push) (assert (= stdin_0_length_0 #x{len(other.stdin) - 2:02x}))"
            script += "".join(f"(assert (= stdin_{at} #x{byte:02x}))" for at, byte in enumerate(other.stdin))
            script += "(check-sat) (pop)"
        assert z3(script).split()[1:] == ["sat" if other is record else "unsat" for other in result.records]
    assert z3(export(job, "--format", "smtlib")).split() == ["sat"] * len(result.records)
    assert z3(export(job, "--format", "smtlib", "--state", result.records[0].id)) == "sat\n"


def test_names_from_the_job_stay_text(guest_from_text, tmp_path):
    program = guest_from_text(SOURCE, "-g")
    job = [program, "--stdin", "sym:2", "--file", "../a\n(exit)=sym:3", "--export", f"corpus:{tmp_path}/in"]
    assert "--corpus-of must name" in refusal("explore", *job)
    explore(*job, "--corpus-of", "file:../a\n(exit)", "--export", f"smtlib:{tmp_path}/smt")
    ((file,), (script,)) = (tmp_path / "in").iterdir(), (tmp_path / "smt").iterdir()
    assert re.fullmatch("[0-9a-f]{32}", file.name) and len(file.read_bytes()) == 3
    assert z3(script.read_text()) == "sat\n"


def test_bad_exports_are_refused(job, guest_from_text, tmp_path):
    assert "must be jsonl" in refusal(*job[2], "--format", "gcov")
    assert "folder" in refusal(*job[2], "--format", "corpus")
    assert "cannot write" in refusal(*job[2], "--format", "drcov", "--output", tmp_path)
    assert "FORMAT:PATH" in refusal("explore", job[0], "--export", "lcov")
    assert "no DWARF" in refusal("explore", guest_from_text(SOURCE), "--export", f"lcov:{tmp_path}/x")
