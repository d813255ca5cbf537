"""Writes the compound files (MS-CFB) that Outlook's messages and old Office documents are."""

import struct

_END, _FAT, _FREE = 0xFFFFFFFE, 0xFFFFFFFD, 0xFFFFFFFF


class _Sectors:
    def __init__(self, size):
        self.size, self.content, self.next = size, b"", []

    def add(self, content):
        """Where it starts."""
        first, count = len(self.next), -(-len(content) // self.size)
        self.content += content.ljust(count * self.size, b"\0")
        self.next += [*range(first + 1, first + count), _END][:count]
        return first if count else _END

    def table(self):
        return struct.pack(f"<{len(self.next)}I", *self.next) + b"\xff" * (-4 * len(self.next) % 512)


def compound_file(streams):
    """`streams` by path, in under 60 kB."""
    large, small = _Sectors(512), _Sectors(64)
    paths = sorted({"/".join(path.split("/")[:end]) for path in streams for end in range(path.count("/") + 2)})
    starts = {path: (small if len(content) < 4096 else large).add(content) for path, content in streams.items()}
    starts[""] = large.add(small.content)
    directory = b""
    for at, path in enumerate(paths):
        folder, _, name = path.rpartition("/")
        later = [(number, other.rpartition("/")[0]) for number, other in enumerate(paths) if number > at]
        sibling = next((number for number, parent in later if parent == folder and path), _FREE)
        child = next((number for number, parent in later if parent == path), _FREE)
        written = f"{name or 'Root Entry'}\0".encode("utf-16-le")
        sort, size = 2 if path in streams else 1 if path else 5, len(streams.get(path, b"") if path else small.content)
        links = _FREE, sibling, child
        directory += struct.pack("<64sHBB3I36xIQ", written, len(written), sort, 1, *links, starts.get(path, 0), size)
    first_entry, small_table = large.add(directory), large.add(small.table())
    large.next.append(_FAT)
    counts = 0, 1, first_entry, 0, 4096, small_table, len(small.table()) // 512, _END, 0, len(large.next) - 1
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x10I", 0x3E, 3, 0xFFFE, 9, 6, *counts)
    return header.ljust(512, b"\xff") + large.content + large.table()
