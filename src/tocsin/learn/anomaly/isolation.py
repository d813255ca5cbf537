"""The isolation forest."""

import numpy as np
from sklearn import ensemble

from tocsin.learn.anomaly.base import AnomalyDetector
from tocsin.learn.arrays import Floats


class IsolationForest(AnomalyDetector):
    """Anomalies take few random cuts to isolate (Liu, Ting and Zhou 2008)."""

    def _fit(self, rows: Floats) -> None:
        self.forest_ = ensemble.IsolationForest(random_state=self.random_state).fit(rows)

    def _score(self, rows: Floats) -> Floats:
        return np.asarray(-self.forest_.score_samples(rows))
