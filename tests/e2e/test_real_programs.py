"""Programs as they are shipped, with their own loaders and libraries."""

import gzip
import shlex

import pytest

from harness import explore, replay, solve

TEXT = "pear 3\napple 10\nfig 7\napple 10\n\tBanana, split\n"
FILES = ["--file", "left=text:a 1\nb 2\nd 4\n", "--file", "right=text:a x\nc y\nd z\n"]

CONCRETE = """
    awk '{n+=$2}END{print(n/4)}'
    b2sum
    base32
    base64
    basename /a/b.c .c
    cat -n left -
    cat missing
    cksum
    cmp left right
    comm left right
    cp left /dev/stdout
    cut -c2-4
    dash -c 'read a b; echo $((b*14)) $a; exit 3'
    date -u -d @86400
    dd bs=4 count=2 conv=ucase status=none
    diff left right
    dirname /a/b/c
    echo -e 'a\\tb'
    env
    expand -t3
    expr 6 '*' 7
    factor 1234567
    false
    find . -name l*
    fmt -w12
    fold -w5
    grep -E -n 'p+l|^f'
    gzip -cn
    head -n2
    join left right
    ls
    md5sum
    nl
    numfmt --to=iec 123456
    od -tx2z
    paste left right
    printf '%5.2f %s %x' 3.14159 pi 255
    sed -e s/p/P/g -e 2d
    seq 0.5 0.25 2
    sha1sum
    sha256sum left
    sha512sum
    sort -k2n
    stat -c %s left
    sum
    tac left
    tail -n2
    tee copy
    test 3 -lt 2
    tr a-z A-Z
    tsort left
    unexpand -a
    uniq -c left
    wc
""".strip().splitlines()

SYMBOLIC = [
    ("base64 -d", "sym:2"),
    ("cat -v", "sym:2"),
    ("cksum", "sym:1:[ab]"),
    ("cut -d, -f2", "sym:3"),
    ("expand", "sym:0..2"),
    ("fold -w1", "sym:2"),
    ("grep -c a.", "sym:3"),
    ("head -n1", "sym:0..4"),
    ("od -An -c", "sym:1"),
    ("sed s/a/bb/", "sym:2"),
    ("sort", "sym:3"),
    ("tr -s a-c x", "sym:3"),
    ("uniq", "sym:3"),
    ("wc", "sym:2"),
]


def agrees(command, *options):
    """Runs every path, and each on the real program. Returns the records."""
    name, *arguments = shlex.split(command)
    program = f"/usr/bin/{name}"
    result = explore(program, "--libc", "real", *options, "--", *arguments)
    assert result.verdict == "exhausted", result
    for record in result.records:
        real = replay(program, record)
        assert (record.stdout, record.exit) == (real.stdout, real.returncode), record
    return result.records


@pytest.mark.parametrize("command", [line.strip() for line in CONCRETE])
def test_a_debian_program_with_concrete_input(command):
    assert len(agrees(command, "--stdin", f"text:{TEXT}", *FILES)) == 1


def test_gzip_unpacks():
    [record] = agrees("gzip -d", "--stdin", f"hex:{gzip.compress(TEXT.encode() * 9).hex()}")
    assert record.stdout == TEXT.encode() * 9


@pytest.mark.parametrize(("command", "stdin"), SYMBOLIC)
def test_a_debian_program_with_symbolic_input(command, stdin):
    assert agrees(command, "--stdin", stdin)


@pytest.mark.parametrize(
    ("source", "cc", "flags", "size"),
    [
        ("ledger.cpp", "g++", "-O2", 5),
        ("ticket.rs", "rustc", "-O --edition 2021", 7),
        ("booking.c", "musl-gcc", "-O2 -static -s", 9),
        ("booking.c", "musl-gcc", "-O2", 9),
        ("booking.c", "gcc", "-O2 -static-pie -s", 9),
    ],
)
def test_a_size_and_a_text_are_enough(guest, source, cc, flags, size):
    solve(guest(source, flags, cc), "granted", "--stdin", f"sym:{size}")
