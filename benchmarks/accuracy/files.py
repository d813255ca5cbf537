"""False alarms on ordinary scripts and documents: `python -m benchmarks.accuracy.files FOLDER [HALF]`.

`benchmarks.ordinary_files` fills the folder. With --write, the design half's PDFs and this machine's ELF files become
the calibration from which a scan states `false_alarms`. Neither has a file of the reference's in it.
"""

import csv
import gzip
import json
import random
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import tocsin
from benchmarks.harness import SHARED
from tocsin.detectors.file.judging import by_bytes

_PROGRAMS = 1000


def elf_files(count: int) -> list[Path]:
    paths = sorted(path for folder in ("/usr/bin", "/usr/sbin", "/usr/lib") for path in Path(folder).rglob("*"))
    files = [path for path in paths if path.is_file() and not path.is_symlink() and path.stat().st_size < 20 << 20]
    random.Random(0).shuffle(files)
    programs = []
    for path in files:
        with path.open("rb") as file:
            programs += [path] * (file.read(4) == b"\x7fELF" and len(programs) < count)
    return programs


def calibrate(scanner: tocsin.Scanner, folder: Path) -> None:
    with (SHARED / "pe/ember2024/benign_other_scores.csv").open() as table:
        known = {row["sha256"] for row in csv.DictReader(table)}
    scores = {}
    for unit, paths in (("ELF file", elf_files(_PROGRAMS)), ("PDF", sorted((folder / "design").glob("*.pdf")))):
        details = [
            one.details for one in tocsin.Report.of(scanner.scan(*paths)).findings if "model_score" in one.details
        ]
        scores[unit] = sorted(round(each["model_score"], 4) for each in details if each["sha256"] not in known)
        print(unit, len(scores[unit]), scores[unit][-5:])
    Path(by_bytes.__file__).with_name("ordinary_scores.json").write_text(json.dumps(scores))


def measure(scanner: tocsin.Scanner, folder: Path) -> None:
    counts = defaultdict(Counter)
    for path in sorted(folder.iterdir()):
        report = tocsin.Report.of(scanner.scan(path))
        for ending in (path.suffix.lower(), "all"):
            counts[ending].update(["files", report.exit_status])
        if report.exit_status == 1:
            print(path.name, [reason.text[:150] for reason in report.findings[0].reasons[:3]], file=sys.stderr)
    print("| Ending | Files | Flagged | Assessed in full |\n|---|---|---|---|")
    for ending, count in sorted(counts.items()):
        print(f"| {ending} | {count['files']:,} | {count[1]} | {count[0]:,} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        model.write_bytes(gzip.decompress((SHARED / "pe/ember2024/EMBER2024_all.model.gz").read_bytes()))
        if "--write" in sys.argv:
            calibrate(tocsin.Scanner(model=model, all=True, jobs=1), Path(sys.argv[1]))
        else:
            measure(tocsin.Scanner(model=model, jobs=1), Path(sys.argv[1], sys.argv[2] if sys.argv[2:] else "test"))
