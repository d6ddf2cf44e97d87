"""Fixtures that build guests. To run Warren and replay its answers, import from harness.py:

def test_maze(guest):
    program = guest("maze.c", "-O2")
    result = explore(program, "--stdin", "sym:48", "--find", "stdout:granted")
    assert b"granted" in replay(program, result.records[0]).stdout
"""

import functools

import pytest

pytest.register_assert_rewrite("harness")

from harness import compile_guest  # noqa: E402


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
