"""declare.py OUTPUT LIBRARY PROGRAM writes the module `_declarations`: the C headers as cffi's tables,
and where the package has those two files."""

import re
import sys
from pathlib import Path

import cffi

CLIENT = Path(__file__).resolve().parents[1]


def declarations(header: Path, seen: set[Path]) -> str:
    """Its text after that of the headers that it needs, without what only a compiler can take."""
    if header in seen:
        return ""
    seen.add(header)
    text = header.read_text()
    needed = re.findall(r"^#include <(warren/.*)>", text, re.M)
    earlier = "".join(declarations(CLIENT / "include" / name, seen) for name in needed)
    return earlier + re.sub(r"^#[^\n]*|^static inline .*?^}", "", text, flags=re.M | re.S)


def main(output: str, library: str, program: str) -> None:
    seen: set[Path] = set()
    builder = cffi.FFI()
    for header in ("include/warren/warren.h", "lib/api/binding.h"):
        builder.cdef(declarations(CLIENT / header, seen))
    builder.set_source("warren._declarations", None)
    builder.emit_python_code(output)
    with open(output, "a") as module:
        module.write(f"LIBRARY = {library!r}\nPROGRAM = {program!r}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
