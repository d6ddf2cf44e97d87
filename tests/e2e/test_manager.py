"""The manager's examples against the installed library, and `warren debug`."""

import json
import subprocess

from cluster import Cluster
from harness import WARREN, explore, refusal, warren


def test_the_example_steps_and_explores(guest, example):
    program = guest("managed.c")
    fork, found = subprocess.check_output([example("explore.c"), program, "granted"], text=True).splitlines()
    assert fork.startswith("2 states after")
    assert subprocess.run([program], input=bytes.fromhex(found), capture_output=True).stdout == b"granted\n"
    lines = subprocess.check_output([example("explore.c"), program, "never"], text=True).splitlines()
    assert lines[1:] == ["no input prints that"]


def test_the_installed_library_finds_its_workers(guest, example):
    program = guest("fanout.c", "-DN=13")
    done = subprocess.check_output([example("explore.c"), program, "never"], text=True)
    assert done.endswith("no input prints that\n")


def test_the_example_uses_a_plugin_on_two_workers(guest, example, tmp_path):
    plugins = example("answer_plugin.c").parent
    with Cluster(tmp_path) as cluster:
        cluster.coordinator()
        for _ in range(2):
            cluster.worker("--plugins", plugins)
        plugin = "answer_plugin:function=never_returns,answer=42,watch=report"
        command = [
            example("cluster.c"),
            cluster.endpoint,
            tmp_path / "keys",
            plugins,
            plugin,
            guest("steered.c"),
        ]
        job, assumption = subprocess.check_output([*command, "stdout:returned"], text=True).splitlines()
        assert "of the plugin answer_plugin" in assumption
        (found,) = cluster.wait(job).records
        assert found.stdin[0] == ord("r")
        job = subprocess.check_output([*command, "plugin:answered"], text=True).strip()
        (found,) = cluster.wait(job).records
        assert sum(found.stdin[1:3]) % 256 == 42


def test_debug_prompts_at_a_stored_state(guest, tmp_path):
    store = ("--store", tmp_path / "store")
    explore(guest("managed.c"), "--stdin", "sym:10", *store, "--", "rough")

    def debug(stash, commands):
        state = json.loads(warren("stash", "list", 1, stash, "--json", "--limit", 1, *store).stdout)["id"]
        command = [str(word) for word in (WARREN, "debug", 1, state, *store)]
        return subprocess.check_output(command, input=commands, text=True)

    text = debug("errored", "print eax\nbacktrace\njump\nstep 100\n")
    assert text.startswith("error: ") and "9999" in text and "0x0000270f\n" in text
    assert "(main+" in text and "\n  2 at " in text
    assert debug("crashed", "").startswith("crashed at ")
    text = debug("deadended", "output\nstep\n")
    assert "exit code" in text and "it has no successor" in text
    assert "no state 99999" in refusal("debug", 1, 99999, *store)


def test_counting_paths_on_two_workers(example, guest):
    program = guest("fanout.c", "-O0 -DN=13")
    assert subprocess.check_output([example("count_paths.c"), program, "sym:13", "2"]) == b"8192\n"
