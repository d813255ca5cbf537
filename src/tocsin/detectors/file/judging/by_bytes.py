"""EMBER2024 on ELF, APK and PDF files, which it knows by their bytes and strings alone."""

from importlib import resources
from pathlib import Path

import msgspec

from tocsin.ember import published
from tocsin.ember.features.record import Record
from tocsin.ember.verdict import EmberModel
from tocsin.models import modelfile
from tocsin.models.calibration import Calibration
from tocsin.options import ScanOptions

_UNITS = {0x7F: "ELF file", ord("P"): "APK"}


class ByteModel(EmberModel):
    """Its rates are those of ordinary files of the same format, and unknown for any model but the published one."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        measured = msgspec.json.decode((resources.files(__package__) / "ordinary_scores.json").read_bytes())
        is_published = bool(self._calibrations)
        self._calibrations = {unit: Calibration.fit(scores) for unit, scores in measured.items() if is_published}

    @classmethod
    def of(cls, options: ScanOptions) -> ByteModel:
        given = [path for path in map(Path, options.models) if modelfile.peek(path) is None]
        return cls(given[-1] if given else published.pull(offline=options.offline))

    def _calibration(self, record: Record) -> tuple[Calibration | None, str]:
        unit = _UNITS.get(record.general.start_bytes[0], "PDF")
        return self._calibrations.get(unit), unit
