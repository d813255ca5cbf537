"""Estimators, calibration, splits and model files. Nothing here knows about security.

Every method's class can be imported from here by name, as in `from tocsin.learn import C45Tree`.
"""

from typing import Any

from tocsin.learn.methods import METHODS, create, estimator_class

__all__ = ["METHODS", "create"]


def __getattr__(name: str) -> Any:
    for key, method in METHODS.items():
        if method.target.endswith(f":{name}"):
            return estimator_class(key)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
