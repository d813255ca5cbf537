"""Gradient-boosted trees. The fitted state is each library's own text, which is what a model file stores."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats, Matrix, as_matrix, dense
from tocsin.learn.classifiers.base import Classifier, bounded
from tocsin.learn.classifiers.sharded import train_sharded
from tocsin.learn.libraries import import_extra, import_lightgbm
from tocsin.learn.trees.booster import Booster
from tocsin.learn.trees.lightgbm_text import checked_booster
from tocsin.workers.cluster import training_cluster

if TYPE_CHECKING:
    from tocsin.learn.trees.shapley import TreeExplainer

# LightGBM's threads cost more than they save on small tables, above all on a busy machine.
_CELLS_FOR_THREADS = 5_000_000
# Fewer rows are not worth the start of numba.
_ROWS_FOR_OWN_SHAP = 100


class LightGBM(Classifier):
    """LightGBM (Ke et al. 2017), deterministic, with leaves that shrink to suit small tables."""

    def __init__(
        self,
        trees: int = 200,
        leaves: int = 31,
        learning_rate: float = 0.07,
        column_share: float = 0.5,
        extra_trees: bool = False,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(random_state)
        self.trees = trees
        self.leaves = leaves
        self.learning_rate = learning_rate
        self.column_share = column_share
        self.extra_trees = extra_trees

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        lightgbm = import_lightgbm()
        classes = len(self.classes_)
        parameters = {
            "objective": "binary" if classes == 2 else "multiclass",
            "num_class": 1 if classes == 2 else classes,
            "num_leaves": self.leaves,
            "learning_rate": self.learning_rate,
            "feature_fraction": self.column_share if rows.shape[1] > 8 else 1.0,
            "extra_trees": self.extra_trees,
            "min_data_in_leaf": int(np.clip(len(codes) // (10 * classes), 1, 20)),
            "min_data_in_bin": 1 if len(codes) < 1000 else 3,
            # Without these two, a rare class makes the leaf values diverge.
            "lambda_l2": 0.1,
            "max_delta_step": 4.0,
            "seed": self.random_state or 0,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 0 if rows.shape[0] * rows.shape[1] > _CELLS_FOR_THREADS else 1,
            "verbosity": -1,
        }
        if cluster := training_cluster():
            booster = train_sharded(cluster, parameters, self.trees, rows, codes, weights)
        else:
            data = lightgbm.Dataset(rows, codes, weight=weights, params=parameters)
            try:
                booster = lightgbm.train(parameters, data, self.trees)
            except lightgbm.basic.LightGBMError as error:
                raise ValueError(str(error).partition(" at /")[0]) from error
        self.text_ = booster.model_to_string()
        self.feature_importances_ = booster.feature_importance("gain")

    def _probabilities(self, rows: Matrix) -> Floats:
        output = _lightgbm_booster(self.text_).probabilities(rows)
        return output if output.shape[1] > 1 else np.hstack([1 - output, output])

    def contributions(self, X: Matrix, targets: NDArray[np.intp]) -> Floats:
        """Each feature's SHAP value for each row's target class."""
        rows = dense(as_matrix(X, self.n_features_in_))
        is_binary = len(self.classes_) == 2
        outputs = np.zeros_like(targets) if is_binary else targets
        if len(rows) < _ROWS_FOR_OWN_SHAP:
            values = _lightgbm_booster(self.text_).contributions(rows)[np.arange(len(rows)), outputs]
        else:
            values = _explainer(self.text_).contributions(rows, outputs)
        return np.asarray(values * (2 * targets[:, None] - 1) if is_binary else values)


class XGBoost(Classifier):
    """XGBoost (Chen and Guestrin 2016)."""

    def __init__(self, trees: int = 150, depth: int = 6, random_state: int | None = 0) -> None:
        super().__init__(random_state)
        self.trees = trees
        self.depth = depth

    def _fit(self, rows: Matrix, codes: NDArray[np.intp], weights: Floats | None) -> None:
        xgboost = import_extra("xgboost", "xgboost")
        parameters = {
            "objective": "multi:softprob",
            "num_class": len(self.classes_),
            "max_depth": self.depth,
            "eta": 0.1,
            "seed": self.random_state or 0,
        }
        booster = xgboost.train(parameters, xgboost.DMatrix(bounded(rows), codes, weight=weights), self.trees)
        self.text_ = booster.save_raw("json").decode()

    def _probabilities(self, rows: Matrix) -> Floats:
        return np.asarray(_xgboost_booster(self.text_).inplace_predict(bounded(rows)))


@lru_cache(maxsize=8)
def _lightgbm_booster(text: str) -> Booster:
    return checked_booster(text)


@lru_cache(maxsize=8)
def _explainer(text: str) -> TreeExplainer:
    from tocsin.learn.trees.shapley import TreeExplainer

    return TreeExplainer(_lightgbm_booster(text).text().decode())


@lru_cache(maxsize=8)
def _xgboost_booster(text: str) -> Any:
    return import_extra("xgboost", "xgboost").Booster(model_file=bytearray(text.encode()))
