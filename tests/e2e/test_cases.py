"""Every case of tests/targets/cases.toml but the large ones, and those of test_search.py."""

import pytest

from cases import select
from harness import explore


def each(*groups):
    return pytest.mark.parametrize("case", select(*groups), ids=lambda case: case.name)


def hold(case, guest, *options, workers):
    program = case.program or guest(case.source, case.cflags, case.cc)
    result = explore(program, *options, *case.arguments(), workers=workers)
    case.check(program, result)
    assert result.complete, result


@each("core")
@pytest.mark.parametrize(("libc", "workers"), [("summary", 1), ("real", 2)])
def test_core(case, guest, libc, workers):
    hold(case, guest, "--libc", libc, workers=workers)


@each("real", "merge", "arch")
def test_with_default_settings(case, guest):
    hold(case, guest, workers=2)
