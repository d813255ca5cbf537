"""Detection and false alarms on the public captures: `python -m benchmarks.accuracy.network [PART]...`.

Labels are read here, never by the detector.
"""

import gzip
import re
import sys
from dataclasses import replace

import numpy as np
import polars as pl

import tocsin
from benchmarks.harness import SHARED
from tocsin.detectors.learning.trainer import TrainOptions
from tocsin.detectors.network.judging import thresholds
from tocsin.detectors.network.judging.habits import Habits
from tocsin.detectors.network.judging.incidents import evidence_by_flow, find_incidents, shortlist
from tocsin.detectors.network.judging.learned import Learned, shipped
from tocsin.detectors.network.judging.report import finding_for
from tocsin.detectors.network.training.baseline import learn_baseline
from tocsin.intake.source import Source
from tocsin.models.thresholds import Thresholds
from tools import calibrate_network as fitting

DATA = SHARED / "network"
TUNNELS = ("andiodine", "dns2tcp", "dnscat2-cname", "dnscat2-txt", "ozymandns")
OTHER_DOMAINS = ("example.com", "weather-maps.co.uk", "notes.duckdns.org", "wikipedia.org")
DAY_LONG = {
    "ctu-normal/normal-40.conn.log.labeled.gz": "147.32.81.167",
    "ctu-normal/normal-42.conn.log.labeled.gz": "147.32.83.234",
    "ctu-linux-day/conn.log.labeled.gz": "192.168.1.109",
    "iot23/honeypot-4-1.conn.log.labeled.gz": "192.168.1.132",
}
FIELDS = 20


def names_it(findings, sample):
    """Whether a finding names an infected host, and one of its servers if any are known."""
    return any(
        not {finding.subject, *finding.details.get("hosts", ())}.isdisjoint(sample.hosts)
        and (not sample.peers or not {*finding.details["peers"], *finding.entities.domains}.isdisjoint(sample.peers))
        for finding in findings
    )


def left_out():
    """Each family and each clean host, under the weights and the threshold from all the others."""
    harmless, bad = fitting.design_part(SHARED)
    print("| Left out | Recording | Findings | Named, or host-days if clean |\n|---|---|---|---|")
    for family in dict.fromkeys(sample.family for sample in [*bad, *harmless]):
        learned = fitting.fitted([sample for sample in [*harmless, *bad] if sample.family != family])
        calibration = fitting.calibration_of(learned, [sample for sample in harmless if sample.family != family])
        bar = thresholds.threshold(calibration, thresholds.DEFAULT_BUDGET)
        for sample in (sample for sample in [*bad, *harmless] if sample.family == family):
            incidents = shortlist(fitting.incidents_under(learned, sample), bar)
            findings = [finding_for(incident, sample.scene, Thresholds(), "") for incident in incidents]
            result = names_it(findings, sample) if sample.hosts else f"{thresholds.host_days(sample.scene):.2f}"
            print(f"| {family} | {sample.name} | {len(findings)} | {result} |", flush=True)


def as_shipped(*, set_aside=False):
    print("| Recording | Findings | Named |\n|---|---|---|")
    for sample in fitting.infections(DATA, shipped(), set_aside=set_aside):
        findings = tocsin.scan(DATA / "infections" / sample.name).findings
        print(f"| {sample.name} | {len(findings)} | {names_it(findings, sample)} |")


def set_aside():
    as_shipped(set_aside=True)


def devices():
    """None of these was fitted to or calibrated on."""
    scanner = tocsin.Scanner()
    captures = fitting.packed(DATA / "harmless-devices/iot_sentinel.tar.xz")
    found = [(one.name, finding.title) for one in captures for finding in tocsin.Report.of(scanner.scan(one)).findings]
    print(f"{len(found)} findings in the {len(captures)} captures of devices being set up: {found}")


def tunnels():
    print(
        "| Capture | As it is | Under " + " | ".join(OTHER_DOMAINS) + " |\n" + "|---" * (2 + len(OTHER_DOMAINS)) + "|"
    )
    for name in TUNNELS:
        path = DATA / f"dns/{name}.pcap.gz"
        rows = fitting.scene_of(path).traffic.seen.lookups.select("start", "name").rows()
        log = "#fields\tts\tid.orig_h\tid.resp_h\tquery\n" + "".join(
            f"{time}\t10.0.0.7\t10.0.0.1\t{query}\n" for time, query in rows
        )
        inputs = [path, *(Source("dns.log", log.replace("ggy666.tk", other).encode()) for other in OTHER_DOMAINS)]
        found = [any(one.title.startswith("DNS tunnel") for one in tocsin.scan(each).findings) for each in inputs]
        print(f"| {name} | " + " | ".join(map(str, found)) + " |")
    print(f"\nFindings in the harmless look-ups: {len(tocsin.scan(DATA / 'dns/normal.pcap.gz').findings)}")


