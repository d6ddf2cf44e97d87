"""PE programs from MinGW. With WARREN_FULL, answers are also replayed on Wine, if it is installed."""

import itertools
import os
import shutil
import struct
import subprocess

import pytest

from harness import PATIENCE, TARGETS, explore, refusal

X86, X86_64 = "i686", "x86_64"
RUNTIMES = {
    "mingw": "",
    "msvcrt": "-D__USE_MINGW_ANSI_STDIO=0",
    "ucrt": "-D_UCRT -D__MSVCRT_VERSION__=0xe00 -nodefaultlibs "
    "-Wl,--start-group -lmingw32 -lgcc -lgcc_eh -lmingwex -lucrt -lkernel32 -Wl,--end-group",
}
EVERY_BUILD = pytest.mark.parametrize(
    ("processor", "runtime"), list(itertools.product([X86, X86_64], RUNTIMES))
)
HEADERS = "#include <stdio.h>\n#include <string.h>\n#include <windows.h>\n"


@pytest.fixture(scope="module")
def mingw(tmp_path_factory):
    """mingw(NAME or TEXT, PROCESSOR, FLAGS) builds a PE file."""

    def build(source, processor=X86_64, flags=RUNTIMES["msvcrt"]):
        program = tmp_path_factory.mktemp("windows") / "program.exe"
        text = (TARGETS / source).read_text() if source.endswith(".c") else source
        command = [f"{processor}-w64-mingw32-gcc", "-O1", "-xc", "-", *flags.split(), "-o", program]
        subprocess.run(command, input=text, text=True, check=True)
        return program

    return build


@pytest.fixture(scope="module")
def console(mingw):
    return mingw("console.c")


def check_on_wine(program, record):
    is_narrow = program.read_bytes()[0x84:0x86] == b"\x4c\x01"
    if not os.environ.get("WARREN_FULL") or not shutil.which("wine"):
        return
    if is_narrow and not os.path.exists("/usr/lib/i386-linux-gnu/wine"):
        return
    variables = {name: value.decode() for name, value in record.env.items()}
    done = subprocess.run(
        ["wine", program, *record.args],
        input=record.stdin,
        env=os.environ | variables | {"WINEDEBUG": "-all"},
        cwd=program.parent,
        stdout=subprocess.PIPE,
        timeout=PATIENCE,
    )
    assert done.stdout.startswith(record.stdout)
    assert record.exit is None or (done.stdout, done.returncode) == (record.stdout, record.exit)


@EVERY_BUILD
def test_a_console_program_is_solved(mingw, processor, runtime):
    program = mingw("console.c", processor, RUNTIMES[runtime])
    [record] = explore(program, "--stdin", "sym:12", "--find", "exit:0").records
    assert b"HAZEL" in record.stdin.upper() and b"407" in record.stdin and record.assumes == []
    assert record.stdout == b"name and code: granted to HAZEL, 00407\r\n"
    check_on_wine(program, record)


@EVERY_BUILD
def test_the_runtime_behaves_as_on_windows(mingw, processor, runtime):
    program = mingw("windows_tour.c", processor, f"-fno-builtin {RUNTIMES[runtime]}")
    text = b"a\r\nb\r\r\nc\rd\x1ae"
    result = explore(program, "--stdin", f"hex:{text.hex()}", "--env", "COLOUR=text:red", "--", "one two")
    assert result.reasons == []
    [record] = result.records
    lines = [
        "12 42 2 one two red",
        "-5 4000000000 123456789ab 4 5 6 3.14 0.25|   ab|c  |",
        "1 0",
        "3 -12 7 word 3",
        "3 123",
        "2147483647 1 9",
        "1 -2",
        "41 61",
        "4 8 128 0 81",
        "123 -1",
        "4 3 1",
        "610a620d0a630d64",
        "77 42 4 0 1",
        "raw\ntext",
        "4\ngoodbye\n",
    ]
    assert (record.stdout.decode(), record.exit) == ("\r\n".join(lines), 3)
    check_on_wine(program, record)


def test_symbolic_text_is_translated_exactly(mingw):
    """Every input over these four bytes has a path of its own, or shares one that reads the same."""
    program = mingw(
        """#include <stdio.h>
        int main(void) {
            for (int byte; (byte = getchar()) != EOF;)
                if (byte == 13) fputs("R", stdout);
                else if (byte == '\\n') puts(""); else fputs("-", stdout);
        }""",
        flags="-O0",
    )

    def printed(raw):
        read = raw.split(b"\x1a")[0].replace(b"\r\n", b"\n")
        return b"".join({13: b"R", 10: b"\r\n"}.get(byte, b"-") for byte in read)

    result = explore(program, "--stdin", "sym:5")
    assert result.complete
    assert all(record.stdout == printed(record.stdin) for record in result.records)
    possible = {printed(bytes(raw)) for raw in itertools.product(b"a\r\n\x1a", repeat=5)}
    assert {record.stdout for record in result.records} == possible


