"""pcap and pcapng framing, the packet decoder and the flow counter."""

import io

import numpy as np

from tocsin.detectors.network.reading.capture import counting, decoding, framing
from tools.fuzz._reading import starts_of

framing._BUFFER_BYTES, framing._LARGEST_RECORD = 1 << 14, 1 << 13


def exercise(data: bytes) -> None:
    counter = counting.FlowCounter()
    for content, frames in framing.packets(io.BytesIO(data)):
        packets = np.zeros((len(frames), decoding.COLUMNS), np.int64)
        decoding.decode(content, frames, packets)
        counter.add(packets, frames)


def seeds():
    return starts_of("network/pcaps/*.pcap*", size=900)
