"""The systems without a network: the paper's forest and rules, boosting, and logistic regression for shots."""

import abc
import collections

import numpy as np
from jaxtyping import Float
from pydantic import Field

from jaxphase.datasets.corpus import Corpus
from jaxphase.errors import ConfigError
from jaxphase.graphs.chains import ANSWERS
from jaxphase.graphs.paper_features import EVENT, PREVIOUS
from jaxphase.graphs.rules import rule_phases
from jaxphase.graphs.tensors import Graphs
from jaxphase.models.contract import Outputs
from jaxphase.registry import register_model
from jaxphase.settings import Settings
from jaxphase.systems.config import Config, SeedSettings
from jaxphase.systems.decoded import DecodedSystem, DecodeSettings
from jaxphase.systems.estimators import fit_boosting, fit_forest, fit_logistic, forest_probabilities, summary, tree_sums
from jaxphase.systems.filtered import EventSettings, FilteredSystem, Labels
from jaxphase.systems.losses import class_weights
from jaxphase.systems.network import Weights
from jaxphase.systems.shot_system import training_shots
from jaxphase.systems.system import Phases, ShotSystem, sigmoid
from jaxphase.taxonomy import UNLABELLED, load_taxonomy


class RulesConfig(Config):
    paper: EventSettings = Field(default_factory=EventSettings)


class ForestConfig(RulesConfig):
    train: SeedSettings = Field(default_factory=SeedSettings)


class RidgeSettings(Settings):
    ridge: float = Field(default=300.0, gt=0)
    """The L2 penalty."""


class LogisticConfig(Config):
    loss: RidgeSettings = Field(default_factory=RidgeSettings)


class BoostingConfig(Config):
    train: SeedSettings = Field(default_factory=SeedSettings)


class PhaseBoostingConfig(BoostingConfig):
    decode: DecodeSettings = Field(default_factory=DecodeSettings)

    def unread(self) -> set[str]:
        return super().unread() | {"decode.boundary"}


class FrameByFrame(FilteredSystem):
    """A baseline that gives all phases' probabilities from each step alone."""

    @abc.abstractmethod
    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps phases"]: ...

    def predict(self, weights: Weights, corpus: Corpus, intention: Labels | None = None) -> Phases:
        probabilities, parent = self.probabilities(weights, corpus), self.taxonomy.parent
        raw = ((probabilities + 1e-6) * self.permitted(intention, len(probabilities))).argmax(axis=1)
        chosen = self.filtered_intentions(parent[raw], corpus)
        chosen = chosen if intention is None else np.where(intention < 0, chosen, intention)
        within = ((probabilities + 1e-6) * (parent == chosen[:, None])).argmax(axis=1)
        return self.answer(probabilities, raw, within, corpus)


@register_model("forest", features="paper")
class ForestSystem(FrameByFrame):
    config_class = ForestConfig

    def _columns(self, graphs: Graphs) -> np.ndarray:
        context = graphs.context[:, : PREVIOUS.stop]
        context = context if self.config.paper.events else np.delete(context, EVENT, axis=1)
        return summary(graphs._replace(context=context))

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None) -> Weights:
        known, classes = train.targets != UNLABELLED, len(self.taxonomy.phases)
        return fit_forest(train.collect(self._columns)[known], train.targets[known], classes, self.config.train.seed)

    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps phases"]:
        return forest_probabilities(weights, corpus.collect(self._columns))


@register_model("rules", features="paper")
class RulesSystem(FrameByFrame):
    config_class = RulesConfig

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None) -> Weights:
        if not self.taxonomy.same_classes(load_taxonomy("paper")):
            raise ConfigError(f"the rules give the paper's six phases, not those of '{self.taxonomy.name}'")
        return weights

    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps phases"]:
        phases = rule_phases(corpus.collect(lambda graphs: graphs.context), self.features)
        return np.eye(len(self.taxonomy.phases), dtype=np.float32)[phases]


@register_model("boosting")
class PhaseBoostingSystem(DecodedSystem):
    """Gradient boosting on one step of the default model's features, with its class weights and its decoder."""

    config_class = PhaseBoostingConfig

    def outputs(self, weights: Weights, corpus: Corpus) -> Outputs:
        sums = tree_sums(weights, corpus.collect(summary))
        logits = np.full((len(sums), len(self.taxonomy.phases)), -100, np.float32)
        logits[:, weights["classes"]] = sums if sums.shape[1] > 1 else sums * [0, 1]
        return Outputs(logits)

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None) -> Weights:
        labels, known = train.targets, train.targets != UNLABELLED
        if len(classes := np.unique(labels[known])) < 2:
            raise ConfigError("the training matches need labels of at least two phases")
        balance = class_weights(labels, len(self.taxonomy.phases), 0.5)[classes]
        trees = {"max_iter": 80, "max_depth": 6, "min_samples_leaf": 100, "l2_regularization": 10.0}
        x, y = train.collect(summary)[known], np.searchsorted(classes, labels[known])
        fitted = fit_boosting(x, y, self.config.train.seed, class_weight=dict(enumerate(balance)), **trees)
        return super().finish(fitted | {"classes": classes}, train, validation)


@register_model("logistic", task="shots")
class LogisticSystem(ShotSystem):
    """Logistic regression on one step's context and team summaries."""

    config_class = LogisticConfig

    def _columns(self, graphs: Graphs) -> np.ndarray:
        return summary(graphs)

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None) -> Weights:
        columns = train.collect(self._columns)
        fits = [fit_logistic(columns, truth, self.config.loss.ridge) for truth in training_shots(train).T]
        return {key: np.concatenate([fit[key] for fit in fits]) for key in fits[0]}

    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps answers"]:
        coefficients = weights["coefficients"].reshape(len(weights["intercept"]), -1)
        return sigmoid(corpus.collect(self._columns) @ coefficients.T + weights["intercept"])


@register_model("shot-boosting", task="shots")
class ShotBoostingSystem(ShotSystem):
    """Gradient boosting on the columns of `logistic`."""

    config_class = BoostingConfig

    def finish(self, weights: Weights, train: Corpus, validation: Corpus | None) -> Weights:
        columns = train.collect(summary)
        trees = {
            "learning_rate": 0.03,
            "max_iter": 250,
            "max_depth": 5,
            "min_samples_leaf": 200,
            "l2_regularization": 30.0,
        }
        fits = [
            fit_boosting(columns, truth > 0.5, self.config.train.seed, **trees) for truth in training_shots(train).T
        ]
        return {f"{answer}.{key}": values for answer, fit in zip(ANSWERS, fits) for key, values in fit.items()}

    def probabilities(self, weights: Weights, corpus: Corpus) -> Float[np.ndarray, "steps answers"]:
        columns, fits = corpus.collect(summary), collections.defaultdict[str, Weights](dict)
        for name, values in weights.items():
            fits[name.partition(".")[0]][name.partition(".")[2]] = values
        return sigmoid(np.hstack([tree_sums(fits[answer], columns) for answer in ANSWERS if answer in fits]))


@register_model("ball-x", task="shots")
class BallXSystem(LogisticSystem):
    """Logistic regression on the ball's x alone."""

    def _columns(self, graphs: Graphs) -> np.ndarray:
        return graphs.context[:, [self.features.context.index("ball_x")]].astype(np.float32)
