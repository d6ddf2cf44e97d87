"""The stock techniques on the workers, through --technique. test_lockstep.py has them in a manager."""

import re
import subprocess

import pytest

from harness import ROUNDS, SEED, explore, replay, warren
from random_program import random_program

PRELUDE = """
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define KEEP __attribute__((noinline, used))
unsigned char in[40];
volatile int sink;
KEEP void win(void) { write(1, "won", 3); _exit(0); }
KEEP void maze(void) { for (int i = 1; i < 7; i++) if (in[i] & 1) sink += i; }
"""

# In each, the byte 'a' leads past the maze to `win`, by a way that no edge of a graph shows.
HIDDEN_WAYS = {
    "pointer": "void (*volatile f)(void) = maze; if (in[0] == 'a') f = win; maze(); f();",
    "return": "if (in[0] == 'a') smash();",
    "callback": "if (in[0] == 'a') { maze(); qsort(in, 2, 1, (void *)hidden); }",
    "exit handler": "if (in[0] == 'a') atexit(hidden); maze();",
    "destructor": "if (in[0] == 'a') armed = 1; maze();",
    "signal": "signal(SIGSEGV, (void *)hidden); if (in[0] == 'a') { maze(); *(volatile int *)0 = 1; }",
    "late signal": "if (in[0] == 'a') { maze(); signal(SIGSEGV, (void *)hidden); *(volatile int *)0 = 1; }",
    "longjmp": "static jmp_buf b; if (setjmp(b)) win(); if (in[0] == 'a') { maze(); longjmp(b, 1); }",
    "format": "if (in[0] == 'a') { maze(); printf(\"x%n\", &armed); }",
    "rewritten": """if (in[0] == 'a') {
        unsigned char *code = (void *)maze;
        mprotect((void *)((long)code & -4096), 8192, 7);
        int distance = (unsigned char *)hidden - code - 5;
        code[0] = 0xe9, memcpy(code + 1, &distance, 4);
        maze(); }""",
}
HELPERS = """
int armed;
void (*volatile hidden)(void) = win;
__attribute__((destructor)) void last(void) { if (armed) hidden(); }
KEEP void smash(void) { maze(); ((void *volatile *)__builtin_frame_address(0))[1] = hidden; }
"""

LOOPS = """
KEEP int count(void) { int n = 0; while (in[n] == 'x') n++; return n; }
KEEP void fixed(void) { for (volatile int i = 0; i < 20; i++) sink += i; }
"""


@pytest.fixture
def program(guest_from_text):
    def build(body, helpers="", flags="-O0", cc=None):
        source = f"{PRELUDE}{helpers}\nint main(void) {{ read(0, in, sizeof in); {body} return 1; }}"
        return guest_from_text(source, f"{flags} -w -fno-stack-protector -U_FORTIFY_SOURCE", cc)

    return build


def run(program, *techniques, stdin="sym:8", more=(), **options):
    chosen = [word for technique in techniques for word in ("--technique", technique)]
    return explore(program, "--stdin", stdin, *chosen, *more, **options)


def address_of(program, name):
    symbols = subprocess.check_output(["nm", program], text=True)
    return int(re.search(rf"^(\w+) \w {name}$", symbols, re.MULTILINE)[1], 16)


ALL_WINS = ("--find", "win", "--num-find", "all")


PROCESSORS = [
    "i686-linux-gnu",
    "aarch64-linux-gnu",
    "arm-linux-gnueabihf",
    "mips-linux-gnu",
    "powerpc64le-linux-gnu",
    "s390x-linux-gnu",
]
BUILDS = [("-O0", None), ("-O2", None), *(("-O0", f"{name}-gcc") for name in PROCESSORS)]


