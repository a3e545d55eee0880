"""Views of a table: ways from its cells to rows whose distances suit a kernel."""

from dataclasses import dataclass

from sklearn.base import BaseEstimator

from widemargin.columns.kernel_encoder import KernelEncoder
from widemargin.columns.metric import MetricLearner
from widemargin.columns.text import TextEncoder
from widemargin.tuning.traits import Traits


@dataclass(frozen=True)
class View:
    """Behind a view, alpha is a multiple of the `alpha_` that its last step has learnt."""

    kernel: str
    """The one that its metric is learnt for, at gamma = 1."""
    trends: bool = True
    """Whether it sees when a date is, beside its places in the day, the week and the year."""

    def __call__(self, traits: Traits, seed: int) -> list[BaseEstimator]:
        """The transformers that stand in for the encoder and the scale."""
        regression = traits.target_unit is not None
        learner = MetricLearner(self.kernel, regression=regression, random_state=seed)
        if traits.text is None:
            return [learner]
        encoder = KernelEncoder(
            traits.text, regression=regression, trends=self.trends, random_state=seed
        )
        return [encoder, learner]


class TextView(View):
    """The free text alone. It learns no alpha."""

    def __call__(self, traits: Traits, seed: int) -> list[BaseEstimator]:
        return [TextEncoder(traits.free_text)]


VIEWS = {
    "thresholds": View("laplacian"),
    "smooth": View("matern"),
    "cycles": View("matern", trends=False),
    "text": TextView("rbf"),
}
