"""Keeps the libraries that the wheel carries apart from all others in a Python process.

A process loads one library of each name, so tenon would get pyarrow's Arrow or the system's older C++ runtime, or
they would get tenon's. Each new name has the length of the old, so the files are edited in place.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

LOADED_BY_NAME = "libtbbmalloc."  # by oneTBB, from beside itself

# The versions of the C++ runtime's symbols. With other names, none binds to a runtime that is loaded globally.
VERSIONS = {b"\0GLIBCXX_": b"\0TENONXX_", b"\0CXXABI_": b"\0TENABI_"}

SECTION = struct.Struct("<4xI16xQQI20x")  # of 64-bit ELF: its type, offset, size and link
SYMBOL = struct.Struct("<IB19x")  # its name, and its binding and type
DYNAMIC_SYMBOLS = 11
UNIQUE, WEAK = 10, 2


def sections_of(elf: bytearray) -> Iterator[tuple[int, int, int, int]]:
    (start,), (count,) = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<H", elf, 0x3C)
    return SECTION.iter_unpack(elf[start : start + count * SECTION.size])


def edit(path: Path, renamed: dict[bytes, bytes]) -> None:
    elf = bytearray(path.read_bytes())
    sections = list(sections_of(elf))
    _, symbols, size, link = next(section for section in sections if section[0] == DYNAMIC_SYMBOLS)
    _, start, length, _ = sections[link]
    names = bytes(elf[start : start + length])

    # All libraries of a process share a unique symbol, whatever they are called. Only tenon's own need to.
    for index, (name, info) in enumerate(SYMBOL.iter_unpack(elf[symbols : symbols + size])):
        if info >> 4 == UNIQUE and b"5tenon" not in names[name : names.index(0, name)]:
            elf[symbols + index * SYMBOL.size + 4] = WEAK << 4 | info & 0xF

    for old, new in renamed.items():
        names = names.replace(old, new)
    elf[start : start + length] = names
    path.write_bytes(elf)


def make_private(prefix: Path) -> None:
    carried = [path for path in prefix.glob("lib/tenon/**/lib*.so*") if not path.name.startswith(LOADED_BY_NAME)]
    renamed = {}
    for path in carried:
        private = path.rename(path.with_name("tnn" + path.name.removeprefix("lib")))
        renamed[f"\0{path.name}\0".encode()] = f"\0{private.name}\0".encode()
    if not renamed:
        return
    for path in [prefix / "bin/tenon", *prefix.rglob("*.so*")]:
        edit(path, renamed | VERSIONS)
