"""Fixtures that build guests. To run Warren and replay its answers, import from harness.py:

def test_maze(guest):
    program = guest("maze.c", "-O2")
    result = explore(program, "--stdin", "sym:48", "--find", "stdout:granted")
    assert b"granted" in replay(program, result.records[0]).stdout
"""

import functools
import os
import subprocess

import pytest

pytest.register_assert_rewrite("harness")

from harness import ROOT, WARREN, compile_guest  # noqa: E402


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    """guest(SOURCE, FLAGS, cc=COMPILER) builds a file of tests/targets, once, and returns the program."""

    @functools.cache
    def build(source, flags="", cc=None):
        return compile_guest(source, flags, cc, tmp_path_factory.mktemp("guest"))

    return build


@pytest.fixture(scope="session")
def guest_from_text(guest, tmp_path_factory):
    """guest_from_text(TEXT, FLAGS, cc=COMPILER, suffix=".c") does the same for source in a string."""

    @functools.cache
    def build(text, flags="", cc=None, suffix=".c"):
        source = tmp_path_factory.mktemp("source") / f"program{suffix}"
        source.write_text(text)
        return guest(source, flags, cc)

    return build


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The prefix into which this build is installed."""
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", WARREN.parent, "--prefix", prefix], check=True, capture_output=True)
    return prefix


@pytest.fixture(scope="session")
def example(installed, tmp_path_factory):
    """example(SOURCE) builds a file of docs/examples against the installed library, and returns the program.

    A source whose name ends in _plugin.c becomes a plugin. WARREN_CC is the compiler with the build's flags.
    """
    folder = tmp_path_factory.mktemp("examples")
    (package,) = installed.rglob("warren.pc")

    @functools.cache
    def build(source):
        source = ROOT / "docs" / "examples" / source
        is_plugin = source.stem.endswith("_plugin")
        query = ["pkg-config", "--cflags", *([] if is_plugin else ["--libs"]), package]
        flags = subprocess.check_output(query, text=True).split()
        flags += ["-shared", "-fPIC"] if is_plugin else [f"-Wl,-rpath,{package.parents[1]}"]
        output = folder / (f"{source.stem}.so" if is_plugin else source.stem)
        compiler = os.environ.get("WARREN_CC", "cc").split()
        subprocess.run([*compiler, "-std=c11", "-Wall", "-Werror", source, *flags, "-o", output], check=True)
        return output

    return build