@pytest.mark.parametrize(("flags", "cc"), BUILDS)
def test_cfg_avoids_what_cannot_reach_a_find(program, flags, cc):
    built = program("""if (in[0] == 'a') win(); maze(); printf("no %d\\n", 1);""", flags=flags, cc=cc)
    plain, pruned = run(built, more=ALL_WINS), run(built, "cfg", more=ALL_WINS)
    assert plain.stashes == {"found": 1, "deadended": 64}
    assert pruned.stashes == {"found": 1, "avoid": 1}
    assert pruned.complete and not pruned.assumes


@pytest.mark.parametrize("way", HIDDEN_WAYS)
def test_cfg_never_cuts_an_edge_that_it_has_not_resolved(program, way):
    built = program(HIDDEN_WAYS[way], HELPERS)
    plain, pruned = run(built, more=ALL_WINS), run(built, "cfg", more=ALL_WINS)
    assert pruned.stashes["found"] == plain.stashes["found"]
    assert b"won" in replay(built, pruned.records[0]).stdout


# A wrong count of marks leads nowhere, but only a proof can tell: the graph has no edge to `win`.
COUNTING_MAIN = """
#include <unistd.h>
static unsigned marks;
void mark(char letter) { marks += letter; }
void win(void) { _exit(0); }
void (*volatile hidden)(void) = win;
int main(void) {
    uint8_t in[2];
    read(0, in, 2);
    generated(in[0], in[1]);
    if (marks % 4 == 0) hidden();
    return 1;
}
"""


@pytest.mark.parametrize("seed", range(SEED, SEED + 4 * ROUNDS))
def test_proofs_and_merges_keep_the_finds_of_random_programs(guest_from_text, seed):
    built = guest_from_text(random_program(seed) + COUNTING_MAIN, f"-O{seed % 3} -fwrapv -w")
    plain = run(built, stdin="sym:2", more=ALL_WINS)
    pruned = run(built, "cfg", stdin="sym:2", more=ALL_WINS)
    assert pruned.complete and pruned.stashes.get("found") == plain.stashes.get("found")
    merged = run(built, "veritesting:enable_function_inlining=true", stdin="sym:2", more=ALL_WINS)
    assert merged.complete and merged.verdict == plain.verdict
    assert all(replay(built, record).returncode == 0 for record in merged.records[:20])


def test_a_given_graph_is_taken_at_its_word(program, tmp_path):
    built = program("if (in[0] == 'a') maze(); win();")
    edges = tmp_path / "edges"
    edges.write_bytes(b"main>win\r\n\r\nmaze>\r\n")
    result = run(built, f"cfg:graph=file:{edges}", more=ALL_WINS)
    assert result.stashes == {"found": 1, "avoid": 1}
    assert any("given graph" in text for text in result.assumes)
    assert run(built, "cfg:graph=main>win;maze>?", more=ALL_WINS).stashes == {"found": 65}


@pytest.mark.parametrize(
    ("technique", "stashes"),
    [
        ("loop-seer:bound=3,functions=count", {"deadended": 4, "spinning": 1}),
        ("loop-seer:bound=3,functions=count,use_header=true", {"deadended": 3, "spinning": 1}),
        ("loop-seer:bound=3,discard_stash=long", {"long": 1}),
        ("loop-seer:bound=3,limit_concrete_loops=false", {"deadended": 4, "spinning": 1}),
        ("loop-seer", {"deadended": 9}),
        ("local-loop-seer:bound=18", {"spinning": 1}),
        ("local-loop-seer:bound=19", {"deadended": 9}),
        ("bucketizer", {"deadended": 3}),
        ("length-limiter:max_length=20", {"cut": 1}),
        ("length-limiter:max_length=20,drop=true", {}),
        ("timeout:timeout=0", {"timeout": 1}),
        ("timeout:timeout=1000", {"deadended": 9}),
    ],
)
def test_bounds_cut_paths_and_say_so(program, technique, stashes):
    result = run(program("fixed(); count();", LOOPS), technique, workers=2)
    assert result.stashes == stashes
    assert result.complete == (stashes == {"deadended": 9})
    assert result.complete or re.match(r"1 path cut: \w", result.reasons[0])


