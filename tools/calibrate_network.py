"""Writes the shipped model for traffic: `python -m tools.calibrate_network ../shared/data`.

Labels are read here, never by the detector.
"""

import csv
import sys
import tarfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from tocsin.detectors.network.judging import flow_features, sites, thresholds
from tocsin.detectors.network.judging.channels.measuring import measured
from tocsin.detectors.network.judging.channels.terms import TERMS, with_terms
from tocsin.detectors.network.judging.incidents import find_incidents
from tocsin.detectors.network.judging.learned import NAME_SLOTS, SHIPPED_MODEL, Learned
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.reading.files import read_file
from tocsin.detectors.network.reading.sightings import Sightings
from tocsin.detectors.network.reading.traffic import traffic_in
from tocsin.detectors.network.training.shipped import fit_grams, fit_weights
from tocsin.detectors.routing import route
from tocsin.intake.source import Source
from tocsin.intake.walk import Walker
from tocsin.models.modelfile import Card, Manifest, Model
from tocsin.options import ScanOptions

CLEAN = {
    "CTU-Normal-40": "ctu-normal/normal-40.*",
    "CTU-Normal-42": "ctu-normal/normal-42.*",
    "CTU-Normal-7, file sharing": "ctu-normal/normal-7-p2p.*",
    "An Ubuntu desktop": "ctu-linux-day/*",
    "IoT-23 honeypot 4-1": "iot23/honeypot-4-1.*",
    "An Amazon Echo": "harmless-devices/echo/*",
}
# The infections that guided version 0.2.0: the family, the host and its server.
EARLIER = {
    "iot23/34-1.conn.log.labeled.gz": ("mirai", "192.168.1.195", "185.244.25.235"),
    "iot23/8-1.conn.log.labeled.csv.gz": ("hakai", "192.168.100.113", "178.128.185.250"),
    "iot23/20-1.conn.log.labeled.csv.gz": ("torii", "192.168.100.103", "66.85.157.90"),
    "ctu-malware/njrat.conn.log.labeled.gz": ("njrat", "192.168.1.115", "41.108.179.197"),
    "ctu-malware/botnet-4.conn.log.labeled.gz": ("botnet-4", "10.0.2.19", None),
    "ctu-malware/nmap-scans.conn.json.gz": ("nmap", "172.16.1.11", None),
    "ctu-malware/vertical-scan.conn.log.gz": ("nmap", "192.168.1.9", None),
    "rita-beacon": ("rita", "64.225.56.201", "73.54.23.243"),
}
# A third of the new families, drawn by a hash of their names before any was opened. Nothing is fitted to them.
SET_ASIDE = ("apt29-", "ctu-p2p-bot-", "fakeav-", "irc-worm-", "iot-scanner-2018-09-27")
_ORDINARY_NAMES = ("crux", "china_domains", "company_hosts", "ut1_sites")
_NAMES_PER_SOURCE = 15_000
_BEACON = "203.0.113.77"
_UNTRAINED = Learned({}, np.zeros(NAME_SLOTS))


@dataclass
class Sample:
    """A clean recording has no `hosts`."""

    name: str
    family: str
    scene: Scene
    hosts: tuple[str, ...] = ()
    peers: tuple[str, ...] = ()

    def without_names(self) -> Sample:
        seen = self.scene.traffic.seen
        traffic = replace(self.scene.traffic, seen=Sightings(*(frame.clear() for frame in seen)))
        return replace(self, name=f"{self.name}, without names", scene=replace(self.scene, traffic=traffic))

    @cached_property
    def channels(self) -> pl.DataFrame:
        """Those to the known servers are bad. An infected host's others count only if their site is established."""
        channels = with_terms(measured(self.scene), self.scene)
        texts = self.scene.traffic.addresses.texts()
        peers = texts.is_in(self.peers).arg_true().implode()
        is_bad = pl.col("servers").list.eval(pl.element().is_in(peers)).list.any() | pl.col("src").is_in(peers)
        is_bad |= pl.col("site").is_in(self.peers).fill_null(False)
        channels = channels.with_columns(is_bad=is_bad, family=pl.lit(self.family), recording=pl.lit(self.name))
        known = channels.filter(
            pl.col("is_bad") | (pl.col("established") > 0) & (self.peers != (_BEACON,)) | (not self.hosts)
        )
        return known.select("is_bad", "family", "recording", "^term_.*$")


def read_files(*inputs: Path | Source) -> list:
    with Walker() as walker:
        recordings, _ = route(walker.walk(inputs))
        return [read_file(part, ScanOptions()) for one in recordings if one.kind == "network" for part in one.parts]


def scene_of(*inputs: Path | Source, learned: Learned = _UNTRAINED) -> Scene:
    (traffic,) = traffic_in(read_files(*inputs), ScanOptions())
    return Scene(traffic, learned=learned)


def packed(archive: Path) -> list[Source]:
    with tarfile.open(archive) as tar:
        return [
            Source(one.name, tar.extractfile(one).read())
            for one in sorted(tar, key=lambda one: one.name)
            if one.isfile()
        ]


def clean(data: Path, learned: Learned) -> list[Sample]:
    return [Sample(name, name, scene_of(*sorted(data.glob(files)), learned=learned)) for name, files in CLEAN.items()]


def earlier(data: Path, learned: Learned) -> list[Sample]:
    return [
        Sample(name, family, scene_of(data / name, learned=learned), (host,), (server,) if server else ())
        for name, (family, host, server) in EARLIER.items()
    ]