def test_read_translates_too(mingw):
    program = mingw(
        "#include <io.h>\nint main(void) { char t[8]; _write(1, t, _read(0, t, 8)); return _read(0, t, 8); }"
    )
    [record] = explore(program, "--stdin", "text:a\r\nb\x1ac").records
    assert (record.stdout, record.exit) == (b"a\r\nb", 0)
    check_on_wine(program, record)


def test_a_symbolic_line_feed_is_printed_with_a_return(mingw):
    program = mingw("#include <stdio.h>\nint main(void) { putchar(getchar()); putchar('!'); }")
    [record] = explore(program, "--stdin", "sym:1", "--find", "stdout:\r\n!").records
    assert record.stdin == b"\n"


def test_files_arguments_and_the_rest_of_the_system_are_named_when_reached(mingw):
    program = mingw(
        HEADERS
        + """__declspec(dllimport) extern int _daylight;
        int main(int count, char **arguments) {
            switch (fgetc(fopen(".\\\\KEY.txt", "rb"))) {
            case 'b': return Beep(1, 1);
            case 'v': return _daylight;
            case 'l': return strlen(GetCommandLineA());
            case 'p': return **(char **)(__readgsqword(0x60) + 0x18);
            case 'f': return printf("%e", 1.0);
            case 'c': return *(volatile int *)0;
            }
            return !strcmp(arguments[1], "yes") ? 7 : 0;
        }"""
    )
    result = explore(program, "--file", "key.txt=sym:1", "--", "sym:3")
    reasons = " ".join(result.reasons)
    for cause in ["Beep of KERNEL32.dll", "_daylight of msvcrt.dll", "command line", "modules", "exponent"]:
        assert cause in reasons
    [crash] = [record for record in result.records if record.stash == "crashed"]
    assert crash.files == {"key.txt": b"c"} and "exception handler" in crash.assumes[0]
    [record] = explore(program, "--file", "key.txt=sym:1", "--find", "exit:7", "--", "sym:3").records
    assert record.args == [b"yes"]


@pytest.mark.parametrize("processor", [X86, X86_64])
def test_a_function_of_a_dll_is_called_after_its_initialisers(mingw, processor):
    library = mingw(
        """static volatile int key;
        __attribute__((constructor)) static void first(void) { key = 4; }
        int __stdcall DllMain(void *module, unsigned reason, void *reserved) { key *= 10; return 1; }
        __declspec(dllexport) int check(int a, int b, int c, int d, int e, char *f) {
            return a + b + c + d + e + *f == key + 100;
        }""",
        processor,
        "-shared -s",
    )
    assert "--call" in refusal("explore", library)
    [record] = explore(library, "--call", "check(1,2,3,4,5,&$f:1)", "--find", "return:eax == 1").records
    assert record.symbols == {"f": bytes([125])}


def test_symbols_are_places(console):
    assert explore(console, "--stdin", "sym:1", "--find", "main").verdict == "found"
    assert "summary" in refusal("explore", console, "--libc", "real")


# Offsets from the PE signature of a 64-bit file.
MACHINE, SECTION_COUNT, MAGIC, ENTRY, BASE, SUBSYSTEM, IMPORTS, DOT_NET, SECTIONS = (
    4,
    6,
    24,
    40,
    48,
    92,
    144,
    248,
    264,
)


@pytest.mark.parametrize(
    ("offset", "form", "value", "cause"),
    [
        (0, "2s", b"NE", "16-bit Windows"),
        (MACHINE, "H", 0xAA64, "PE file for AArch64"),
        (MACHINE, "H", 0x1C4, "PE file for ARM"),
        (MACHINE, "H", 0x1234, "unknown processor"),
        (SECTION_COUNT, "H", 0, "table of sections"),
        (MAGIC, "H", 0x10B, "word size"),
        (ENTRY, "I", 1 << 30, "entry point"),
        (BASE, "Q", 1 << 63, "address space"),
        (SUBSYSTEM, "H", 10, "UEFI"),
        (IMPORTS, "I", 1 << 30, "imports"),
        (DOT_NET, "I", 0x1000, ".NET"),
        (SECTIONS + 12, "I", 0, "overlap"),
    ],
)
def test_a_bad_header_is_refused(console, tmp_path, offset, form, value, cause):
    data = bytearray(console.read_bytes())
    struct.pack_into("<" + form, data, struct.unpack_from("<I", data, 0x3C)[0] + offset, value)
    (tmp_path / "bad.exe").write_bytes(data)
    assert cause in refusal("explore", tmp_path / "bad.exe")


@pytest.mark.parametrize("size", [2, 100, 300, 5000])
def test_a_cut_program_is_refused(console, tmp_path, size):
    (tmp_path / "cut.exe").write_bytes(console.read_bytes()[:size])
    assert "cut short" in refusal("explore", tmp_path / "cut.exe")