@pytest.mark.parametrize(("flags", "cc"), BUILDS[2:])
def test_loops_are_found_on_other_processors(program, flags, cc):
    result = run(program("fixed(); count();", LOOPS, flags, cc), "loop-seer:bound=3,functions=count")
    assert result.stashes == {"deadended": 4, "spinning": 1}


def test_loop_seer_sees_a_loop_through_a_switch(program):
    cases = "".join(f"case {i}: sink += {i * i}; break;" for i in range(7))
    built = program(f"for (volatile int i = 0;; i++) switch (i % 7) {{ {cases} default: return 0; }}")
    result = run(built, "loop-seer:bound=50")
    assert result.stashes == {"spinning": 1} and "main+" in result.reasons[0]


@pytest.mark.parametrize(
    "technique",
    [
        "dfs:deferred_stash=later",
        "unique-search",
        "stochastic-search:restart_prob=0.2,seed=7",
        "director:goals=win,peek_blocks=20,peek_functions=2",
        "spiller:min=1,max=1,staging_min=0,staging_max=0",
        "memory-watcher:min_memory=999999999",
        "threading:threads=2",
    ],
)
def test_orders_lose_no_path(program, technique):
    result = run(program("maze(); if (in[0] == 'a') win();"), technique, workers=2)
    assert result.complete and result.stashes == {"deadended": 128}
    assert len({(r.stdin[0] == ord("a"), *(b & 1 for b in r.stdin[1:7])) for r in result.records}) == 128


def test_director_runs_what_leads_to_a_goal_first(program):
    built = program("if (in[0] != '~') { maze(); return 0; } if (in[7] & 1) sink++; if (in[7] == 9) win();")
    led = run(built, "dfs", "director:goals=win", more=("--find", "win"))
    assert led.stashes["found"] == 1 and led.stats["forks"] <= 3
    assert run(built, "dfs", more=("--find", "win")).stats["forks"] > 60


COUNT_BITS = """
KEEP int weigh(int byte) { if (byte & 1) return 1; return 0; }
KEEP void join(void) {}
"""


def test_veritesting_merges_where_ways_meet(program):
    built = program("int n = 0; for (int i = 0; i < 30; i++) if (in[i] & 1) n++; if (n == 22) win();")
    result = run(built, "veritesting", "no-merge", stdin="sym:30", more=ALL_WINS)
    assert result.complete and result.stashes == {"found": 1, "deadended": 1}
    assert replay(built, result.records[0]).stdout == b"won"


def test_veritesting_keeps_to_its_limits(program):
    calls = program("if (in[0] & 1) sink = weigh(in[1]);", COUNT_BITS)
    assert run(calls, "veritesting").stashes == {"deadended": 2}
    assert run(calls, "veritesting:enable_function_inlining=true").stashes == {"deadended": 1}
    assert run(calls, "veritesting:enable_function_inlining=on,boundaries=weigh").stashes == {"deadended": 2}
    loop = program("sink = count();", LOOPS)
    assert run(loop, "veritesting").stashes == {"deadended": 1}
    assert run(loop, "veritesting:loop_unrolling_limit=1").stashes["deadended"] > 1


def test_a_mergepoint_merges_what_waits_there(program):
    built = program("maze(); join(); if (sink == 17) win();", COUNT_BITS)
    result = run(built, "dfs", "manual-mergepoint:address=join", more=ALL_WINS)
    assert result.complete and result.stashes == {"found": 1, "deadended": 1}
    assert replay(built, result.records[0]).stdout == b"won"


def test_stub_stasher_sets_aside_calls_without_a_summary(program):
    built = program("if (in[0] == 'a') sink = getpgrp() + getloadavg(0, 0);")
    result = run(built, "stub-stasher", more=("--libc", "summary"))
    assert result.stashes == {"deadended": 1, "stub": 1} and not result.complete


