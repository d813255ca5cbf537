"""Training on links and pages."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from tocsin.detectors.learning.adapting import FeedLearner
from tocsin.detectors.learning.reference import Traits
from tocsin.detectors.learning.trainer import Trainer, TrainOptions
from tocsin.detectors.url.adapting import LinkLearner
from tocsin.detectors.url.features.lexical import LexicalModel, lexical_features
from tocsin.detectors.url.feeds import load_feeds
from tocsin.detectors.url.pages import page_model
from tocsin.errors import TocsinError
from tocsin.learn.arrays import sample_rows
from tocsin.learn.data.dataset import Dataset, Fitted
from tocsin.learn.data.splits import Split, assign_folds, ranks
from tocsin.learn.predictor import Predictor
from tocsin.links.scoring import model as link_model
from tocsin.links.scoring import traits as link_traits
from tocsin.links.scoring.augment import training_examples, without_most_stale
from tocsin.links.scoring.inputs import encode
from tocsin.links.scoring.model import LinkModel, established_sites
from tocsin.models.modelfile import Model

_FEATURES = (None, "lexical", "uci", "page")
_ROWS_FOR_LEXICAL = 20_000
_SOURCES_TO_LEAVE_OUT = 8
_HELD_BACK_PER_SOURCE = 3000
_HELD_BACK_PER_SITE = 3


class LinkTrainer(Trainer):
    kind = "url"
    feature_version = link_model.FEATURE_VERSION
    own_methods = (link_model.METHOD, page_model.METHOD)
    default_false_alarms = 0.004
    malicious_rarity = 8
    remembered_rows = 10_000
    trait_names = link_traits.NAMES

    def own_options(self, options: TrainOptions) -> tuple[str, ...]:
        return ("features", "views") if options.features == "uci" else ("features",)

    def load(self, inputs: Sequence[str], options: TrainOptions) -> Dataset:
        if options.features not in _FEATURES:
            raise TocsinError(f"links have no features {options.features!r}; choose from lexical, uci and page")
        return load_feeds(inputs, options)

    def default_method(self, dataset: Dataset, options: TrainOptions) -> str:
        return {None: link_model.METHOD, "page": page_model.METHOD}.get(options.features, "forest")

    def contenders(self, dataset: Dataset, options: TrainOptions) -> list[str]:
        general = [] if options.features == "page" else ["dqn", "c45", "knn", "svm", "forest"]
        return list(dict.fromkeys([self.default_method(dataset, options), *general]))

    def splits(self, dataset: Dataset, options: TrainOptions) -> tuple[list[Split], str] | None:
        """With many legitimate sources, whole ones are left out, and every site that they hold back with them."""
        if options.features in ("uci", "page") or options.group or options.time or dataset.groups is None:
            return None
        source, harmless, site = (
            np.unique(dataset.rows[:, 1], return_inverse=True)[1],
            dataset.is_harmless,
            dataset.groups,
        )
        if len(np.unique(source[harmless])) < _SOURCES_TO_LEAVE_OUT:
            return None
        # A model that lacks half of the sources lacks whole sorts of links, and would set the threshold far too high.
        folds = max(options.folds or 0, 5)
        fold = np.random.default_rng(options.seed).integers(folds, size=site.max() + 1)[site]
        fold[harmless] = assign_folds(source[harmless], None, folds, options.seed)
        # Each source gets about the same say in the false-alarm rate, however large it is.
        rows = np.random.default_rng(options.seed).permutation(len(dataset))
        rows = rows[ranks(source[rows] * (int(site.max()) + 1) + site[rows]) < _HELD_BACK_PER_SITE]
        rows = np.sort(rows[ranks(source[rows]) < _HELD_BACK_PER_SOURCE])
        splits = []
        for each in range(folds):
            held_back = rows[fold[rows] == each]
            train = ~(harmless & (fold == each)) & ~np.isin(site, site[held_back])
            splits.append(Split(np.flatnonzero(train), held_back))
        return splits, f"{folds} folds that leave out whole legitimate sources, and hold back only unseen sites"

    def fit(self, dataset: Dataset, options: TrainOptions) -> Fitted:
        phishing = ~dataset.is_harmless
        if phishing.all() or not phishing.any():
            raise TocsinError("too few different sites of each class to hold any back")
        if (options.method == page_model.METHOD) != (options.features == "page"):
            raise TocsinError(f"--features page and --method {page_model.METHOD} only go together")
        if options.method == page_model.METHOD:
            return page_model.PageModel.fit(dataset.rows[:, 0].tolist(), phishing)
        if options.method == link_model.METHOD:
            return _fit_network(dataset, options)
        if options.features == "uci":
            return super().fit(dataset, options)
        sample = dataset.take(sample_rows(np.arange(len(dataset)), _ROWS_FOR_LEXICAL, options.seed))
        predictor = super().fit(replace(sample, rows=lexical_features(sample.rows[:, 0].tolist())), options)
        assert isinstance(predictor, Predictor)
        return LexicalModel(predictor)

    def traits(self, dataset: Dataset, *, anonymous: bool = False) -> Traits:
        links = dataset.rows[:, 0].tolist()
        sites = link_model.site_codes(link.site for link in links)
        if anonymous:  # Rows of one site still share a number, but no name leads to it.
            numbers: dict[str, int] = {}
            sites = np.array([numbers.setdefault(link.site, len(numbers)) for link in links], np.uint64)
        return link_traits.traits_of(encode(links).facts, sites)

    def feed_learner(self, model: Model, budget: float | None) -> FeedLearner:
        return LinkLearner(model, LinkModel.from_model(model), budget)

    def restore(self, model: Model) -> Fitted:
        if model.manifest.method == link_model.METHOD:
            return LinkModel.from_model(model)
        if model.manifest.method == page_model.METHOD:
            return page_model.PageModel.from_model(model)
        predictor = Predictor.from_model(model)
        return predictor if model.manifest.features == "uci" else LexicalModel(predictor)


def _fit_network(dataset: Dataset, options: TrainOptions) -> LinkModel:
    from tocsin.links.scoring.fitting import Settings, fit_network

    if options.features or options.select or options.balance:
        raise TocsinError(f"{link_model.METHOD} reads the link itself, and takes no --features, --select or --balance")
    try:
        settings = msgspec.convert(options.parameters, Settings)
    except msgspec.ValidationError as error:
        raise TocsinError(f"--set: {error}") from None
    links, phishing = dataset.rows[:, 0].tolist(), ~dataset.is_harmless
    kept = ~phishing | without_most_stale(dataset.rows[:, 2].tolist(), phishing, options.seed)
    examples = training_examples(dataset.rows[kept, 0].tolist(), phishing[kept], options.seed)
    network = fit_network(encode(examples.links), examples.phishing, settings, options.seed)
    return LinkModel(network, established_sites(links, phishing.tolist(), dataset.rows[:, 1]))


TRAINER = LinkTrainer()
