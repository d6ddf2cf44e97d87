"""What `cmake --install` and `cpack` make of this build. tests/deploy has the slower tests."""

import re
import subprocess
from pathlib import Path

import pytest

from cases import select
from harness import ROOT, WARREN, explore, warren


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    if b"__asan_init" in WARREN.read_bytes():
        pytest.skip("a sanitized build is not packaged")
    folder = tmp_path_factory.mktemp("deb")
    output("cpack", "--config", WARREN.parent / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("warren_*.deb")
    return package


@pytest.fixture(scope="module")
def usr(deb):
    output("dpkg-deb", "--extract", deb, deb.parent / "root")
    return deb.parent / "root" / "usr"


def binaries(usr):
    return [usr / "bin/warren", *usr.rglob("*.so")]


def test_the_packaged_program_solves_from_another_folder(usr, guest, tmp_path):
    for case in select("maze", "sort-6", "crc-6"):
        program = guest(case.source, case.cflags, case.cc)
        case.check(program, explore(program, *case.arguments(), tool=[usr / "bin/warren"], cwd=tmp_path))


def test_nothing_points_back_into_the_build(usr):
    for binary in binaries(usr):
        assert set(re.findall(r"PATH.*\[(?!\$ORIGIN).*", output("readelf", "--dynamic", binary))) == set()
        for found in re.findall(r"libpyvex.so => (\S+)", output("ldd", binary)):
            assert Path(found).resolve().is_relative_to(usr)
    for path in usr.rglob("*"):
        if path.is_file() and not (content := path.read_bytes()).startswith(b"\x7fELF"):
            assert f"{ROOT}/".encode() not in content and f"{WARREN.parent}/".encode() not in content, path


def test_the_package_depends_on_the_libraries_that_it_loads(deb, usr):
    def files_of(packages):
        return {Path(line).name for line in output("dpkg-query", "--listfiles", *packages).splitlines()}

    built_with = files_of(
        " ".join(re.findall(r"(?m)^build (.*)", (ROOT / "deploy/packages").read_text())).split()
    )
    depends = files_of(re.findall(r"(?:^|, )([^ ,\n]+)", output("dpkg-deb", "--field", deb, "Depends")))
    text = b"".join(binary.read_bytes() for binary in binaries(usr)).decode("latin-1")
    names = re.findall(r"((lib[\w+.-]+\.so)(?:\.\d+)+)\0", text)
    named = {name for name, stem in names if stem in built_with}
    assert "libz3.so.4" in named
    assert named - depends == set()


def test_cmake_finds_the_library(usr, tmp_path):
    (tmp_path / "user.c").write_text(
        "#include <stdio.h>\n#include <warren/warren.h>\nint main(void) { puts(warren_version()); }\n"
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(user C)\nfind_package(warren 0.1 REQUIRED)\n"
        "add_executable(user user.c)\ntarget_link_libraries(user warren::warren)\n"
    )
    output("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={usr}", cwd=tmp_path)
    output("ninja", "-C", tmp_path / "build")
    assert "warren " + output(tmp_path / "build/user") == warren("--version").stdout


def test_the_manual_page_has_every_command_and_option(usr):
    page = output("zcat", usr / "share/man/man1/warren.1.gz").replace("\\-", "-")
    tables = "".join((ROOT / "client/cli" / name).read_text() for name in ("command.c", "options.c"))
    commands = re.findall(r'^    \{"([a-z ]+)", "', tables, re.MULTILINE)
    options = re.findall(r'^    \{OPTIONS_[\w |]+, "([a-z-]+)"', tables, re.MULTILINE)
    assert "stash move" in commands and "find" in options
    assert [name for name in commands if f'.SS "warren {name} ' not in page] == []
    assert [name for name in options if f"\\fB--{name}\\fR" not in page] == ["help"]


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("coo", "coordinator"),
        ("key re", "revoke"),
        ("explore a.out --num", "--num-find"),
        ("stash move 1 --li", "--limit"),
        ("explore --libc ", "auto summary real"),
        ("explore ", ""),
        ("explore a.out -- --num", ""),
    ],
)
def test_completion(usr, line, offers):
    script = """source "$0"; COMP_WORDS=(warren "$@"); COMP_CWORD=$#
                _warren warren "${COMP_WORDS[-1]}"; echo "${COMPREPLY[*]}" """
    file = usr / "share/bash-completion/completions/warren"
    assert output("bash", "-c", script, file, *line.split(" ")) == offers + "\n"
