"""Programs of every shape are loaded as the kernel and the loader would, or refused with the cause."""

import shutil
import struct
import subprocess

import pytest

from harness import explore, refusal, replay, solve

DOOR = """
#include <stdio.h>
__thread int key = 'k';
int (*volatile say)(const char *) = puts;
static const char *words[] = {"shut", "open"};
__attribute__((noinline)) void welcome(void) { say(words[say == puts]); fputs("!", stdout); }
int main(void) { if (getchar() == key) welcome(); }
"""
# Offsets in the header of a 64-bit file.
CLASS, ORDER, TYPE, MACHINE, ENTRY, SEGMENTS, SECTIONS, SEGMENT_COUNT, SECTION_COUNT = (
    4,
    5,
    16,
    18,
    24,
    32,
    40,
    56,
    60,
)


@pytest.fixture
def altered(guest_from_text, tmp_path):
    """altered((OFFSET, FORMAT, VALUE...), ...) is a program with those fields replaced."""

    def alter(*fields, size=None):
        content = bytearray(guest_from_text(DOOR, "-O1").read_bytes())
        for offset, form, *values in fields:
            struct.pack_into(f"<{form}", content, offset, *values)
        path = tmp_path / "altered"
        path.write_bytes(content[:size])
        path.chmod(0o755)
        return path

    return alter


@pytest.mark.parametrize("libc", ["summary", "real"])
@pytest.mark.parametrize(
    ("cc", "flags"),
    [
        ("gcc", "-no-pie -fno-pie"),
        ("gcc", "-fno-plt -s -Wl,-z,now,-z,pack-relative-relocs,--hash-style=sysv"),
        ("i686-linux-gnu-gcc", "-no-pie -fno-pie"),
        ("i686-linux-gnu-gcc", "-fno-pic -pie -Wl,-z,notext"),
    ],
)
def test_each_way_of_linking(guest_from_text, cc, flags, libc):
    program = guest_from_text(DOOR, f"-O1 {flags}", cc)
    [record] = solve(program, "open\n!", "--stdin", "sym:1", "--libc", libc).records
    assert record.assumes == []


@pytest.mark.parametrize("sections", [(0, 0, 0), (0xFFFF, 0xFFFF, 0xFFFF)], ids=["none", "nonsense"])
def test_section_headers_are_not_needed(altered, sections):
    program = altered((SECTIONS, "Q", sections[0]), (SECTION_COUNT, "HH", *sections[1:]))
    [record] = explore(program, "--stdin", "sym:1", "--find", "fputc").records
    assert replay(program, record).stdout == b"open\n!"


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ((0, "4s", b"MZ"), "Windows"),
        ((0, "4s", b"\xcf\xfa\xed\xfe"), "macOS"),
        ((0, "4s", b"text"), "not an ELF"),
        ((CLASS, "B", 9), "neither 32-bit nor 64-bit"),
        ((CLASS, "B", 1), "32-bit x86-64"),
        ((ORDER, "B", 0), "byte order"),
        ((TYPE, "H", 1), "object file"),
        ((TYPE, "H", 4), "core dump"),
        ((MACHINE, "H", 4), "m68k"),
        ((MACHINE, "H", 9999), "unknown processor"),
        ((ENTRY, "Q", 1 << 40), "entry point"),
        ((SEGMENTS, "Q", 1 << 63), "cut short"),
        ((SEGMENT_COUNT, "H", 0), "segments"),
    ],
)
def test_a_bad_header_is_refused(altered, field, cause):
    assert cause in refusal("explore", altered(field))


@pytest.mark.parametrize("size", [3, 40, 200, 5000, -1])
def test_a_program_that_is_cut_anywhere_is_refused(altered, size):
    assert "cut short" in refusal("explore", altered(size=size))


