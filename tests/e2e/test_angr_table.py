"""Every row of docs/angr.md names a test that exists."""

import re

from harness import ROOT


def test_every_row_names_a_test():
    sources = [*(ROOT / "tests" / "unit").rglob("*_test.c"), *(ROOT / "tests" / "e2e").glob("test_*.py")]
    text = "".join(source.read_text() for source in sources)
    tests = set(re.findall(r"^(?:static void|def) (\w+)\(", text, re.MULTILINE))
    tests |= {source.name for source in sources}
    lines = (ROOT / "docs" / "angr.md").read_text().splitlines()
    rows = [
        line for line in lines if line.startswith("|") and not re.match(r"\|[-| ]+$|.*\| Tests? \|$", line)
    ]
    assert rows
    for row in rows:
        named = re.findall(r"[\w.]+", row.rstrip("| ").rpartition("|")[2])
        assert named and set(named) <= tests, row
