"""`train`, `evaluate`, `compare` and `features`, written once for every kind."""

from tocsin.detectors.learning.trainer import TrainOptions
from tocsin.training.feature_files import write_features
from tocsin.training.workflows import compare, evaluate, train

__all__ = ["TrainOptions", "compare", "evaluate", "train", "write_features"]
