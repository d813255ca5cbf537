"""Detection and false alarms of the `events` detector, on sources and machines left out of training.

python -m benchmarks.accuracy.events [development|test|all]

Half of the attack recordings, chosen by a hash of their names, were read while the behaviours were written. The test
half, the default, was not.
"""

import random
import sys
import tempfile
import zlib
from pathlib import Path

import polars as pl

import tocsin
from tools.train_events import MACHINES, TABLES, hosts, sources, train

TRIALS = 200
STARTS = pl.col("event_id").is_in(["1", "4688"])


def table(name: str) -> pl.DataFrame:
    return pl.read_csv(TABLES / f"{name}.csv.gz", infer_schema=False)


def scan(frames: list[pl.DataFrame], model: Path) -> list[list[tocsin.Finding]]:
    """Each frame's findings, the worst first. Each is a recording of its own, and so is judged alone."""
    path = model.with_name("trials.csv")
    numbered = [frame.with_columns(recording=pl.lit(str(number))) for number, frame in enumerate(frames)]
    pl.concat(numbered).write_csv(path)
    findings: list[list[tocsin.Finding]] = [[] for _ in frames]
    for finding in sorted(tocsin.scan(path, model=model).findings, key=lambda finding: -finding.score):
        findings[int(finding.details["recording"])].append(finding)
    return findings


def mixed(ordinary: pl.DataFrame, attack: pl.DataFrame, rng: random.Random) -> pl.DataFrame:
    """The attack at a random moment on the same host. Its process ids are made odd, as no real one is."""
    ordinary, attack = (
        frame.with_columns(pl.col("time").str.replace("T", " ").str.strip_suffix("Z").str.to_datetime(time_unit="us"))
        for frame in (ordinary, attack)
    )
    shift = rng.choice(ordinary["time"].to_list()) - attack["time"][0]
    odd = (pl.col("pid", "ppid").cast(pl.Int64) | 1).cast(pl.String)
    attack = attack.with_columns(pl.col("time") + shift, odd, host=pl.lit(ordinary["host"][0]))
    return pl.concat([ordinary, attack]).sort("time", maintain_order=True)


def is_attack(finding: tocsin.Finding) -> bool:
    return any((event["pid"] or 0) % 2 for event in finding.details["events"])


def main(scratch: Path, half: str) -> None:
    labelled, rng = sources(), random.Random(0)
    model = scratch / "events.model"
    train(labelled).save(model)
    attacks = [each for each in table("evtx_attack_samples").partition_by("recording") if len(each.filter(STARTS))]
    wanted = {"development": (0,), "test": (1,), "all": (0, 1)}[half]
    attacks = [each for each in attacks if zlib.crc32(each["recording"][0].encode()) % 2 in wanted]
    flagged = sum(map(bool, scan(attacks, model)))
    print(f"Attack recordings with a process start: {flagged} of {len(attacks)} flagged ({flagged / len(attacks):.1%})")
    (found,) = scan([table("jpcert_handson1")], model)
    print(f"jpcert_handson1: {len(found)} findings", *(f"\n  {f.subject}: {f.reasons[0].text}" for f in found[:3]))

    print(
        "\n| Machine | Starts | Trees | Findings | Slices flagged | Attack on top | Attack flagged |\n"
        + "|---" * 7
        + "|"
    )
    for machine in MACHINES:
        train([each for each in labelled if each.source != machine]).save(model)
        events = table(machine)
        starts = events.filter(STARTS)
        sizes = [rng.randint(1, 5) for _ in range(TRIALS)]
        slices = scan([starts.slice(rng.randrange(len(starts) - size + 1), size) for size in sizes], model)
        mixtures = scan([mixed(events, attack, rng) for attack in attacks], model)
        on_top = sum(bool(findings) and is_attack(findings[0]) for findings in mixtures)
        anywhere = sum(any(map(is_attack, findings)) for findings in mixtures)
        cells = [machine, len(starts), sum(len(host.trees) for host in hosts(machine))]
        cells += [len(tocsin.scan(TABLES / f"{machine}.csv.gz", model=model).findings)]
        cells += [
            f"{sum(map(bool, slices)) / TRIALS:.1%}",
            f"{on_top / len(attacks):.1%}",
            f"{anywhere / len(attacks):.1%}",
        ]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1] if sys.argv[1:] else "test")
