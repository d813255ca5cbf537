"""Zeek, Suricata, Argus, nfdump, CICFlowMeter and AWS logs, and the signs that are computed from them."""

from tools.fuzz._reading import assess, starts_of


def exercise(data: bytes) -> None:
    assess("network", data)


def seeds():
    return starts_of(
        "network/formats/*", "network/iot23/*", "network/ctu-linux-day/*", "network/cicids2017-improved/Bot*"
    )