def generated_names(folds=5):
    """Whole families, and a share of the ordinary names, are left out of each fold."""
    names = fitting.name_table(SHARED)
    fold = pl.when(pl.col("family").is_null()).then(pl.int_range(pl.len())).otherwise(pl.col("family").rank("dense"))
    names, flagged = names.with_columns(fold=fold % folds), []
    for number in range(folds):
        learned = Learned({}, fitting.grams_of(names.filter(pl.col("fold") != number)))
        unseen = names.filter(fold=number)
        flagged.append(unseen.with_columns(flagged=learned.generated(unseen["label"]) > 0))
    table = pl.concat(flagged)
    print(table.group_by(generated=pl.col("family").is_not_null()).agg(pl.len(), pl.mean("flagged")).rows())
    print(table.drop_nulls("family").group_by("family").agg(pl.mean("flagged").round(2)).sort("flagged").rows())


def rows_of(name):
    lines = gzip.decompress((DATA / name).read_bytes()).decode().splitlines()
    rows = [re.split(r"\t|\||   ", line) for line in lines if line[:1].isdigit()]
    return sorted(rows, key=lambda row: float(row[0]))


def scene_from(rows):
    header = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes conn_state"
    header += " local_orig local_resp missed_bytes history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes"
    text = "\n".join("\t".join(row) for row in [["#fields", *header.split()], *(row[:FIELDS] for row in rows)])
    return fitting.scene_of(Source("mixed", text.encode()), learned=shipped())


def moved(name, infected, host, start, end):
    """The malicious flows of a capture's first hours, as if `host` had made them from `start` on."""
    rows = [row for row in rows_of(name) if row[FIELDS + 1] == "Malicious" and row[2] == infected]
    shift = start - float(rows[0][0])
    return [
        [f"{float(row[0]) + shift:.6f}", "M" + row[1], host, *row[3:12], "-", "-", *row[14:]]
        for row in rows
        if float(row[0]) + shift < end
    ]


def with_a_baseline():
    infections = [name for name in fitting.EARLIER if "labeled" in name]
    print(
        "\n| Clean host | False alarms | " + " | ".join(name.split("/")[1].split(".")[0] for name in infections) + " |"
    )
    print("|---" * (2 + len(infections)) + "|")
    totals = np.zeros(4)
    for name, host in DAY_LONG.items():
        rows = rows_of(name)
        end = float(rows[-1][0])
        middle = end - 12 * 3600 if end - float(rows[0][0]) > 20 * 3600 else (float(rows[0][0]) + end) / 2
        model = learn_baseline([scene_from([row for row in rows if float(row[0]) < middle])], TrainOptions(), [])
        later = [row for row in rows if float(row[0]) >= middle]

        def flagged(rows, model=model):
            scene = scene_from(rows)
            scene = replace(scene, habits=Habits.from_arrays(model.arrays, scene.traffic.addresses))
            over = evidence_by_flow(find_incidents(scene), scene) >= model.manifest.thresholds["flow"]
            return pl.DataFrame({"over": over, "uid": scene.traffic.uids.gather(scene.flows["row"])})

        clean = flagged(later)["over"]
        cells = [f"{clean.mean():.1%}"]
        totals[:2] += clean.sum(), len(clean)
        for infection in infections:
            mixed = flagged(later + moved(infection, fitting.EARLIER[infection][1], host, middle, end))
            caught = mixed.filter(pl.col("uid").str.starts_with("M"))["over"]
            cells.append(f"{caught.mean():.1%}")
            totals[2:] += caught.sum(), len(caught)
        print(f"| `{name}` | " + " | ".join(cells) + " |")
    print(f"\nIn all: {totals[2] / totals[3]:.1%} of malicious flows at {totals[0] / totals[1]:.2%} false alarms.")


if __name__ == "__main__":
    parts = (left_out, as_shipped, set_aside, devices, tunnels, generated_names, with_a_baseline)
    for part in parts:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            print(f"\n## {part.__name__}\n")
            part()
