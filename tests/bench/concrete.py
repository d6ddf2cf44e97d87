"""Times concrete code natively, in Warren and in bare Unicorn, on the routines of tests/targets/routines.c.

Warren's time is that of the whole process, and Unicorn's only that of its run from main to printf.
Run it with an interpreter that can import unicorn and elftools, as one that has angr can.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import x86_const as x86

sys.path.append(str(Path(__file__).parents[1] / "e2e"))
from harness import compile_guest, explore

ROUTINES = ["a hash", "a compressor", "a sort", "an interpreter"]
ROUNDS, RUNS, MEMORY = 3000, 3, 16 << 20


def run_natively(program: Path) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run([program], input=b"0", capture_output=True, check=True).stdout
    return time.perf_counter() - start, output


def run_in_warren(program: Path) -> tuple[float, bytes]:
    result = explore(program, "--stdin", "text:0", workers=1)
    return result.seconds, result.records[0].stdout


def run_in_unicorn(program: Path) -> tuple[float, bytes]:
    emulator = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
    emulator.mem_map(0, MEMORY, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
    with program.open("rb") as file:
        elf = ELFFile(file)
        symbols = {s.name: s["st_value"] for s in elf.get_section_by_name(".symtab").iter_symbols()}
        for segment in elf.iter_segments("PT_LOAD"):
            emulator.mem_write(segment["p_vaddr"], segment.data())
            if segment["p_flags"] & 1:
                emulator.mem_protect(segment["p_vaddr"], segment["p_memsz"] + 0xFFF & ~0xFFF)
    emulator.mem_write(symbols["read"], b"\x48\x89\xd0\xc3")  # returns the size asked for
    emulator.reg_write(x86.UC_X86_REG_RSP, MEMORY - 8)
    start = time.perf_counter()
    emulator.emu_start(symbols["main"], symbols["printf"])
    return time.perf_counter() - start, b"%08x\n" % emulator.reg_read(x86.UC_X86_REG_ESI)


def main() -> None:
    print(f"| Routine | Native | Warren | Unicorn {unicorn.__version__} | Ratio |\n|---|---|---|---|---|")
    ratios = []
    for number, name in enumerate(ROUTINES, 1):
        with tempfile.TemporaryDirectory() as folder:
            flags = f"-O2 -static -DROUNDS={ROUNDS} -DROUTINE={number}"
            program = compile_guest("routines.c", flags, None, Path(folder))
            runs = [
                [run(program) for _ in range(RUNS)] for run in (run_natively, run_in_warren, run_in_unicorn)
            ]
        assert len({output for each in runs for _, output in each}) == 1, runs
        native, ours, theirs = (statistics.median(seconds for seconds, _ in each) for each in runs)
        ratios.append(theirs / ours)
        print(
            f"| {name} | {native:.3f} s | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f} |", flush=True
        )
    print(f"\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios):.1f}.")


if __name__ == "__main__":
    main()
