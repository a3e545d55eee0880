"""The SVM classifiers."""

from dataclasses import dataclass

from widemargin.engine.rows import Floats
from widemargin.engine.training import TrainingSet, check_nu
from widemargin.svm.base import Cost, Share
from widemargin.svm.voting import VotingMachine


@dataclass(kw_only=True, repr=False, eq=False)
class SVC(VotingMachine):
    """C-support vector classification, with one-against-one voting.

    For each pair of classes, it minimises |w|^2 / 2 + C * (the sum of the hinge losses), to
    LIBSVM's stopping rule. Parameters and attributes are those of `sklearn.svm.SVC`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation. It may be infinite if the classes are separable.
    kernel : str or callable, default="rbf"
        - "linear": x.z
        - "poly": (gamma x.z + coef0)^degree
        - "rbf": exp(-sum of gamma (x - z)^2)
        - "sigmoid": tanh(gamma x.z + coef0)
        - "laplacian": exp(-sum of gamma |x - z|)
        - "matern": (1 + r) exp(-r), where r^2 = 3 * sum of gamma (x - z)^2
        - "tanimoto": x.z / (x.x + z.z - x.z)
        - "chi2": exp(-sum of gamma (x - z)^2 / (x + z)), for values that are not negative
        - "precomputed", or a callable that takes two sets of rows and returns their kernel matrix
    degree : int, default=3
    gamma : {"scale", "auto"}, float or array of shape (n_features,), default="scale"
        "auto" is 1 / n_features. "scale" is 1 / (n_features * X.var()), or with X.std() for the
        Laplacian and chi-squared kernels. Inside a sum, gamma may be one weight for each column.
    coef0 : float, default=0.0
    shrinking : bool, default=True
        Has no effect: the solver always works on a small set of variables.
    probability : bool, default=False
        Whether to fit `predict_proba`, by an inner five-fold cross-validation.
    tol : float, default=1e-3
        The KKT gap at which the solver stops.
    cache_size : float or "auto", default="auto"
        The most megabytes of distances to keep. "auto" is half of the free memory.
    class_weight : dict or "balanced", optional
        Each class's factor on C.
    verbose : bool, default=False
        Whether to show a progress bar.
    max_iter : int, default=-1
        The most solver steps for a class pair. -1 allows 100 for each row, and at least 10 million.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
    break_ties : bool, default=False
        Whether decision values break a tied vote.
    random_state : int or RandomState, optional
        Seeds the folds of `probability=True`.
    n_jobs : int, optional
        The number of threads. None uses the cores that the process may use.
    warm_start : bool, default=False
        Whether to start from the last fit's solution.

    Attributes
    ----------
    kkt_gap_ : ndarray of shape (n_pairs,)
        For each class pair, a bound on the KKT gap that float64 arithmetic gives.
    fit_status_ : int
        1 if a pair stopped short of `tol`, and otherwise 0.
    """

    _formulation = "c_svc"
    C: Cost = 1.0


@dataclass(kw_only=True, repr=False, eq=False)
class NuSVC(VotingMachine):
    """Nu-support vector classification, with one-against-one voting.

    Parameters
    ----------
    nu : float in (0, 1], default=0.5
        At least this share of a pair's rows are support vectors, and at most this share violate
        the margin.

    Notes
    -----
    The other parameters and the attributes are those of `SVC`. As in LIBSVM, `class_weight` has no
    effect. Nor has `warm_start`.
    """

    _formulation = "nu_svc"
    nu: Share = 0.5

    def _row_weights(self, data: TrainingSet, sample_weight: Floats) -> Floats:
        super()._row_weights(data, sample_weight)  # For its checks, and for `class_weight_`.
        check_nu(self.nu, data, sample_weight)
        return sample_weight
