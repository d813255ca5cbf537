"""Trains the shipped `events` model: python -m tools.train_events

evtx_attack_samples and jpcert_handson1 are never trained on, so the figures measured on them hold for this model.
"""

from collections.abc import Sequence

from benchmarks.harness import SHARED
from tocsin.detectors.events.learning import Labelled, train_model
from tocsin.detectors.events.model import SHIPPED
from tocsin.detectors.events.reading import read_hosts
from tocsin.detectors.events.trees import Host
from tocsin.detectors.routing import route
from tocsin.intake.walk import Walker
from tocsin.models.modelfile import Model
from tocsin.options import ScanOptions

TABLES = SHARED / "events" / "tables"
MACHINES = ("benign_dev_laptop", "benign_laptop", "benign_provisioning", "benign_vm", "benign_whids")


def hosts(table: str) -> list[Host]:
    with Walker() as walker:
        (recording,), _ = route(walker.walk([TABLES / f"{table}.csv.gz"]))
        return list(read_hosts(recording, ScanOptions(), "weak_label"))


def sources() -> list[Labelled]:
    """OTRF's background holds leftovers of its attacks, so only the ordinary machines set the threshold."""
    return [
        *(Labelled(host, "otrf", "", "background", calibrates=False) for host in hosts("otrf")),
        *(Labelled(host, "sigma", "attack", "benign", calibrates=False) for host in hosts("sigma_regression")),
        *(Labelled(host, machine, "benign", "benign") for machine in MACHINES for host in hosts(machine)),
    ]


def train(labelled: Sequence[Labelled]) -> Model:
    model = train_model(labelled)
    model.manifest.card.data = (
        "OTRF Security-Datasets (model-labelled), SigmaHQ's regression data, and Sysmon logs of five ordinary machines"
    )
    model.manifest.card.notes.append(
        "Very little harmless data stands behind the threshold: see docs/model-cards/events.md"
    )
    return model


if __name__ == "__main__":
    train(sources()).save(SHIPPED)
