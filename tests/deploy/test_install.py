"""The `core` cases, solved by Warren as it is installed from a clone and from the .deb."""

import shutil
import tempfile

from cases import select
from deployment import output
from harness import ROOT, WARREN, explore


def solve_core_cases(tool, folder):
    for case in select("core"):
        program = case.build(folder)
        case.check(program, explore(program, *case.arguments(), tool=tool, cwd=folder, workers=2))


def test_from_a_clone_that_is_then_deleted(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    output("git", "clone", ROOT, clone)
    output("cmake", "-B", "build", "-G", "Ninja", "-DWARREN_TESTS=OFF", cwd=clone)
    output("cmake", "--build", "build", cwd=clone)
    output("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
    shutil.rmtree(clone)
    solve_core_cases([prefix / "bin/warren"], tmp_path)


def test_from_the_deb_in_the_image(image, tmp_path, monkeypatch):
    """The image is a bare Debian into which apt has installed the .deb."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    run = ("docker", "run", "--rm", "--network=none")
    assert output(*run, image, "--version") == output(WARREN, "--version")
    assert output(*run, "--entrypoint=id", image, "-u") == "7170\n"
    solve_core_cases([*run, "--user=0", f"--volume={tmp_path}:{tmp_path}", image], tmp_path)
