"""Limits on what is read. docs/inputs.md states them for users."""

MIB = 1 << 20
GIB = 1 << 30

FILE_BYTES = 256 * GIB
WHOLE_FILE_BYTES = 2 * GIB
LINE_BYTES = 16 * MIB
MAIL_BYTES = 256 * MIB
SHEET_CELLS = 10_000_000
ARCHIVE_DEPTH = 8
ARCHIVE_MEMBERS = 200_000

# Logs shrink 10 to 50 times; bombs shrink 1,000 times and more.
_EXPANSION_RATIO = 200
_FREE_EXPANSION = 256 * MIB


def expansion(packed_bytes: int) -> int:
    """The most bytes that a compressed file or an archive, with all that nests in it, may unpack to."""
    return min(max(_FREE_EXPANSION, _EXPANSION_RATIO * packed_bytes), FILE_BYTES)


def size_text(size: int) -> str:
    return f"{size / GIB:.3g} GiB" if size >= GIB else f"{size / MIB:.3g} MiB"
