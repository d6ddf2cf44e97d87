"""Images for the tests. WARREN_BASE and WARREN_IMAGE name ones that exist, in place of building them."""

import contextlib
import os
import shutil
import subprocess

import pytest

from cluster import Cluster
from deployment import output, unique_name
from harness import ROOT


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """Debian 12 from debootstrap, so that no registry is needed."""
    if name := os.environ.get("WARREN_BASE"):
        yield name
        return
    name, folder = unique_name(), tmp_path_factory.mktemp("base") / "root"
    output("debootstrap", "--variant=minbase", "--include=ca-certificates", "bookworm", folder)
    # It must trust whatever mirrors this host does.
    shutil.copytree(
        "/usr/local/share/ca-certificates", folder / "usr/local/share/ca-certificates", dirs_exist_ok=True
    )
    output("chroot", folder, "sh", "-c", "update-ca-certificates && apt-get clean")
    with subprocess.Popen(["tar", "--create", "--directory", folder, "."], stdout=subprocess.PIPE) as tar:
        output("docker", "import", "-", name, stdin=tar.stdout)
    shutil.rmtree(folder)
    yield name
    output("docker", "rmi", name)


@pytest.fixture(scope="session")
def image(request):
    if name := os.environ.get("WARREN_IMAGE"):
        yield name
        return
    name, base = f"{unique_name()}:test", request.getfixturevalue("base")
    build = (
        "docker",
        "build",
        "--force-rm",
        "--network=host",
        "--file=deploy/Dockerfile",
        f"--build-arg=BASE={base}",
    )
    with contextlib.ExitStack() as images:
        # The first stage has a name only so that it can be removed.
        for tag, options in ((f"{name}-build", ["--target=build"]), (name, [])):
            output(*build, *options, "--tag", tag, ".", cwd=ROOT)
            images.callback(output, "docker", "rmi", tag)
        yield name


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        yield cluster
