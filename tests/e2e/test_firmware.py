"""Raw images, Intel HEX and bare-metal ELF files."""

import subprocess

import pytest

from harness import TARGETS, explore, refusal, warren

BUILD = f"-ffreestanding -nostdlib -static -fno-pie -no-pie -Wl,--build-id=none -T {TARGETS}/firmware.ld"
DEVICE = ["--device", "0x40004400:0x400", "--console", "0x40004404"]
RAM = ["--ram", "0x20000000:20K"]
ARM = "arm-linux-gnueabihf"
X86_HEX = ["--arch", "x86", *RAM, *DEVICE]


def convert(program, kind, tool="objcopy"):
    subprocess.run([tool, "-O", kind, program, program.with_suffix(f".{kind}")], check=True)
    return program.with_suffix(f".{kind}")


def password(record):
    return bytes(value[0] for name, value in record.symbols.items() if name.endswith("@0x40004404"))


def record_of(kind, offset, data=b""):
    fields = bytes([len(data), offset >> 8, offset & 0xFF, kind]) + data
    return f":{fields.hex().upper()}{-sum(fields) & 0xFF:02X}"


@pytest.fixture(scope="module")
def x86(guest):
    return guest("firmware.c", f"-O1 {BUILD}", "i686-linux-gnu-gcc")


@pytest.mark.parametrize("kind", ["elf", "ihex", "binary"])
def test_each_format_gives_the_password(x86, kind):
    entry = int.from_bytes(x86.read_bytes()[24:28], "little")
    options = {
        "elf": [x86, *RAM, *DEVICE],
        "ihex": [convert(x86, "ihex"), *X86_HEX],
        "binary": [convert(x86, "binary"), *X86_HEX, "--base", "0x8000000", "--entry", hex(entry)],
    }
    [record] = explore(*options[kind], "--find", "stdout:granted").records
    assert (password(record), record.assumes) == (b"burrow42", [])
    assert [name.split("@")[0] for name in record.symbols] == [
        f"read{n + 1}" for n in range(len(record.symbols))
    ]


@pytest.mark.parametrize("flags", ["-O0 -mcpu=cortex-m4", "-O2 -mcpu=cortex-m3", "-Os -mcpu=cortex-m0"])
def test_a_cortex_m_gives_its_password_to_unicorn_too(guest, flags):
    program = guest("firmware.c", f"{flags} -mfloat-abi=soft {BUILD}", f"{ARM}-gcc")
    image, text = (convert(program, kind, f"{ARM}-objcopy") for kind in ["binary", "ihex"])
    board = guest("cortex_board.c", "-lunicorn")
    for file in [[program], [text], [image, "--base", "0x8000000"]]:
        [record] = explore(*file, "--arch", "cortex-m", *DEVICE, "--find", "stdout:granted").records
        assert (password(record), record.assumes) == (b"burrow42", [])
        reads = [f"{name.split('@')[1]}={value[::-1].hex()}" for name, value in record.symbols.items()]
        assert b"granted" in subprocess.check_output([board, image, *reads])
    result = explore(image, "--base", "0x8000000", "--arch", "cortex-m", *DEVICE, "--timeout", 60)
    assert result.complete and len(result.records) == 2


@pytest.mark.parametrize(
    ("arch", "triple", "flags"),
    [
        ("arm", ARM, "-marm"),
        ("aarch64", "aarch64-linux-gnu", ""),
        ("mips", "mips-linux-gnu", "-mno-abicalls -fno-pic -G0"),
        ("ppc64le", "powerpc64le-linux-gnu", ""),
        ("s390x", "s390x-linux-gnu", ""),
    ],
)
def test_an_image_starts_in_a_c_function(guest, arch, triple, flags):
    program = guest("firmware.c", f"-O0 {flags} {BUILD}", f"{triple}-gcc")
    image = convert(program, "ihex", f"{triple}-objcopy")
    [record] = explore(image, "--arch", arch, *RAM, *DEVICE, "--find", "stdout:granted").records
    lowest = -1 if arch in ("mips", "s390x") else 0
    assert (
        bytes(value[lowest] for name, value in record.symbols.items() if name.endswith("04")) == b"burrow42"
    )


