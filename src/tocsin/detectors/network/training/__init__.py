"""Learning a site's baseline, and the shipped weights of channels and generated names."""

from tocsin.detectors.network.training.baseline import NetworkTrainer

TRAINER = NetworkTrainer()
