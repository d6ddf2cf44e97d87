"""The modelled kernel against the real one."""

import dataclasses
import itertools

import pytest

from harness import explore, refusal, replay, solve

LIBRARIES = {
    "glibc": ("gcc", "-O1 -w"),
    "i686": ("i686-linux-gnu-gcc", "-O1 -w -static"),
    "musl": ("musl-gcc", "-O1 -w"),
}
TOPICS = ["streams", "files", "folders", "descriptors", "memory", "signals"]
HEADERS = "".join(
    f"#include <{name}.h>\n"
    for name in ["fcntl", "pthread", "stdio", "stdlib", "time", "unistd"]
    + [f"sys/{name}" for name in ["mman", "ptrace", "random", "socket", "stat", "uio"]]
)


@pytest.fixture
def program(guest_from_text):
    """program(BODY) builds a `main`. It is static by default, which starts soonest."""
    return lambda body, flags="-static", cc=None: guest_from_text(
        f"{HEADERS}int main(int argc, char **argv) {{ {body} }}", f"-O1 -w {flags}", cc
    )


def every_path(program, *options):
    """The records of a run to exhaustion, each checked on the real program."""
    result = explore(program, "--libc", "real", *options)
    assert result.verdict == "exhausted", result
    for record in result.records:
        real = replay(program, record)
        assert real.stdout.decode("latin-1") == record.stdout.decode("latin-1")
        assert real.returncode == record.exit or (real.returncode < 0 and record.stash == "crashed")
    return result.records


@pytest.mark.parametrize(("library", "topic"), list(itertools.product(LIBRARIES, TOPICS)))
def test_calls_answer_as_the_real_kernel_does(guest, library, topic):
    cc, flags = LIBRARIES[library]
    compare_calls(guest("system_calls.c", flags, cc), topic)


def compare_calls(caller, topic):
    inputs = ["--stdin", "text:hello, world\n", "--file", "given=text:0123456789"]
    [record] = every_path(caller, *inputs, "--", topic)
    assert len(record.stdout.splitlines()) > 15


def test_a_program_can_ask_to_be_traced_once(program):
    twice = program(
        "int first = ptrace(PTRACE_TRACEME, 0, 0, 0); return first - 5 * ptrace(PTRACE_TRACEME, 0, 0, 0);"
    )
    assert [record.exit for record in every_path(twice, "--stdin", "text:")] == [5]


def test_an_alarm_ends_a_sleep(program):
    sleeper = program('alarm(1000); sleep(999); write(1, "a", 1); sleep(2); write(1, "b", 1);')
    [record] = explore(sleeper, "--stdin", "text:").records
    assert (record.stash, record.stdout) == ("crashed", b"a")


COPY_IN_PARTS = """
    char b[12] = "............";
    struct iovec parts[] = {{b + 2, 1}, {b + 4, 2}};
    int f = argc > 1 ? open(argv[1], O_RDONLY) : 0;
    b[10] = '0' + read(f, b, 2);
    b[11] = '0' + readv(f, parts, 2);
    write(1, b, 12);
    write(1, b, read(f, b, 3));
"""


@pytest.mark.parametrize("source", ["stdin", "file"])
def test_symbolic_lengths_are_exact_and_cost_no_fork(program, source):
    """Each possible input's real output can be found, and one that none gives cannot."""
    copier = program(COPY_IN_PARTS)
    pieces = ["sym:0..2:[a]", "text:-", "sym:1..4:[b]"]
    options = [
        word for piece in pieces for word in (f"--{source}", piece if source == "stdin" else f"f={piece}")
    ]
    options += [] if source == "stdin" else ["--", "f"]
    [record] = every_path(copier, *options)
    for first, last in [(0, 1), (1, 2), (2, 1), (2, 4)]:
        content = b"a" * first + b"-" + b"b" * last
        given = dataclasses.replace(
            record, **({"stdin": content} if source == "stdin" else {"files": {"f": content}})
        )
        [found] = solve(copier, replay(copier, given).stdout.decode(), *options).records
        assert (found.stdin or found.files["f"]).startswith(content)
    assert explore(copier, "--find", "stdout:aa-...", *options).verdict == "exhausted"


def test_a_long_range_reaches_both_ends_and_no_further(program):
    counter = program(
        "static char b[999]; int n = read(0, b, 999);"
        "return n < 7 ? 1 : n == 7 ? 2 : n < 600 ? 3 : n == 600 ? 4 : 5;",
        "-static -O0",
    )
    assert sorted(record.exit for record in every_path(counter, "--stdin", "sym:7..600")) == [2, 3, 4]


def test_the_size_position_and_mapping_of_a_symbolic_file_agree(program):
    body = """
        char b[4]; struct stat s;
        int f = open("f", O_RDWR), n = read(f, b, 3);
        fstat(f, &s);
        char *m = mmap(0, 9, PROT_READ, MAP_PRIVATE, f, 0);
        char line[] = {n, lseek(f, 0, SEEK_CUR), s.st_size, m[1], m[3]};
        write(1, line, sizeof line);
        write(f, "x", 1);
        write(1, b, pread(f, b, 4, 1));
    """
    records = every_path(program(body), "--file", "f=sym:1..5:lower")
    assert sorted(len(record.files["f"]) for record in records) == [1, 2, 3, 4, 5]


