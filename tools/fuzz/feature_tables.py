"""CSV and ARFF as training data."""

from collections.abc import Iterable

from tocsin.detectors.base import Part, Recording
from tocsin.detectors.table.read import read_tables
from tocsin.detectors.table.recognise import recognise
from tocsin.findings import Coverage
from tocsin.intake.source import Source


def exercise(data: bytes) -> None:
    source = Source("input", data)
    if (format := recognise(source, True)) in ("csv", "arff"):
        for table in read_tables(Recording("table", [Part(source, format, Coverage(kind="table", source="input"))])):
            for name in table.frame.columns:
                table.numbers(name)


def seeds() -> Iterable[bytes]:
    yield b"size;kind;label\n1,5;a;normal\n?;b;attack\n"
    yield b"@relation r\n@attribute 'a b' numeric\n@attribute c {x,'y z'}\n@data\n% note\n1.5,x\n?,'y z'\n"
