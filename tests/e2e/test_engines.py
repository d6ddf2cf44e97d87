"""The examples of the engines, layers on the workers, and state options from the command line."""

import re
import subprocess

import pytest

from cases import select
from cluster import Cluster
from harness import explore, refusal

FOUR_BYTES = ("--stdin", "sym:4")

EVERY_STEP = """
#include <warren/warren.h>

static struct warren_error *pass_on(void *unused, struct warren_successors *successors,
                                    const struct warren_step_parameters *parameters) {
    return warren_process_successors(successors, parameters);
}

struct warren_error *warren_plugin_init(struct warren_plugin *plugin) {
    struct warren_layer *layer = NULL;
    struct warren_layer_options options = {sizeof options, "idle", pass_on};
    struct warren_error *error = warren_layer_new(&layer, &options);
    if (!error) error = warren_plugin_add_layer(plugin, layer);
    warren_layer_unref(layer);
    return error;
}
"""


def lines_of(*command):
    return subprocess.check_output(command, text=True).splitlines()


def test_reading_successors_and_artifacts(example, guest):
    lines = lines_of(example("successors.c"), guest("stepped.c"))
    assert any("procedure read, 1 flat" in line for line in lines)
    assert any(line.startswith("  Ijk_Call to ") for line in lines)
    assert re.search(r"\d+ instructions in \d+ bytes, 2 flat, 0 unsat", lines[-3])
    assert lines[-2] != lines[-1] and all("Ijk_Boring" in line for line in lines[-2:])


def test_a_minimal_engine(example, guest):
    lines = lines_of(example("minimal_engine.c"), guest("stepped.c"), "outer", "inner")
    assert len(lines) == 4 and "(outer)" in lines[0] and lines[-1] == "returned 43"


def test_unicorn_until_the_first_fork(example, guest):
    (line,) = lines_of(example("unicorn.c"), guest("stepped.c"))
    plain = [line for line in lines_of(example("successors.c"), guest("stepped.c")) if " flat" in line]
    address, ways, steps, emulated = re.findall(r"\b[0-9a-f]*\d[0-9a-f]*\b", line)
    assert plain[-1].startswith(f"{address}:") and ways == "2"
    assert int(emulated) > 400 and int(steps) < len(plain) - 400


def endings(result):
    return sorted((record.stash, record.stdout, record.exit is None) for record in result.records)


def test_a_layer_on_a_two_worker_cluster(example, guest, tmp_path):
    plugins = example("layer_plugin.c").parent
    with Cluster(tmp_path) as cluster:
        cluster.coordinator()
        for _ in range(2):
            cluster.worker("--plugins", plugins)
        plugin = ("--plugin", "layer_plugin:function=inner,steps=5", "--call", "outer()")
        for code, choice in ((6, b"\0"), (252, b"\1")):
            job = cluster("submit", guest("stepped.c"), *plugin, "--find", f"exit:{code}").strip()
            (found,) = cluster.wait(job).records
            assert bytes(byte & 1 for byte in b"".join(found.symbols.values())) == choice
            assert 'the layer "countdown"' in found.assumes


def test_a_layer_that_sees_every_step_changes_nothing(example, guest, tmp_path):
    source = tmp_path / "idle_plugin.c"
    source.write_text(EVERY_STEP)
    plugin = ("--plugins", example(source).parent, "--plugin", "idle_plugin")
    plain, layered = (explore(guest("stepped.c"), *FOUR_BYTES, *more, workers=2) for more in ((), plugin))
    assert layered.complete and layered.stashes == plain.stashes and endings(layered) == endings(plain)
    (found,) = explore(guest("stepped.c"), *FOUR_BYTES, *plugin, "--find", "stdout:open").records
    assert sum(found.stdin[1:3]) == 300 and not found.assumes


@pytest.mark.parametrize("case", select("core"), ids=lambda case: case.name)
def test_unicorn_changes_no_result(case, guest):
    """The real C library's start is a long concrete stretch."""
    program = guest(case.source, case.cflags, case.cc)
    result = explore(program, "--libc", "real", "--option", "UNICORN", *case.arguments())
    case.check(program, result)
    assert result.complete and result.stats["unicorn_blocks"] > 0, result


def test_a_bypass_is_an_assumption(guest):
    job = (guest("stepped.c"), "--call", "ask_unknown()", "--find", "exit:5")
    assert "number 999 is not modelled" in " ".join(explore(*job).reasons)
    (found,) = explore(*job, "--option", "resilience").records
    assert any("BYPASS_UNSUPPORTED_SYSCALL" in line for line in found.assumes)


@pytest.mark.parametrize(
    ("name", "message"), [("nothing", "no such state option"), ("LAZY_SOLVES", "library")]
)
def test_an_option_that_workers_lack_is_refused(guest, name, message):
    assert message in refusal("explore", guest("stepped.c"), "--option", name)