def test_what_follows_the_end_of_an_argument_makes_no_path(program):
    measure = program(
        'int n = 0; for (int i = 0; i < 3; i++) if (((volatile char *)argv[1])[i]) write(1, "x", 1);'
    )
    result = explore(measure, "--libc", "real", "--", "sym:3")
    assert sorted(len(record.args[0]) for record in result.records) == [0, 1, 2, 3]


def test_a_symbolic_path_finds_a_file_in_few_forks(program):
    opener = program("char b[4]; write(1, b, read(open(argv[1], O_RDONLY), b, 4) == 4 ? 4 : 0);")
    result = explore(opener, "--libc", "real", "--file", "key=text:open", "--", "sym:8:lower")
    assert [record.args for record in result.records if record.stdout == b"open"] == [[b"key"]]
    assert result.complete and len(result.records) <= 4


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("fork();", "clone"),
        ("pthread_t t; pthread_create(&t, 0, (void *)getpid, 0);", "clone"),
        ("socket(AF_UNIX, SOCK_STREAM, 0);", "socket"),
        ('execl("other", "other", 0);', "execve"),
        ("syscall(999);", "number 999"),
        ("fcntl(0, F_GETOWN);", "fcntl"),
        ("int p[2]; pipe(p); read(p[0], p, 1);", "for ever"),
    ],
)
def test_what_is_not_modelled_is_named(program, body, name):
    result = explore(program(body), "--stdin", "text:")
    assert (result.verdict, result.stashes) == ("incomplete", {"errored": 1})
    assert name in " ".join(result.reasons)


@pytest.mark.parametrize(
    ("body", "assumption"),
    [
        ("time(0);", "clock"),
        ("long x; getrandom(&x, sizeof x, GRND_NONBLOCK);", "random"),
        ("srand(getpid());", "process's id"),
        ('open("/etc/passwd", O_RDONLY);', "no file /etc/passwd"),
    ],
)
def test_what_a_real_run_may_not_share_is_an_assumption(program, body, assumption):
    [record] = explore(program(body), "--stdin", "text:").records
    assert len(record.assumes) == 1 and assumption in record.assumes[0]


@pytest.mark.parametrize(
    ("cc", "flags"),
    [
        ("gcc", ""),
        ("gcc", "-static -s"),
        ("musl-gcc", ""),
        ("musl-gcc", "-static -s"),
        ("i686-linux-gnu-gcc", "-static -s"),
    ],
)
def test_text_in_the_real_buffer_counts_once(program, cc, flags):
    """The program never flushes "(c)", and flushes "<c>" once."""
    body = 'int c = getchar(); printf("<%c>", c); fflush(stdout); printf("(%c)", c); abort();'
    options = [program(body, flags, cc), "--libc", "real", "--stdin", "sym:1:alnum"]
    [record] = explore(*options, "--find", "stdout:>(k)").records
    assert (record.stdin, record.assumes) == (b"k", [])
    assert explore(*options, "--find", "stdout:><").verdict == "exhausted"


@pytest.mark.parametrize("libc", ["summary", "real"])
def test_an_input_that_guesses_the_canary_says_so(program, libc):
    body = """
        char b[8];
        volatile int size = 16;
        if (read(0, b, size) == 16) return 7;
    """
    guarded = program(body, "-fstack-protector-all")
    [record] = explore(guarded, "--libc", libc, "--stdin", "sym:16", "--find", "exit:7").records
    assert "canary" in " ".join(record.assumes) and replay(guarded, record).returncode < 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-- sym:131072", "too large"),
        ("--file a=sym:1 --file a/b=sym:1", "folder"),
        ("--file /dev=sym:1", "folder"),
        ("--file a/=sym:1", "folder"),
        ("--file a=sym:1 --file ./a=sym:1", "two spellings"),
        (f"--file {'n' * 256}=sym:1", "longer than 255"),
    ],
    ids=lambda text: text[:30],
)
def test_inputs_that_linux_could_not_give_are_refused(options, cause):
    assert cause in refusal("explore", "/usr/bin/true", *options.split())


def test_a_device_can_be_made_an_input(program):
    gambler = program('char c; read(open("/dev/urandom", O_RDONLY), &c, 1); return c;')
    [record] = explore(gambler, "--file", "/dev/urandom=sym:1", "--find", "exit:9").records
    assert (record.files, record.assumes) == ({"/dev/urandom": b"\t"}, [])


def test_the_guest_leaves_the_host_alone(program, tmp_path):
    (tmp_path / "kept").write_text("mine")
    body = 'int kept = open("kept", O_RDONLY); unlink("kept"); creat("made", 0600); return -kept;'
    [record] = explore(program(body), "--stdin", "text:", cwd=tmp_path).records
    assert record.exit == 1 and [path.name for path in tmp_path.iterdir()] == ["kept"]
