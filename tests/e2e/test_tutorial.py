"""The commands in docs/tutorial.md work, and print what it shows."""

import os
import re
import subprocess

import pytest

from harness import PATIENCE, ROOT, WARREN

SECTIONS = (ROOT / "docs" / "tutorial.md").read_text().split("\n## ")[1:]


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.splitlines()[0])
def test_section(section, tmp_path):
    session = "".join(re.findall(r"```console\n(.*?)```", section, re.DOTALL))
    steps = re.split(r"^\$ ", session.replace("/tmp/", f"{tmp_path}/"), flags=re.MULTILINE)[1:]
    assert steps
    environment = os.environ | {"PATH": f"{WARREN.parent}:{os.environ['PATH']}"}
    for step in steps:
        command, *shown = step.splitlines()
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=ROOT,
            env=environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done
        assert all(line in done.stdout for line in shown), done
