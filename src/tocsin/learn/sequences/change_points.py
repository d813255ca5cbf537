"""Abrupt changes in several series at once (Thottan and Ji 2003, "Anomaly detection in IP networks")."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tocsin.learn.arrays import Floats


def change_evidence(series: Floats, window: int, noise: Floats) -> Floats:
    """The log-likelihood ratio, per sample, of a change at each time of each column.

    The `window` samples before and after are each fitted with a first-order autoregression, and then both with one.
    `noise` is each column's least standard deviation, which keeps a flat stretch from making any wiggle a change.
    """
    evidence = np.zeros(series.shape)
    if len(series) >= 2 * window:
        halves = np.log(_residual_variance(series, window) + noise**2)
        pooled = np.log(_residual_variance(series, 2 * window) + noise**2)
        ratio = (pooled - (halves[:-window] + halves[window:]) / 2) / 2
        evidence[window : len(series) - window + 1] = ratio.clip(0)
    return evidence


def abnormality(evidence: Floats, window: int) -> Floats:
    """From 0 to 1 at each time, and near 1 only where the columns change together."""
    each = 1 - np.exp(-evidence * window / 2)
    return np.asarray(each.mean(axis=1) ** 2)


def _residual_variance(series: Floats, window: int) -> Floats:
    views = sliding_window_view(series, window, axis=0)
    centred = views - views.mean(axis=-1, keepdims=True)
    variance = (centred**2).mean(axis=-1)
    lagged = (centred[..., 1:] * centred[..., :-1]).mean(axis=-1)
    # Unbounded, the fit would explain a step as a slow drift.
    slope = np.divide(lagged, variance, out=np.zeros_like(lagged), where=variance > 0).clip(-0.5, 0.5)
    return np.asarray((variance * (1 + slope**2) - 2 * slope * lagged).clip(0))