def infections(data: Path, learned: Learned, *, set_aside: bool = False) -> list[Sample]:
    with (data / "infections/truth.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["name"].startswith(SET_ASIDE) == set_aside]
    return [
        Sample(
            row["name"],
            "trickbot" if "trickbot" in row["name"] else row["family"].split()[0].lower(),
            scene_of(data / "infections" / row["name"], learned=learned),
            tuple(row["infected_hosts"].split()),
            tuple(row["malicious_peers"].split()),
        )
        for row in rows
    ]


def beacon_in_a_day(beacon: Source, data: Path, learned: Learned) -> Sample:
    """A framework's flows as if the Ubuntu desktop had made them, two hours into its day."""
    day, ((outline, batches),) = read_files(data / "ctu-linux-day"), read_files(beacon)
    host, start = "192.168.1.109", min(one.first for one, _ in day if one.pairs.height) + 7200
    moved = pl.concat(batches).with_columns(
        pl.col("start") - outline.first + start,
        pl.col("src", "dst").cast(pl.String).replace("10.0.0.5", host).cast(pl.Categorical),
        service=pl.lit("ssl", pl.Categorical),
    )
    (traffic,) = traffic_in([*day, (outline.of(outline.part, True, [moved], outline.seen), [moved])], ScanOptions())
    name = Path(beacon.name).stem
    return Sample(name, name.partition("_")[0], Scene(traffic, learned=learned), (host,), (_BEACON,))


def frameworks(data: Path, learned: Learned) -> list[Sample]:
    return [beacon_in_a_day(beacon, data, learned) for beacon in packed(data / "frameworks.tar.xz")]


def name_table(shared: Path) -> pl.DataFrame:
    """Distinct labels of domains, with their `family`, which is null for ordinary ones."""
    table = pl.read_csv(
        shared / "network/dns/dga_names.csv.gz", has_header=False, new_columns=["class", "family", "name"]
    )
    frames = [table.select("name", pl.when(pl.col("class") == "dga").then("family"))]
    for source in _ORDINARY_NAMES:
        hosts = pl.read_csv(shared / f"url/legitimate/{source}.csv.gz")["url"].str.extract(r"^(?:\w+://)?([\w.-]+)")
        frames.append(hosts.shuffle(seed=0).head(_NAMES_PER_SOURCE).to_frame("name").with_columns(family=None))
    names = pl.concat(frames, how="vertical_relaxed")
    names = names.join(sites.describe(names["name"]), on="name", maintain_order="left")
    return names.drop_nulls("label").unique("label", keep="first", maintain_order=True).select("label", "family")


def grams_of(names: pl.DataFrame):
    return fit_grams(names.drop_nulls("family")["label"], names.filter(pl.col("family").is_null())["label"])


def with_and_without_names(samples: list[Sample]) -> list[Sample]:
    return [*samples, *(one.without_names() for one in samples if one.scene.traffic.seen.timed())]


def fitted(samples: list[Sample]) -> Learned:
    """Once its names are gone, a bad channel without a habit has nothing left to learn from."""
    channels = pl.concat(sample.channels for sample in samples)
    is_bare = pl.col("recording").str.ends_with("without names") & (pl.col("term_habit") < 2)
    return replace(samples[0].scene.learned, weights=fit_weights(channels.filter(~(pl.col("is_bad") & is_bare))))


def incidents_under(learned: Learned, sample: Sample) -> list:
    sample.scene.learned = learned
    return find_incidents(sample.scene)


def calibration_of(learned: Learned, samples: list[Sample]):
    """A host's incidents with names or without, whichever are worse."""
    worst = {}
    for sample in samples:
        found = incidents_under(learned, sample)
        worst[sample.family] = max(worst.get(sample.family, []), found, key=lambda some: [one.points for one in some])
    exposure = sum({sample.family: thresholds.host_days(sample.scene) for sample in samples}.values())
    return thresholds.calibrate([one for found in worst.values() for one in found], exposure)


def design_part(shared: Path) -> tuple[list[Sample], list[Sample]]:
    """The clean and the infected samples that the shipped model learns from."""
    data = shared / "network"
    learned = Learned({name: term.prior for name, term in TERMS.items()}, grams_of(name_table(shared)))
    bad = [*earlier(data, learned), *infections(data, learned), *frameworks(data, learned)]
    return with_and_without_names(clean(data, learned)), with_and_without_names(bad)


def model_of(harmless: list[Sample], bad: list[Sample]) -> Model:
    learned = fitted([*harmless, *bad])
    calibration = calibration_of(learned, harmless)
    card = Card(
        data="infections, red-team frameworks, generated names and six clean hosts, as in the model card",
        split="the weights and the threshold are from the same clean hosts, so expect more false incidents on others",
        figures={
            "host-days": calibration.exposure,
            "budget of false incidents per host-day": thresholds.DEFAULT_BUDGET,
        },
        notes=["Rates below one in so few host-days are extrapolated."],
    )
    manifest = Manifest(
        kind="network",
        method="signs",
        feature_version=flow_features.VERSION,
        thresholds={"suspicious": thresholds.threshold(calibration, thresholds.DEFAULT_BUDGET)},
        settings={"weights": learned.weights},
        card=card,
    )
    return Model(manifest, {"grams": learned.grams}, calibration=calibration)


if __name__ == "__main__":
    model = model_of(*design_part(Path(sys.argv[1])))
    model.save(SHIPPED_MODEL)
    print(model.manifest.thresholds, model.manifest.card.figures, model.manifest.settings)
