"""Every name that `--method` takes for any kind. A method's module is imported only when it is used."""

import importlib
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from tocsin.errors import TocsinError

Task = Literal["classifier", "anomaly"]


class Method(NamedTuple):
    """`target` is `module:Class` under `tocsin.learn`; `extra` is what must be installed to train it."""

    task: Task
    target: str
    summary: str
    extra: str | None = None


METHODS: dict[str, Method] = {
    "hybrid": Method("classifier", "classifiers.hybrid:Hybrid", "LightGBM beside a model of the harmless rows"),
    "lightgbm": Method("classifier", "classifiers.boosting:LightGBM", "gradient-boosted trees"),
    "xgboost": Method("classifier", "classifiers.boosting:XGBoost", "gradient-boosted trees", "xgboost"),
    "forest": Method("classifier", "classifiers.standard:RandomForest", "random forest"),
    "c45": Method("classifier", "classifiers.c45:C45Tree", "pruned gain-ratio tree (Quinlan 1993)"),
    "svm": Method("classifier", "classifiers.standard:SupportVectorMachine", "support vector machine"),
    "knn": Method("classifier", "classifiers.standard:NearestNeighbours", "k nearest neighbours"),
    "naive-bayes": Method("classifier", "classifiers.standard:NaiveBayes", "naive Bayes"),
    "logistic": Method("classifier", "classifiers.standard:Logistic", "logistic regression"),
    "neural": Method("classifier", "classifiers.standard:SmallNetwork", "a network with one hidden layer"),
    "rules": Method("classifier", "classifiers.rules:AssociationRules", "readable rules from association mining"),
    "kernel-ridge": Method(
        "classifier", "classifiers.kernel_ridge:KernelRidge", "least squares with a Gaussian kernel"
    ),
    "mlp": Method("classifier", "neural.mlp:DeepNetwork", "deep network, 512-256-128 (Saxe and Berlin 2015)", "neural"),
    "dqn": Method("classifier", "classifiers.dqn:DeepQ", "deep Q-learning (Chatterjee and Namin 2019)", "neural"),
    "ensemble": Method(
        "anomaly", "anomaly.ensemble:Ensemble", "local prototypes, nearest neighbours and a mixture model"
    ),
    "ocsvm": Method("anomaly", "anomaly.svm:OneClassSVM", "one-class SVM"),
    "robust-svm": Method("anomaly", "anomaly.svm:RobustSVM", "one-class SVM that discounts noisy training rows"),
    "replicator": Method("anomaly", "anomaly.replicator:Replicator", "reconstruction error (Hawkins et al. 2002)"),
    "som": Method("anomaly", "anomaly.som:SelfOrganisingMap", "distance to a self-organising map"),
    "chi-square": Method("anomaly", "anomaly.chi_square:ChiSquare", "distance from the profile (Ye and Chen 2001)"),
    "mixture": Method("anomaly", "anomaly.mixture:Mixture", "Gaussian mixture model"),
    "pca": Method("anomaly", "anomaly.pca:PrincipalComponents", "major and minor components (Shyu et al. 2003)"),
    "triangle-area": Method("anomaly", "anomaly.correlation:TriangleAreaMap", "triangle-area maps (Tan et al. 2014)"),
    "nonlinear-correlation": Method(
        "anomaly", "anomaly.correlation:NonlinearCorrelation", "nonlinear correlation (Ambusaidi et al. 2014)"
    ),
    "kmeans": Method("anomaly", "anomaly.kmeans:KMeansDistance", "distance to a centroid (Münz et al. 2007)"),
    "cluster-labels": Method(
        "anomaly", "anomaly.kmeans:ClusterLabelling", "clusters judged by size and compactness (Petrović et al. 2006)"
    ),
    "fixed-width": Method(
        "anomaly", "anomaly.fixed_width:FixedWidthClustering", "clusters that follow drift (Oldmeadow et al. 2004)"
    ),
    "co-clustering": Method("anomaly", "anomaly.coclustering:CoClustering", "blocks of rows and columns"),
    "isolation-forest": Method("anomaly", "anomaly.isolation:IsolationForest", "isolation forest (Liu et al. 2008)"),
    "knn-distance": Method("anomaly", "anomaly.neighbours:NeighbourDistance", "distance to the nearest normal rows"),
    "bayes-fusion": Method(
        "anomaly", "anomaly.fusion:BayesianFusion", "a Bayesian network over other detectors (Kruegel et al. 2003)"
    ),
}

DEFAULTS: dict[Task, str] = {"classifier": "hybrid", "anomaly": "ensemble"}


def lookup(name: str, also_known: Iterable[str] = ()) -> Method:
    """The table's line for `name`. `also_known` are a kind's own methods, listed in the error."""
    if name not in METHODS:
        raise TocsinError(f"unknown method {name!r}; choose from {', '.join([*also_known, *METHODS])}")
    return METHODS[name]


def estimator_class(name: str) -> Any:
    """Import the estimator behind `name`."""
    module, _, class_name = lookup(name).target.partition(":")
    return getattr(importlib.import_module(f"tocsin.learn.{module}"), class_name)


def create(name: str, *, seed: int = 0, **parameters: Any) -> Any:
    """A new, unfitted estimator. Every method takes `random_state`."""
    return estimator_class(name)(random_state=seed, **parameters)
