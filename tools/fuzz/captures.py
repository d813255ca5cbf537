"""pcap and pcapng framing, the packet decoder, the flow counter and the reader of names."""

import io

import numpy as np

from tocsin.detectors.network.reading.capture import counting, decoding, framing, naming
from tools.fuzz._reading import starts_of

framing._BUFFER_BYTES, framing._LARGEST_RECORD = 1 << 14, 1 << 13


def exercise(data: bytes) -> None:
    counter, names = counting.FlowCounter(), naming.NameReader()
    for content, frames in framing.packets(io.BytesIO(data)):
        packets = np.zeros((len(frames), decoding.COLUMNS), np.int64)
        decoding.decode(content, frames, packets)
        names.read(content, frames, packets)
        counter.add(packets, frames)


def seeds():
    return starts_of("network/pcaps/*.pcap*", size=2500)
