"""Numbers for each flow: its own, and those of its source in the same minute."""

import polars as pl

from tocsin.detectors.network.judging.signs.scene import Scene
from tocsin.detectors.network.judging.signs.sign import IS_TCP, IS_UDP, UNUSUAL_PORT

VERSION = 1
OWN = ("duration", "src_packets", "dst_packets", "src_bytes", "dst_bytes")


def flow_features(scene: Scene) -> pl.DataFrame:
    window = ("src", pl.col("start") // 60)
    return scene.flows.select(
        *OWN,
        "failed",
        "src_local",
        "dst_local",
        is_tcp=IS_TCP,
        is_udp=IS_UDP,
        unusual_port=UNUSUAL_PORT,
        window_flows=pl.len().over(window),
        window_peers=pl.col("dst").n_unique().over(window),
        window_ports=pl.col("dst_port").n_unique().over(window),
        window_failed_share=pl.col("failed").mean().over(window),
        window_src_bytes=pl.col("src_bytes").sum().over(window),
    )
