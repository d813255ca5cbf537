"""Anomaly detectors: trained on normal rows, they score how unusual a row is."""
