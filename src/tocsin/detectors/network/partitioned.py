"""A large set of flow logs on a cluster, shared out by host so that no worker holds it all.

Every sign is about one local host, and needs only that host's flows and the `Survey`. So the findings are those of
a scan in one process.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tocsin.detectors.base import Part, Recording
from tocsin.detectors.network.judging.incidents import survey_notes
from tocsin.detectors.network.judging.outbreaks import HostFinding, with_outbreaks_merged
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.survey import Survey
from tocsin.detectors.network.reading.files import Outline, read_file
from tocsin.detectors.network.reading.traffic import Traffic, blank_captures
from tocsin.findings import Coverage, Finding
from tocsin.intake.limits import MIB
from tocsin.options import ScanOptions
from tocsin.workers import KILLED_WORKER
from tocsin.workers.cluster import Cluster, Pending

if TYPE_CHECKING:
    from tocsin.detectors.network.detector import NetworkDetector

_WORTH_SPLITTING = 8 * MIB
_BYTES_PER_PARTITION = 256 * MIB

# Submits `step(detector, *arguments)`.
WithDetector = Callable[..., Pending]


def is_worth_it(recording: Recording, options: ScanOptions) -> bool:
    """The core's methods learn from all flows at once, so they are not shared out."""
    return len(recording.parts) > 1 and recording.size > _WORTH_SPLITTING and not options.method


def assess(
    recording: Recording, options: ScanOptions, cluster: Cluster, with_detector: WithDetector
) -> Iterator[Finding | Coverage]:
    files = [cluster.submit(_read, part.portable(), options) for part in recording.parts]
    outlines = []
    for part, pending in zip(
        recording.parts, [cluster.submit(operator.itemgetter(0), file) for file in files], strict=True
    ):
        if (outline := cluster.result(pending)) is None:
            part.coverage.refuse(KILLED_WORKER)
        outlines.append(outline or Outline(part))
    for numbers, blank in blank_captures(outlines, options):
        size = sum(recording.parts[number].source.unpacked_size for number in numbers)
        count = max(cluster.threads, size // _BYTES_PER_PARTITION)
        shared = cluster.share(replace(blank, parts=[]))
        pieces = [cluster.submit(_split, shared, files[number], count) for number in numbers]
        shares = [
            cluster.submit(
                _partition, shared, [cluster.submit(operator.itemgetter(share), one) for one in pieces], share, count
            )
            for share in range(count)
        ]
        survey = cluster.submit(Survey.merged, [cluster.submit(_survey, share) for share in shares])
        judged = [with_detector(_judge, share, survey) for share in shares]
        results = list(map(cluster.result, judged))
        for notes, _ in filter(None, results):
            for note in notes:
                blank.note(note)
        for part in blank.parts if None in results else ():
            part.coverage.fall_short("the flows of some hosts killed every worker that tried them")
        found = [one for _, each in filter(None, results) for one in each]
        findings, notes = cluster.result(with_detector(_for_the_site, found, blank.span, survey)) or (
            with_outbreaks_merged(found),
            [],
        )
        for note in notes:
            blank.note(note)
        yield from findings
    yield from (outline.part.settle() for outline in outlines)


def _read(part: Part, options: ScanOptions) -> tuple[Outline, list[pl.DataFrame]]:
    outline, flows = read_file(part, options)
    # The content, if it came with the part, need not travel back.
    return replace(outline, part=replace(part, source=replace(part.source, location=b""))), flows


def _split(blank: Traffic, file: tuple[Outline, list[pl.DataFrame]], count: int) -> list[pl.DataFrame]:
    """A flow between two local hosts goes to both."""
    flows = blank.coded(list(file[1]))
    at_src, at_dst = pl.col("src_local"), pl.col("dst_local") | ~pl.col("src_local")
    return [
        flows.filter(at_src & (pl.col("src") % count == share) | at_dst & (pl.col("dst") % count == share))
        for share in range(count)
    ]


def _partition(blank: Traffic, pieces: list[pl.DataFrame], share: int, count: int) -> Traffic:
    return replace(blank, owned=np.arange(len(blank.addresses)) % count == share).filled(list(pieces))


def _survey(traffic: Traffic) -> Survey:
    return Scene(traffic).survey


def _for_the_site(
    detector: NetworkDetector, found: list[HostFinding], span: float, survey: Survey
) -> tuple[list[Finding], list[str]]:
    return detector.for_the_site(found, span, survey.busy_hosts)


def _judge(detector: NetworkDetector, traffic: Traffic, survey: Survey) -> tuple[list[str], list[HostFinding]]:
    scene = detector.scene(traffic)
    scene.survey = survey
    return [*detector.notes, *survey_notes(scene)], detector.judge(scene)
