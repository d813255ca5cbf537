"""From capture files to flows: framing, decoding and counting, each in a compiled kernel."""
