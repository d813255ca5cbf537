"""Trains the shipped `events` model: python -m tools.train_events

It learns nothing from the attack recordings that the figures are measured on, nor from jpcert_handson1.
"""

import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import SHARED
from tocsin.detectors.events.judging.hosts import Host, read_hosts
from tocsin.detectors.events.judging.model import SHIPPED
from tocsin.detectors.events.training.learning import Labelled, train_model
from tocsin.detectors.routing import route
from tocsin.intake.walk import Walker
from tocsin.models.modelfile import Model
from tocsin.options import ScanOptions
from tocsin.rules import library
from tocsin.rules.sigma.ruleset import RuleSet

EVENTS = SHARED / "events"
TABLES = EVENTS / "tables"
INTRUDED = ("azure_dc", "moon_vm", "sec504_vm", "wannacry_vm")
HARMLESS = {
    **{name: TABLES / f"benign_{name}.csv.gz" for name in ("dev_laptop", "laptop", "provisioning", "vm", "whids")},
    **{name: EVENTS / "machines" / f"{name}.background.csv.gz" for name in INTRUDED},
    "clean_win10": EVENTS / "machines" / "clean_win10.7z",
    "security_evtx": EVENTS / "formats" / "security_no_4688.evtx.gz",
    "security_csv": EVENTS / "formats" / "event_viewer_security.csv.gz",
}


def unpacked(archive: Path, scratch: Path) -> Path:
    with tarfile.open(archive) as tar:
        tar.extractall(folder := scratch / archive.name.partition(".")[0], filter="data")
    return folder


def sigmahq(scratch: Path) -> Path:
    return unpacked(SHARED / "rules" / "sigmahq.tar.xz", scratch)


def hosts(path: Path, rules: RuleSet) -> list[Host]:
    with Walker() as walker:
        recordings, _ = route(walker.walk([path]))
        logs = (each for each in recordings if each.kind == "events")
        return [host for each in logs for host in read_hosts(each, ScanOptions(), rules, label_column="weak_label")]


def sources(sigma: Path) -> list[Labelled]:
    """OTRF's background holds leftovers of its attacks, so only the ordinary machines set the threshold."""
    own, every = RuleSet([library.builtin()]), library.load([str(sigma)])
    return [
        *(Labelled(host, "otrf", "", "background", calibrates=False) for host in hosts(TABLES / "otrf.csv.gz", own)),
        *(
            Labelled(host, "sigma", "attack", "benign", calibrates=False)
            for host in hosts(TABLES / "sigma_regression.csv.gz", own)
        ),
        *(Labelled(host, name, "benign", "benign") for name, path in HARMLESS.items() for host in hosts(path, every)),
    ]


def train(labelled: Sequence[Labelled]) -> Model:
    model = train_model(labelled, afresh=True)
    model.manifest.card.data = (
        "OTRF Security-Datasets (model-labelled), SigmaHQ's regression data, and logs of twelve ordinary machines"
    )
    model.manifest.card.notes.append("Little harmless data stands behind the threshold: see docs/model-cards/events.md")
    return model


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        train(sources(sigmahq(Path(folder)))).save(SHIPPED)
