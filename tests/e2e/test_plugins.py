"""The installed library, and plugins on local workers and in a cluster."""

import subprocess

import pytest

from cluster import Cluster
from harness import ROOT, explore, refusal, warren

PLUGIN = "answer_plugin:function=never_returns,answer=42"
SOME_INPUT = ("--stdin", "sym:4")

EVERY_BLOCK = """
#include <warren/warren.h>

static struct warren_error *test(struct warren_expr **matches, void *project, struct warren_state *state) {
    struct warren_bytes output;
    struct warren_error *error = warren_posix_dumps(&output, state, 1);
    if (error) return error;
    warren_free(output.data);
    return warren_expr_bvv(matches, project, output.size > 0, 1);
}

static struct warren_error *meddle(struct warren_expr **matches, void *unused, struct warren_state *state) {
    return warren_registers_store_value(state, "rax", 0);
}

struct warren_error *warren_plugin_init(struct warren_plugin *plugin) {
    struct warren_predicate_options options = {sizeof options, test, warren_plugin_project(plugin)};
    struct warren_error *error = warren_plugin_add_predicate(plugin, "printed", &options);
    options.test = meddle;
    return error ? error : warren_plugin_add_predicate(plugin, "meddles", &options);
}
"""


@pytest.fixture
def plugins(example):
    return example("answer_plugin.c").parent


def test_only_the_public_api_is_exported(installed):
    (library,) = installed.rglob("libwarren.so")
    listing = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    headers = "".join(header.read_text() for header in installed.rglob("*.h"))
    headers += (ROOT / "client/lib/api/binding.h").read_text()  # what the Python package calls besides
    exported = [name for name in listing.split() if not name.startswith(("__start_", "__stop_"))]
    assert exported and [name for name in exported if f"{name}(" not in headers] == []
    assert warren("--version", tool=(installed / "bin" / "warren",)).returncode == 0


def test_a_plugin_on_a_two_worker_cluster(guest, plugins, example, tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.coordinator()
        for _ in range(2):
            cluster.worker("--plugins", plugins)
        submit = ("submit", guest("steered.c"), *SOME_INPUT)
        job = cluster(*submit, "--plugin", PLUGIN, "--find", "stdout:returned").strip()
        (found,) = cluster.wait(job).records
        assert found.stdin[0] == ord("r") and found.symbols == {"reply_0": (42).to_bytes(4, "big")}
        assert any('"reply" of the plugin answer_plugin' in line for line in found.assumes)

        command = [example("attach.c"), cluster.endpoint, tmp_path / "keys", job, plugins, "report"]
        assert "call" in subprocess.check_output(command, text=True)
        command[-1] = "nowhere"
        failed = subprocess.run(command, capture_output=True, text=True)
        assert (failed.returncode, failed.stdout, len(failed.stderr.splitlines())) == (1, "", 1)

        lacking = cluster.wait(cluster(*submit, "--plugin", "absent").strip())
        assert not lacking.complete and f"has no file {plugins}/absent.so" in lacking.reasons[0]


def test_a_predicate_forks_off_the_inputs_that_match(guest, plugins):
    options = ("--plugins", plugins, "--plugin", f"{PLUGIN},watch=report", "--find", "plugin:answered")
    (found,) = explore(guest("steered.c"), *SOME_INPUT, *options).records
    assert found.stdin[0] == ord("n") and sum(found.stdin[1:3]) % 256 == 42
    assert not any("hook" in line for line in found.assumes)


def test_a_predicate_without_addresses_sees_every_block(guest, example, tmp_path):
    source = tmp_path / "watch_plugin.c"
    source.write_text(EVERY_BLOCK)
    options = (*SOME_INPUT, "--plugins", example(source).parent, "--plugin", "watch_plugin")
    (found,) = explore(guest("steered.c"), *options, "--find", "plugin:printed").records
    assert found.stdout.startswith(b"number") and found.exit is None
    result = explore(guest("steered.c"), *options, "--find", "plugin:meddles")
    assert not result.complete and "must not change" in " ".join(result.reasons)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--plugin", "../answer_plugin"), "a plugin's name"),
        (("--plugin", "answer_plugin:function"), "KEY=VALUE"),
        (("--plugin", PLUGIN, "--plugin", PLUGIN), "twice"),
        (("--find", "plugin:answered"), "needs --plugin"),
    ],
)
def test_a_bad_plugin_option_gets_one_message(guest, options, message):
    assert message in refusal("explore", guest("steered.c"), "--workers", 1, *options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--plugin", "answer_plugin"), "it needs a function"),
        (("--plugin", f"{PLUGIN},colour=red"), 'no parameter "colour'),
        (("--plugin", PLUGIN, "--find", "plugin:other"), 'predicate "other"'),
    ],
)
def test_a_plugin_that_cannot_serve_fails_the_job(guest, plugins, options, message):
    result = explore(guest("steered.c"), *SOME_INPUT, "--plugins", plugins, *options)
    assert result.status == 3 and message in result.reasons[0]
