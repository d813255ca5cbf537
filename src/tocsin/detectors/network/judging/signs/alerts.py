"""Suricata's alerts, merged by host and signature. The rule's own severity decides what they are worth."""

from collections.abc import Iterator

import polars as pl

from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import Sign, contacts, doublings, with_peers
from tocsin.findings import Reason, Rule
from tocsin.phrases import counted

_POINTS_BY_SEVERITY = {1: 9.0, 2: 4.5}
_POINTS_OF_THE_REST = 1.5
# Suricata's classification.config gives a breach of policy the highest priority, although it is no attack.
_POLICY = r"(?i)^(ET|GPL|ETPRO) (POLICY|INFO|GAMES|CHAT|P2P) |privacy violation|inappropriate content"


def find(scene: Scene) -> Iterator[Sign]:
    if scene.traffic.seen.alerts.is_empty():
        return
    alerts = scene.traffic.seen.alerts.unique()
    texts = pl.col("rule", "title", "category").cast(pl.String).fill_null("")
    merged = contacts(alerts.with_columns(texts), scene.traffic.local, "rule", pl.min("title", "category", "severity"))
    is_policy = pl.col("title").str.contains(_POLICY) | pl.col("category").str.contains(_POLICY)
    severity = pl.when(is_policy).then(pl.col("severity").clip(2)).otherwise("severity")
    points = severity.replace_strict(_POINTS_BY_SEVERITY, default=_POINTS_OF_THE_REST)
    merged = merged.with_columns(points=points + (doublings(pl.col("count"), 1) / 8).clip(0, 1))
    for row in merged.iter_rows(named=True):
        title = row["title"] or f"signature {row['rule']}"
        fact = f"Suricata raised {counted(row['count'], 'alert')} of severity {row['severity']}: {title}"
        yield Sign(
            "alert",
            row["host"],
            None,
            f"Suricata: {title}",
            [Reason(fact, row["points"], rule=Rule(title, row["rule"] or None))],
            None,
            "point" if row["count"] == 1 else "collective",
            with_peers(row),
            servers=row["peers"],
            told_by=f"rule {row['rule']}",
            events=[(time, f"Suricata: {title}") for time in sorted({row["first"], row["last"]})],
        )