def record_trace(program, stdin, path):
    """The blocks that qemu runs, with the program wherever that puts it."""
    log = path.with_suffix(".log")
    subprocess.run(["qemu-x86_64", "-d", "exec,nochain", "-D", log, program], input=stdin, check=False)
    blocks = re.findall(r"^Trace \d+: \S+ \[\w+/(\w+)/", log.read_text(), re.MULTILINE)
    path.write_text("\n".join(blocks))
    return f"trace=file:{path}"


@pytest.mark.parametrize("libc", ["summary", "real"])
def test_tracer_follows_a_run_of_qemu(program, tmp_path, libc):
    built = program("maze(); if (in[0] == 'a') win();")
    trace = record_trace(built, b"a1010110", tmp_path / "trace")
    store = tmp_path / "store"
    result = run(built, f"tracer:{trace},copy_states=true", more=("--libc", libc, "--store", store))
    assert result.stashes == {"traced": 1, "missed": 7} and not result.complete
    found = run(built, f"tracer:{trace}", more=("--libc", libc, *ALL_WINS))
    assert found.stashes == {"found": 1}
    assert [byte & 1 for byte in found.records[0].stdin[1:7]] == [1, 0, 1, 0, 1, 1]


def test_tracer_says_when_no_input_follows(program, tmp_path):
    built = program("if (in[0] == 'a') win();")
    tracer = "tracer:" + record_trace(built, b"a", tmp_path / "trace")
    for parameters, stashes in {
        "": {"errored": 1},
        ",mode=catch_desync": {"desync": 1},
        ",resiliency=true": {"deadended": 1},
        ",mode=permissive": {"found": 1},
        ",follow_unsat=true": {"found": 1},
    }.items():
        result = run(built, tracer + parameters, stdin="text:b", more=("--find", "win"))
        assert result.stashes == stashes
        assert any("trace forces" in text for text in result.assumes) == ("found" in stashes)


def test_tracer_runs_into_a_crash(program, tmp_path):
    built = program("maze(); *(volatile int *)0 = 1;")
    tracer = "tracer:" + record_trace(built, b"a1010110", tmp_path / "trace")
    assert run(built, tracer).stashes == {"traced": 1}
    assert run(built, f"{tracer},crash_addr=main").stashes == {"crashed": 1}


def test_driller_diverts_new_edges(program, tmp_path):
    built = program("maze(); if (in[0] == 'a') win();")
    trace = record_trace(built, b"b1111111", tmp_path / "trace")
    techniques = (f"tracer:{trace},copy_states=true", f"driller-core:{trace}")
    assert run(built, *techniques).stashes == {"traced": 1, "diverted": 2, "missed": 5}
    assert run(built, techniques[0], techniques[1] + ",fuzz_bitmap=0000").stashes == {
        "traced": 1,
        "missed": 7,
    }


SLICED = """
.globl _start
_start: xor %eax, %eax; xor %edi, %edi; lea -16(%rsp), %rsi; mov $8, %edx; syscall
test:   cmpb $'a', (%rsi); je wild
other:  jmp end
wild:   movzwl 1(%rsi), %eax; and $511, %eax; add $sled, %eax; jmp *%rax
end:    mov $60, %eax; syscall
sled:   .fill 512, 1, 0xf4
"""


def test_slicecutor_takes_only_the_slice(guest_from_text):
    built = guest_from_text(SLICED, "-nostdlib -static", suffix=".S")
    end = ("--find", "end")
    slicer = "slicecutor:annotated_cfg=_start>test;test>other"
    assert run(built, f"{slicer};other>end", more=(*end, "--num-find", "all")).stashes == {
        "found": 1,
        "cut": 1,
    }
    assert run(built, slicer, more=end).stashes == {"mystery": 1, "cut": 1}
    assert run(built, f"{slicer};other>end", stdin="text:a", more=end).stashes == {"cut": 1}
    forced = run(built, f"{slicer};other>end,force_sat=true", stdin="text:a", more=end)
    assert forced.stashes == {"found": 1} and "slice forces" in forced.assumes[0]
    assert not run(
        built, f"{slicer};other>end,force_sat=true", stdin="text:a", more=(*end, "--num-find=2")
    ).complete
    wild = "slicecutor:annotated_cfg=_start>test;test>wild;wild>other;other>end"
    assert run(built, wild, more=end).stashes == {"unconstrained": 1, "cut": 1}
    assert run(built, f"{wild},force_taking_exit=true", more=end).stashes["found"] == 1


