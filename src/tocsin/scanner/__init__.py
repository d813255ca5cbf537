"""Takes evidence to the detectors, in this process, on local cores or on a cluster."""
