"""Detection and false alarms on the public captures: `python -m benchmarks.accuracy.network`.

Labels are read here, never by the detector.
"""

import gzip
import re
from dataclasses import replace

import numpy as np
import polars as pl

import tocsin
from benchmarks.harness import SHARED
from tocsin.detectors.learning.trainer import TrainOptions
from tocsin.detectors.network.judging import thresholds
from tocsin.detectors.network.judging.habits import Habits
from tocsin.detectors.network.judging.incidents import evidence_by_flow, find_incidents, shortlist
from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.reading.traffic import read_traffic
from tocsin.detectors.network.training.baseline import learn_baseline
from tocsin.detectors.routing import route
from tocsin.intake.source import Source
from tocsin.options import ScanOptions
from tools.calibrate_network import CLEAN, calibrated, scene_of

DATA = SHARED / "network"
ATTACKS = {
    "iot23/34-1.conn.log.labeled.gz": ("192.168.1.195", "185.244.25.235"),
    "iot23/8-1.conn.log.labeled.csv.gz": ("192.168.100.113", "178.128.185.250"),
    "iot23/20-1.conn.log.labeled.csv.gz": ("192.168.100.103", "66.85.157.90"),
    "ctu-malware/njrat.conn.log.labeled.gz": ("192.168.1.115", "41.108.179.197"),
    "ctu-malware/botnet-4.conn.log.labeled.gz": ("10.0.2.19", None),
    "ctu-malware/nmap-scans.conn.json.gz": ("172.16.1.11", None),
    "ctu-malware/vertical-scan.conn.log.gz": ("192.168.1.9", None),
    "rita-beacon": ("64.225.56.201", "73.54.23.243"),
}
DAY_LONG = {
    "ctu-normal/normal-40.conn.log.labeled.gz": "147.32.81.167",
    "ctu-normal/normal-42.conn.log.labeled.gz": "147.32.83.234",
    "ctu-linux-day/conn.log.labeled.gz": "192.168.1.109",
    "iot23/honeypot-4-1.conn.log.labeled.gz": "192.168.1.132",
}
FIELDS = 20


def without_a_baseline():
    print("| Capture | Findings | Rank of the known host and server |\n|---|---|---|")
    for name, (host, server) in ATTACKS.items():
        findings = tocsin.scan(DATA / name).findings
        named = [one.subject == host and server in (None, *one.details["peers"]) for one in findings]
        print(f"| `{name}` | {len(findings)} | {named.index(True) + 1 if any(named) else 'missed'} |")
    scenes = [scene_of(DATA / name) for name in CLEAN]
    print(
        "\n| Clean capture | Host-days | False incidents | With the threshold from the other four |\n|---|---|---|---|"
    )
    for name, scene in zip(CLEAN, scenes, strict=True):
        bar = calibrated([other for other in scenes if other is not scene]).manifest.thresholds["suspicious"]
        left_out = shortlist(find_incidents(scene), bar)
        shipped = tocsin.scan(DATA / name).findings
        print(f"| `{name}` | {thresholds.host_days(scene):.2f} | {len(shipped)} | {len(left_out)} |")


def rows_of(name):
    lines = gzip.decompress((DATA / name).read_bytes()).decode().splitlines()
    rows = [re.split(r"\t|\||   ", line) for line in lines if line[:1].isdigit()]
    return sorted(rows, key=lambda row: float(row[0]))


def scene_from(rows):
    header = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes conn_state"
    header += " local_orig local_resp missed_bytes history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes"
    text = "\n".join("\t".join(row) for row in [["#fields", *header.split()], *(row[:FIELDS] for row in rows)])
    (recording,), _ = route([Source("mixed", text.encode())])
    (traffic,) = read_traffic(recording, ScanOptions())
    return Scene(traffic)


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
    infections = [name for name in ATTACKS if "labeled" in name]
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
            mixed = flagged(later + moved(infection, ATTACKS[infection][0], host, middle, end))
            caught = mixed.filter(pl.col("uid").str.starts_with("M"))["over"]
            cells.append(f"{caught.mean():.1%}")
            totals[2:] += caught.sum(), len(caught)
        print(f"| `{name}` | " + " | ".join(cells) + " |")
    print(f"\nIn all: {totals[2] / totals[3]:.1%} of malicious flows at {totals[0] / totals[1]:.2%} false alarms.")


if __name__ == "__main__":
    without_a_baseline()
    with_a_baseline()
