"""The Sigma engine against SigmaHQ's regression recordings, and against pySigma's SQLite backend.

python -m benchmarks.accuracy.sigma

The backend gets the same rows as the engine, in one table for each log source, so this compares the matching alone.
"""

import re
import sqlite3
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml
from sigma.backends.sqlite import sqliteBackend
from sigma.collection import SigmaCollection
from sigma.exceptions import SigmaError
from sigma.rule import SigmaDetection

from tocsin.detectors.events.judging.signs import by_shape
from tocsin.detectors.events.reading import read_events
from tocsin.detectors.routing import route
from tocsin.intake.source import Source
from tocsin.options import ScanOptions
from tocsin.rules import library
from tocsin.rules.sigma.columns import Piece
from tocsin.rules.sigma.compiled import field_key
from tocsin.rules.sigma.records import Block
from tocsin.rules.sigma.ruleset import RuleSet
from tocsin.rules.sigma.windows import feeds_of
from tools.train_events import EVENTS, sigmahq, unpacked

VARIED = EVENTS / "recordings" / "otrf_all_channels.jsonl.xz"


def blocks_of(path: Path) -> list[Block]:
    (recording,), _ = route([Source(path.name, path)])
    table = by_shape(read_events(recording, ScanOptions(), lambda *_: True))
    return [Block(s.channel, s.code, s.positions, [e.values for e in rows], s.shared) for s, rows in table.items()]


def missed_recordings(rules: RuleSet, scratch: Path) -> tuple[list[str], int]:
    """The recordings that do not match their rule, and how many there are in all."""
    folder, missed, count = unpacked(EVENTS / "recordings" / "sigma_regression.tar.xz", scratch), [], 0
    for path in sorted(folder.rglob("*.evtx")):
        wanted = yaml.safe_load(path.with_name("info.yml").read_text())["rule_metadata"][0]["id"]
        count += 1
        if wanted not in {hit.rule.id for hit in rules.match(blocks_of(path))}:
            missed.append(path.parent.name)
    return missed, count


def _fields(detection: SigmaDetection) -> set[str]:
    found = set()
    for item in detection.detection_items:
        if isinstance(item, SigmaDetection):
            found |= _fields(item)
        else:
            found |= {item.field, *(getattr(value, "field", None) for value in item.value)}
    return found - {None}


def queries(sigma: Path) -> tuple[dict[tuple[str, str], dict[str, tuple[str, set[str]]]], int]:
    """By log source and rule, the backend's query and its fields; and how many rules it cannot convert."""
    runnable = {each.about.id: (each.category, each.service) for each in library.own([str(sigma)]).detections}
    found, refused = defaultdict(dict), 0
    for path in sorted(sigma.rglob("*.yml")):
        if (document := yaml.load(path.read_bytes(), yaml.CSafeLoader))["id"] in runnable:
            collection = SigmaCollection.from_dicts([document])
            fields = set().union(*map(_fields, collection.rules[0].detection.detections.values()))
            try:
                found[runnable[document["id"]]][document["id"]] = sqliteBackend().convert(collection)[0], fields
            except SigmaError, NotImplementedError:
                refused += 1
    return found, refused


def database(names: list[str], rows: list[tuple]) -> sqlite3.Connection:
    """As Zircolite makes it: one table, in which case does not matter."""
    connection = sqlite3.connect(":memory:")
    connection.create_function("regexp", 2, lambda pattern, text: text is not None and bool(re.search(pattern, text)))
    connection.execute(f"CREATE TABLE logs ({', '.join(f'`{name}` TEXT COLLATE NOCASE' for name in names)})")
    connection.executemany(f"INSERT INTO logs VALUES ({', '.join('?' * len(names))})", rows)
    return connection


def selecting(query: str) -> str:
    return re.sub(r"^SELECT \* FROM \S+", "SELECT rowid FROM logs", query)


def compare(sigma: Path) -> None:
    blocks, ours = blocks_of(VARIED), defaultdict(set)
    for hit in RuleSet([library.own([str(sigma)])]).match(blocks):
        ours[hit.rule.id].add((hit.block, hit.row))
    by_source, refused = queries(sigma)
    equal = matches = 0
    for source, rules in by_source.items():
        names = list({name.lower(): name for _, fields in rules.values() for name in ("EventID", *fields)}.values())
        places, rows = [], []
        for block in blocks:
            for feed in feeds_of(*source, block.channel, block.code):
                piece = Piece(block, feed, slice(0, len(block.rows)))
                cells = zip(piece.belongs(), *(piece.column(field_key(name)) for name in names), strict=True)
                for row, (belongs, *values) in enumerate(cells):
                    places += [(block, row)] * belongs
                    rows += [values] * belongs
        connection = database(names, rows)
        for identity, (query, _) in rules.items():
            theirs = {places[number - 1] for (number,) in connection.execute(selecting(query))}
            equal, matches = equal + (theirs == ours[identity]), matches + len(theirs)
            if theirs != ours[identity]:
                print(
                    f"{identity}: {len(ours[identity] - theirs)} only here, {len(theirs - ours[identity])} only there"
                )
    total = sum(map(len, by_source.values()))
    print(f"{equal} of {total} rules agree; the backend has {matches:,} matches, and cannot convert {refused} rules")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sigma = sigmahq(Path(folder))
        missed, count = missed_recordings(library.load([str(sigma)]), Path(folder))
        print(f"{count - len(missed)} of {count} regression recordings match their rule", *missed, sep="\n")
        compare(sigma)