def test_a_cortex_m_has_its_system_instructions_and_registers(guest_from_text):
    source = """
        #define PORT ((volatile unsigned *)0x40004400)
        #define GET(name) ({ unsigned value; asm volatile("mrs %0, " name : "=r"(value)); value; })
        #define SET(name, value) asm volatile("msr " name ", %0" : : "r"(value))
        extern char stack_top[];
        void __attribute__((noinline)) done(void) { for (;;) asm volatile("wfi"); }
        void reset(void) {
            *(volatile unsigned *)0xe000e100 = 1;
            asm volatile("cpsid i; dsb; isb");
            PORT[1] = GET("primask");
            asm volatile("cpsie i");
            PORT[1] = GET("primask");
            SET("basepri", 0x40);
            SET("basepri_max", 0x80);
            PORT[1] = GET("basepri");
            SET("psp", 0x20001000);
            unsigned main_stack = GET("msp"), stack;
            SET("control", 2);
            asm volatile("mov %0, sp" : "=r"(stack));
            PORT[1] = stack == 0x20001000 && GET("msp") == main_stack;
            while (!(PORT[0] & 1)) asm volatile("wfe");
            done();
        }
        __attribute__((section(".vectors"), used)) static const void *const vectors[] = {stack_top, reset};"""
    program = guest_from_text(source, f"-O1 -mcpu=cortex-m3 -mfloat-abi=soft {BUILD}", f"{ARM}-gcc")
    image = [convert(program, "binary", f"{ARM}-objcopy"), "--base", "0x8000000", "--arch", "cortex-m"]
    result = explore(*image, *DEVICE, "--timeout", 60)
    assert (result.verdict, result.assumes) == ("exhausted", ["no interrupt comes"])
    assert {record.stdout for record in result.records} == {b"\1\0\x40\1"}
    symbols = subprocess.check_output([f"{ARM}-nm", program], text=True).split()
    address = int(symbols[symbols.index("done") - 2], 16)
    for place in [address & ~1, address | 1]:
        assert explore(*image, *DEVICE, "--find", hex(place)).verdict == "found"
    halted = explore(*image, *DEVICE, "--find", "exit:0")
    assert (halted.verdict, halted.assumes) == ("found", ["no interrupt comes"])
    assert "check --base" in refusal("explore", *image, "--base", "0")


def test_a_prompt_that_asks_for_ever_does_not_starve_the_search(guest_from_text):
    source = """
        #define PORT ((volatile unsigned *)0x40004400)
        static int get(void) { while (!(PORT[0] & 1)) PORT[2] = 0xaaaa; return PORT[1] & 255; }
        void reset(void) {
            for (char line[16] = "";; PORT[1] = '?') {
                int i = 0;
                for (int byte; i < 15 && (byte = get()) != 10;) line[i++] = byte;
                line[i] = 0;
                for (i = 0; line[i] == "sesame"[i]; i++)
                    if (!line[i]) PORT[1] = '!';
            }
        }"""
    program = guest_from_text(source, f"-O1 {BUILD}", "i686-linux-gnu-gcc")
    [record] = explore(program, *RAM, *DEVICE, "--find", "stdout:!", "--timeout", 60).records
    assert b"sesame" in password(record)


def test_polling_and_halting_add_no_paths(x86):
    result = explore(x86, *RAM, *DEVICE, "--timeout", 20)
    assert (result.verdict, result.complete) == ("exhausted", True)
    assert {record.stdout for record in result.records} == {b"password: denied\n", b"password: granted\n"}
    assert len(result.records) <= 2


def test_a_poll_that_counts_is_not_dropped(guest_from_text):
    source = """
        #define PORT ((volatile unsigned *)0x40004400)
        void reset(void) {
            unsigned tries = 0;
            while (tries < 9 && !(PORT[0] & 1)) tries++;
            PORT[1] = '0' + tries;
            for (;;) continue;
        }"""
    result = explore(guest_from_text(source, f"-O1 {BUILD}", "i686-linux-gnu-gcc"), *RAM, *DEVICE)
    assert sorted(record.stdout for record in result.records) == [b"%d" % n for n in range(10)]


