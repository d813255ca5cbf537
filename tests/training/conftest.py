import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def sessions():
    """Makes a table in which one row in five is an upload far larger than usual."""

    def make(count=600, seed=0):
        random = np.random.default_rng(seed)
        attack = np.arange(count) % 5 == 0
        return pl.DataFrame(
            {
                "host": [f"ws-{row % 23}" for row in range(count)],
                "bytes out": np.exp(random.normal(6 + 3 * attack, 0.8)).round(2),
                "seconds": random.exponential(3, count).round(3),
                "service": random.choice(["web", "dns", "01"], count),
                "label": np.where(attack, "upload", "normal"),
            }
        )

    return make