PLUGIN = """
#include <warren/warren.h>

/* Files the paths that come by for the third time. */
static struct warren_error *filter(const char **stash, void *name, struct warren_state *state) {
    const char *seen = warren_globals_get(NULL, state, "seen");
    char count = seen ? *seen + 1 : 1;
    if (count == 3) *stash = name;
    return warren_globals_set(state, "seen", &count, 1);
}

static double rank(void *context, struct warren_state *state) {
    struct warren_address address = {0};
    warren_error_free(warren_state_addr(&address, state));
    return -(double)address.number;
}

struct warren_error *warren_plugin_init(struct warren_plugin *plugin) {
    uint64_t place;
    struct warren_error *error = warren_project_find_symbol(&place, warren_plugin_project(plugin), "join");
    struct warren_plugin_technique_options third = {sizeof third, filter, &place, 1, .context = "third"};
    struct warren_plugin_technique_options onward = {sizeof onward, .rank = rank};
    if (!error) error = warren_plugin_add_technique(plugin, "third", &third);
    third.context = "found";
    if (!error) error = warren_plugin_add_technique(plugin, "faulty", &third);
    return error ? error : warren_plugin_add_technique(plugin, "onward", &onward);
}
"""


def test_a_plugin_supplies_techniques(program, example, tmp_path):
    source = tmp_path / "own_plugin.c"
    source.write_text(PLUGIN)
    built = program("for (int i = 0; in[i] == 'x'; i++) join();", COUNT_BITS)
    plugin = ("--plugins", example(source).parent, "--plugin", "own_plugin")
    result = run(built, "plugin:name=third", more=plugin, workers=2)
    assert result.stashes == {"deadended": 3, "third": 1}
    assert "the technique third has filed it" in result.reasons[0]
    assert run(built, "plugin:name=faulty", more=plugin).stashes == {"deadended": 3, "errored": 1}
    assert 'has the technique "absent"' in run(built, "plugin:name=absent", more=plugin).reasons[0]

    wide = program("maze(); win();", COUNT_BITS)
    assert run(wide, "plugin:name=onward", more=(*plugin, "--find", "win")).stats["forks"] < 12
    assert run(wide, "bfs", "no-merge", more=("--find", "win")).stats["forks"] > 30


@pytest.mark.parametrize(
    ("technique", "message"),
    [
        ("loop-seer:bond=3", "one of the keys bound, discard_stash"),
        ("loop-seer:bound=-1", 'bound: "-1" is not a whole number'),
        ("loop-seer:bound=1,bound=2", "bound is given twice"),
        ("loop-seer:functions=nowhere", "nowhere"),
        ("loop-seer:discard_stash=found", "is not a stash for states that are set aside"),
        ("loop-seer:use_header=maybe", "true or false"),
        ("length-limiter", "it needs max_length=VALUE"),
        ("bucketizer:x=1", "takes no parameters"),
        ("cfg", "every find must be a place"),
        ("slicecutor:annotated_cfg=main", "is not FROM>TO"),
        ("tracer:trace=1;2", "no block of the trace"),
        ("tracer:trace=file:/nowhere", "/nowhere"),
        ("stochastic-search:restart_prob=2", "at most 1"),
        ("plugin:name=mine", "needs --plugin"),
    ],
)
def test_bad_parameters_are_refused(program, technique, message):
    done = warren("explore", program(""), "--technique", technique, "--find", "stdout:x")
    assert done.returncode == 2 and message in done.stderr
