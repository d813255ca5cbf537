"""What the targets share: the whole way from bytes to findings, without the scanner's safety net."""

import gzip

from benchmarks.harness import SHARED
from tocsin import Scanner
from tocsin.detectors import KINDS
from tocsin.detectors.base import Part, Recording
from tocsin.findings import Coverage
from tocsin.intake.source import Source

_DETECTORS = {}


def assess(kind: str, data: bytes, **options) -> None:
    source = Source("input", data)
    if data and (format := KINDS[kind].recogniser.recognise(source, True)):
        detector = _DETECTORS.get(kind) or _DETECTORS.setdefault(kind, Scanner(**options).assessor.detector(kind))
        for batch in detector.read(Recording(kind, [Part(source, format, Coverage(kind=kind, source="input"))])):
            list(detector.findings(batch))


def starts_of(*patterns: str, size: int = 3000):
    """The first bytes of public files."""
    for pattern in patterns:
        for path in sorted(SHARED.glob(pattern)):
            yield (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())[:size]
