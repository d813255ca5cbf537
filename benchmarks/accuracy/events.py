"""Detection and false alarms of the `events` detector, with the built-in rules and with SigmaHQ's as well.

python -m benchmarks.accuracy.events [attacks|machines]

The attack recordings are halved by a hash of their names. Only the development half was read while the rules were
written. SigmaHQ's rules must not be pulled on the machine that runs this.
"""

import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any
from unittest import mock

import polars as pl

import tocsin
from tocsin.detectors.events.reading import read_events
from tocsin.detectors.events.reading.event import Event
from tocsin.rules import library
from tools.train_events import EVENTS, HARMLESS, INTRUDED, TABLES, sigmahq, sources, train, unpacked

COLLECTIONS = ("evtx_attack_samples", "deepbluecli", "otrf_domain")


def halves(folder: Path) -> tuple[list[Path], list[Path]]:
    """Development and test."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".evtx", ".jsonl"))
    is_test = {path: zlib.crc32(path.relative_to(folder).as_posix().encode()) % 2 for path in paths}
    return [path for path in paths if not is_test[path]], [path for path in paths if is_test[path]]


def findings(scanner: tocsin.Scanner, path: Path) -> list[tocsin.Finding]:
    found = (record for record in scanner.scan(path) if isinstance(record, tocsin.Finding))
    return sorted(found, key=lambda finding: finding.rank)


def without_clearings(*arguments: Any) -> list[Event]:
    """Many recordings begin with their author clearing the log, which is not the technique that they record."""
    return [event for event in read_events(*arguments) if event.shape.code not in (104, 1102)]


def attacks(scratch: Path, sigma: Path) -> None:
    print("| Recordings | Half | Count | Built in | With SigmaHQ's | Built in, no clearings | With SigmaHQ's |")
    print("|---" * 7 + "|")
    own, every = tocsin.Scanner(jobs=1), tocsin.Scanner(jobs=1, rules=[sigma])
    for name in COLLECTIONS:
        both = halves(unpacked(EVENTS / "recordings" / f"{name}.tar.xz", scratch))
        for half, paths in zip(("development", "test"), both, strict=True):
            cells = [sum(bool(findings(scanner, path)) for path in paths) for scanner in (own, every)]
            with mock.patch("tocsin.detectors.events.judging.hosts.read_events", without_clearings):
                cells += [sum(bool(findings(scanner, path)) for path in paths) for scanner in (own, every)]
            print(f"| {name} | {half} | {len(paths)} | " + " | ".join(map(str, cells)) + " |", flush=True)


def starts(path: Path) -> pl.DataFrame:
    table = pl.read_csv(path, infer_schema=False) if path.parent.name != "formats" and ".csv" in path.name else None
    return pl.DataFrame() if table is None else table.filter(pl.col("event_id").is_in(["1", "4688"]))


def is_intrusion(finding: tocsin.Finding, background: pl.DataFrame) -> bool:
    """It cites a start that the machine's background does not have."""
    harmless = set(zip(background["pid"].cast(pl.Int64), background["image"].str.to_lowercase(), strict=True))
    cited = (event for event in finding.details["events"] if event["action"] == "start")
    return any((event["pid"], event["image"].lower()) not in harmless for event in cited)


def machines(scratch: Path, sigma: Path) -> None:
    labelled, model = sources(sigma), scratch / "events.model"
    print(
        "| Machine, left out | Starts | Findings | With SigmaHQ's | Intrusion first | With SigmaHQ's |\n"
        + "|---" * 6
        + "|"
    )
    for name, path in HARMLESS.items():
        train([each for each in labelled if each.source != name]).save(model)
        own, every = tocsin.Scanner(jobs=1, model=model), tocsin.Scanner(jobs=1, model=model, rules=[sigma])
        cells = [len(starts(path)), *(len(findings(scanner, path)) for scanner in (own, every)), "", ""]
        if name in INTRUDED:
            (original,) = path.parent.glob(f"{name}.original.*")
            found = (findings(scanner, original) for scanner in (own, every))
            cells[-2:] = ["yes" if each and is_intrusion(each[0], starts(path)) else "no" for each in found]
        print(f"| {name} | " + " | ".join(map(str, cells)) + " |", flush=True)
    for path in (*(EVENTS / "machines").glob("[ai]*.7z"), TABLES / "jpcert_handson1.csv.gz"):
        counts = [len(tocsin.scan(path, jobs=1, rules=rules).findings) for rules in ([], [sigma])]
        print(f"{path.name}: {counts[0]} findings, and {counts[1]} with SigmaHQ's rules")


if __name__ == "__main__":
    if library.published():
        raise SystemExit("SigmaHQ's rules are pulled here, so nothing would be measured without them")
    with tempfile.TemporaryDirectory() as folder:
        for part in (attacks, machines):
            if sys.argv[1:] in ([], [part.__name__]):
                part(Path(folder), sigmahq(Path(folder)))
