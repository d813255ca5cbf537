"""Deciding where each recording is worked on: here, on the local cores, or on a cluster."""

import atexit
import faulthandler
import math
import os
import shutil
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from tocsin import workers
from tocsin.detectors import KINDS
from tocsin.detectors.base import Recording
from tocsin.intake import limits
from tocsin.options import ScanOptions
from tocsin.scanner.assessor import Assessor, Product, refused, seconds_allowed
from tocsin.scanner.keywords import checked, files_of, named_files

# Starting workers takes most of a second, in which one process gets through about this much.
_WORTH_SHARING = 48 * limits.MIB
_GRACE_SECONDS = 60

Outcomes = Generator[Iterable[Any]]


@dataclass(frozen=True)
class _Briefing:
    """What a worker needs besides the recording. `files` are those that the options name, for another machine."""

    options: ScanOptions
    product: Product
    files: dict[Path, bytes] = field(default_factory=dict, compare=False)
    run: uuid.UUID = field(default_factory=uuid.uuid4)


def outcomes(assessor: Assessor, recordings: Sequence[Recording], product: Product = "findings") -> Outcomes:
    """For each recording in order, its findings or feature tables, and then its coverage."""
    options = assessor.options
    efforts, jobs = [recording.effort for recording in recordings], workers.cores_for(options)
    if options.cluster:
        yield from _on_cluster(recordings, options, product)
    elif jobs > 1 and sum(efforts) - max(efforts, default=0) > _WORTH_SHARING:
        from tocsin.workers.cores import on_cores

        yield from _unless_killed(recordings, on_cores(_work_or_die, _Briefing(options, product), recordings, jobs))
    else:
        yield from assessor.assess_each(recordings, product)


def _unless_killed(recordings: Sequence[Recording], results: Iterator[list[Any] | None]) -> Outcomes:
    for recording, result in zip(recordings, results, strict=True):
        yield refused(recording, workers.KILLED_WORKER) if result is None else result


def _on_cluster(recordings: Sequence[Recording], options: ScanOptions, product: Product) -> Outcomes:
    from tocsin.workers.cluster import Cluster

    assert options.cluster
    with Cluster(options.cluster) as cluster:
        files = {path: path.read_bytes() for path in files_of(options)}
        briefing = cluster.share(_Briefing(options, product, files))
        kinds = {one.kind for one in recordings if product == "findings" and KINDS[one.kind].can_be_partitioned}
        splitters = {kind: KINDS[kind].module("partitioned") for kind in kinds}
        is_split = [
            bool(splitters.get(one.kind) and splitters[one.kind].is_worth_it(one, options)) for one in recordings
        ]
        whole = [recording for recording, split in zip(recordings, is_split, strict=True) if not split]
        results = _unless_killed(whole, cluster.map(_work, briefing, whole))
        for recording, split in zip(recordings, is_split, strict=True):
            with_detector = partial(cluster.submit, _call_with_detector, briefing, recording.kind)
            yield (
                splitters[recording.kind].assess(recording, options, cluster, with_detector) if split else next(results)
            )


@lru_cache(maxsize=2)
def _assessor(briefing: _Briefing) -> Assessor:
    """One for each run in each worker, so that models are loaded once."""
    if not briefing.files:
        return Assessor(briefing.options)
    folder = tempfile.mkdtemp(prefix="tocsin-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    moved: dict[str, list[Path]] = defaultdict(list)
    for number, (option, name) in enumerate(named_files(briefing.options)):
        moved[option].append(copy := Path(folder, str(number), Path(name).name))
        for path, content in briefing.files.items():
            if path.is_relative_to(name):
                (file := copy / path.relative_to(name)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
    keywords = briefing.options.keywords()
    keywords |= {option: paths[0] if isinstance(keywords[option], str) else paths for option, paths in moved.items()}
    return Assessor(checked(keywords))


def _call_with_detector(briefing: _Briefing, kind: str, step: Callable[..., object], *arguments: object) -> object:
    return step(_assessor(briefing).detector(kind), *arguments)


def _work(briefing: _Briefing, recording: Recording) -> list[Any]:
    return list(_assessor(briefing).assess(recording, briefing.product))


def _work_or_die(briefing: _Briefing, bundle: Sequence[Recording]) -> list[list[Any]]:
    """The watchdog cannot interrupt native code, so a worker of our own that outlasts it ends itself."""
    results, assessments = [], _assessor(briefing).assess_each(bundle, briefing.product)
    with Path(os.devnull).open("w") as nowhere:
        for recording in bundle:
            if math.isfinite(allowed := seconds_allowed(recording, briefing.options)):
                faulthandler.dump_traceback_later(allowed + _GRACE_SECONDS, exit=True, file=nowhere)
            try:
                results.append(list(next(assessments)))
            finally:
                faulthandler.cancel_dump_traceback_later()
    return results
