"""Compression, archives, mail and workbooks, and every kind's recogniser on what is in them."""

import gzip
import io
import lzma
import tarfile
import zipfile
from pathlib import Path

from tocsin.detectors.routing import route
from tocsin.intake.source import Source
from tocsin.intake.walk import Walker


def exercise(data: bytes) -> None:
    with Walker() as walker:
        _, left_over = route(walker.walk([Source("input", data)]))
    assert not any("could not be recognised" in note for record in left_over for note in record.notes), left_over


def seeds():
    for path in sorted(Path("examples").iterdir()):
        yield (content := path.read_bytes()[:1500])
    yield from (gzip.compress(content), lzma.compress(content))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a/b.csv", content)
    yield packed.getvalue()
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a"), io.BytesIO())
    yield packed.getvalue()[:2048]