def test_an_instruction_that_forks_after_a_read_reads_once(tmp_path):
    # xor edx, edx; mov eax, 100; div dword [0x9000]; mov [0x9004], al; jmp $
    (tmp_path / "image").write_bytes(bytes.fromhex("31d2 b864000000 f73500900000 a204900000 ebfe"))
    board = ["--arch", "x86", "--base", "0x1234", "--entry", "0x1234", "--device", "0x9000:8"]
    result = explore(tmp_path / "image", *board, "--console", "0x9004")
    assert result.stashes == {"crashed": 1, "deadended": 1}
    for record in result.records:
        [divisor] = [int.from_bytes(value, "little") for value in record.symbols.values()]
        assert record.stdout == (bytes([100 // divisor]) if divisor else b"")
    assert explore(tmp_path / "image", *board, "--find", "crash").verdict == "found"


def test_undeclared_memory_is_a_crash_that_says_so(x86):
    [record] = explore(x86, *RAM).records
    assert record.stash == "crashed" and "declared" in record.assumes[0]


def test_a_search_on_the_wrong_board_says_what_to_check(x86):
    report = warren("explore", x86, *RAM, "--find", "stdout:granted").stdout
    assert "SIGSEGV" in report and "missing --ram or --device" in report
    assert "--console" in warren("explore", x86, *RAM, *DEVICE[:2], "--find", "stdout:granted").stdout


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n" + text.replace("\n", " \t\n\n"),
        lambda text: "\ufeff" + text.lower().rstrip(),
        lambda text: text + "\x1a",
    ],
    ids=["crlf", "cr", "blanks", "mark-lower-unended", "dos-end"],
)
def test_hex_as_people_save_it(x86, tmp_path, change):
    (tmp_path / "saved.hex").write_bytes(change(convert(x86, "ihex").read_text()).encode())
    [record] = explore(tmp_path / "saved.hex", *X86_HEX, "--find", "stdout:granted").records
    assert password(record) == b"burrow42"


DATA, END = record_of(0, 0x100, b"\xeb\xfe"), record_of(1, 0)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([DATA, DATA[:-2] + "00", END], "line 2: the checksum is 00"),
        ([record_of(0, 0x101, b"a"), "", DATA, END], "line 3: it overlaps line 1 at 0x101"),
        ([DATA], "line 1: the file ends with no end-of-file record"),
        ([DATA, DATA[:-3]], "line 2: the record has 11 digits"),
        ([DATA, END, DATA], "line 3: there is more after"),
        ([DATA, DATA[1:], END], "line 2: a record must start with a colon"),
        ([DATA, ":0G", END], "line 2: character 3"),
        ([record_of(9, 0), END], "line 1: Intel HEX has no record of type 09"),
        ([record_of(4, 0, b"a"), END], "line 1: a record of type 04 has 2 bytes"),
        ([record_of(2, 0, b"aa"), record_of(0, 0xFFFF, b"aa"), END], "line 2: its bytes run past"),
        ([END], "no data"),
        ([DATA, END], "give --entry"),
    ],
)
def test_bad_hex_names_its_line(tmp_path, lines, message):
    (tmp_path / "bad.hex").write_text("\r\n".join(lines) + "\r\n")
    assert message in refusal("explore", tmp_path / "bad.hex", "--arch", "x86")


RAW = "--arch x86 --base 1000 --entry 1000"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give --arch and --base"),
        ("--arch x86", "needs --base"),
        ("--base 0", "needs --arch"),
        ("--arch riscv --base 0", "riscv: Warren does not run that processor; it runs x86"),
        ("--arch x86 --base fffffffe", "does not fit"),
        ("--arch x86 --base 1000 --entry 0", "outside the code"),
        (f"{RAW} --ram 0x2000", "expected ADDRESS:SIZE"),
        (f"{RAW} --ram ffff0000:1M", "does not fit"),
        (f"{RAW} --device 1800:4", "shares a page of 4 KiB with the image"),
        (f"{RAW} --ram 4000:8 --device 4800:4", "shares a page of 4 KiB with RAM"),
        (f"{RAW} --console 4000", "in no --device"),
        (f"{RAW} --stdin sym:1", "its input comes from a --device"),
    ],
)
def test_a_board_that_makes_no_sense_is_refused(tmp_path, options, message):
    (tmp_path / "image").write_bytes(b"\x90" * 16)
    assert message in refusal("explore", tmp_path / "image", *options.split())


def test_a_file_must_agree_with_its_options(x86):
    assert "is for x86, not for --arch x86-64" in refusal("explore", x86, "--arch", "x86-64")
    assert "leave out --base" in refusal("explore", x86, "--base", "0")
    assert "is for Linux" in refusal("explore", "/bin/true", *RAM)
    assert "--arch" in refusal("explore", convert(x86, "ihex"))


def test_the_report_lists_the_reads(x86):
    report = warren("explore", x86, *RAM, *DEVICE, "--find", "stdout:granted").stdout
    assert report.index("read1@0x40004400") < report.index("read2@") < report.index('@0x40004404 = "b')
