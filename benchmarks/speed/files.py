"""This machine's ELF files, many small files, and the report of many findings."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import tocsin as library
from benchmarks.accuracy.files import elf_files
from benchmarks.harness import SHARED, Race, tocsin

_SMALL_FILES = 100_000
_FINDINGS = 50_000


def races(scratch: Path) -> Iterator[Race]:
    (model := scratch / "model").write_bytes(
        gzip.decompress((SHARED / "pe/ember2024/EMBER2024_all.model.gz").read_bytes())
    )
    scanner, programs = library.Scanner(model=model, jobs=1), elf_files(300)
    megabytes = sum(path.stat().st_size for path in programs) // 10**6
    yield Race("Scan 300 ELF files", megabytes, "MB", lambda: list(scanner.scan(*programs)), repeats=1)

    (links := scratch / "links").write_text(
        "".join(f"https://paypal.com.verify-{number}.example/signin/update.php\n" for number in range(_FINDINGS))
    )
    report = tocsin("scan", links, "--format", "html", "-o", scratch / "report.html")
    yield Race(
        "Scan 50,000 flagged links to HTML, CLI",
        _FINDINGS,
        "findings",
        report,
        repeats=1,
        warm_up=False,
        most_seconds=10,
    )

    (folder := scratch / "small").mkdir()
    for number in range(_SMALL_FILES):
        (folder / f"{number}.txt").write_text(f"https://www.example.org/page{number}\n")
    many = tocsin("scan", folder, "--format", "jsonl", "--jobs", 1)
    yield Race(
        "Scan 100,000 files of one link, CLI", _SMALL_FILES, "files", many, repeats=1, warm_up=False, most_seconds=30
    )
