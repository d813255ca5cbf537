import polars as pl

from tests.kinds.toy import KIND, ParcelOptions
from tocsin.detectors.base import Detector
from tocsin.findings import Entities, Finding, Place, Reason, Rule, stable_id


class ParcelDetector(Detector):
    def read(self, recording):
        (part,) = recording.parts
        *lines, last = list(part.source.lines())
        part.coverage.read = len(lines)
        if last != "END" or not "".join(lines).isprintable():
            part.coverage.fall_short("it is damaged")
        yield part.source, lines[1:]

    def features(self, batch):
        return pl.DataFrame({"lines": [len(batch[1])]})

    def findings(self, batch):
        source, lines = batch
        word = self.options.of(ParcelOptions).alarm_word
        contents = self.scan_parts(source.part("line", line.encode()) for line in lines if "://" in line)
        reasons = [Reason(word, 1, Place(line=at), Rule("Alarm")) for at, line in enumerate(lines, 2) if line == word]
        reasons += [Reason(part.title, 1) for part in contents.findings if part.flagged]
        whole = Finding(
            id=stable_id(KIND.name, *lines),
            kind=KIND.name,
            source=source.name,
            subject=source.name,
            verdict="suspicious" if reasons else "unflagged",
            score=float(bool(reasons)),
            title="Parcel",
            reasons=reasons,
            model="toy",
            entities=Entities(hosts=["desk-07"]),
        )
        return [whole, *contents.within(whole)]


DETECTOR = ParcelDetector