def test_places_by_symbol_offset_and_stub(guest_from_text):
    program = guest_from_text(DOOR, "-O1")
    listing = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    [address] = [line.split()[0] for line in listing.splitlines() if line.endswith(" welcome")]
    for place in ["welcome", "welcome+0", "fputc", "fputc@plt", address, f"{int(address, 16) - 16:#x}+16"]:
        assert [record.stdin for record in explore(program, "--stdin", "sym:1", "--find", place).records] == [
            b"k"
        ]
    for place, cause in {
        "say": "outside the program's code",
        "main+x": "not a number",
        "12z": "hexadecimal",
    }.items():
        assert cause in refusal("explore", program, "--find", place)


def test_an_address_with_two_readings_is_refused(guest_from_text):
    program = guest_from_text('__asm__(".text; .skip 0x110000"); int main(void) {}')
    assert "write 0x555555656000 if it is from objdump" in refusal("explore", program, "--find", "0x102000")


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    """bin/main needs lib/libouter.so, which needs lib/inner/libinner.so. Each finds the next by $ORIGIN."""
    root = tmp_path_factory.mktemp("application")
    (root / "lib" / "inner").mkdir(parents=True)
    (root / "bin").mkdir()
    for output, flags, text in [
        ("lib/inner/libinner.so", "-shared -fPIC", "__thread int key = 'z'; int inner(void) { return key; }"),
        (
            "lib/libouter.so",
            "-shared -fPIC -Llib/inner -linner -Wl,-rpath,$ORIGIN/inner",
            "int outer(void) { return inner() - 1; }",
        ),
        (
            "bin/main",
            "-Llib -louter -Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib",
            'int main(void) { if (getchar() == outer()) puts("open"); }',
        ),
    ]:
        source = f"#include <stdio.h>\nint inner(void), outer(void);\n{text}"
        subprocess.run(
            ["gcc", "-xc", "-", "-o", output, *flags.split()], input=source, text=True, cwd=root, check=True
        )
    return root


def test_libraries_are_found_from_their_origin(application, tmp_path):
    (tmp_path / "link").symlink_to(application / "bin" / "main")
    for program, folder in [
        (application / "bin" / "main", "/"),
        ("main", application / "bin"),
        ("link", tmp_path),
    ]:
        [record] = explore(program, "--stdin", "sym:1", "--find", "stdout:open", cwd=folder).records
        assert (record.stdin, record.assumes) == (b"y", [])


def test_a_missing_library_is_named_and_can_be_given(application, tmp_path):
    moved = shutil.copy(application / "bin" / "main", tmp_path)
    assert "libouter.so" in refusal("explore", moved)
    solve(moved, "open", "--stdin", "sym:1", "--env", f"LD_LIBRARY_PATH=text:{application}/lib")


def test_a_library_for_dlopen_is_given_as_a_file(application, guest_from_text):
    opener = guest_from_text("""
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
            int (*inner)(void) = dlsym(dlopen("./plug.so", RTLD_NOW), "inner");
            if (inner && getchar() == inner()) puts("open");
        }""")
    assert "no file ./plug.so" in " ".join(explore(opener, "--stdin", "sym:1").assumes)
    solve(opener, "open", "--stdin", "sym:1", "--file", f"plug.so=file:{application}/lib/inner/libinner.so")


def test_a_library_is_not_a_program(application):
    assert "shared library" in refusal("explore", application / "lib" / "libouter.so")


def test_a_sysroot_keeps_its_absolute_links_inside(guest_from_text, tmp_path):
    for folder in ["lib64", "opt/system", "etc"]:
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy("/lib64/ld-linux-x86-64.so.2", tmp_path / "opt" / "loader")
    (tmp_path / "lib64" / "ld-linux-x86-64.so.2").symlink_to("/opt/loader")
    options = [guest_from_text(DOOR, "-O1"), "--libc", "real", "--sysroot", tmp_path, "--stdin", "sym:1"]
    assert "libc.so.6" in refusal("explore", *options)
    shutil.copy("/lib/x86_64-linux-gnu/libc.so.6", tmp_path / "opt" / "system")
    (tmp_path / "etc" / "ld.so.conf").write_text("# local\r\n/opt/system\r\n")
    solve(options[0], "open", *options[1:])
