"""svm-train's options, as the attributes that LIBSVM's scripts read and set."""

from collections.abc import Sequence
from enum import IntEnum

from widemargin.compat.flags import Flag, split_flags
from widemargin.compat.model import FORMULATIONS, KERNEL_PARAMETERS
from widemargin.compat.options import Options, training_options
from widemargin.data.phrases import listed
from widemargin.errors import InputError

_KERNELS = tuple(KERNEL_PARAMETERS)

svm_forms = IntEnum("svm_forms", "C_SVC NU_SVC ONE_CLASS EPSILON_SVR NU_SVR", start=0)
kernel_names = IntEnum("kernel_names", "LINEAR POLY RBF SIGMOID PRECOMPUTED", start=0)


def parse_flags(options: str | Sequence[str] | None) -> list[Flag]:
    words = options.split() if isinstance(options, str) else options or ()
    flags, stray = split_flags(words, {"q": 0})
    if stray:
        raise InputError(f"The options should be flags and values, but end in {listed(stray)}.")
    return flags


class svm_parameter:
    """The flags of svm-train, such as "-t 0 -c 4". Its attributes may be set afterwards."""

    def __init__(self, options: str | Sequence[str] | None = None) -> None:
        self.parse_options(options)

    def set_to_default_values(self) -> None:
        self.parse_options(None)

    def parse_options(self, options: str | Sequence[str] | None) -> None:
        self._adopt(training_options(parse_flags(options)))

    def __str__(self) -> str:
        shown = (name for name in vars(self) if not name.startswith("_"))
        return "\n".join(f"{name}: {getattr(self, name)}" for name in shown)

    def _adopt(self, options: Options) -> None:
        self.svm_type = svm_forms(FORMULATIONS.index(options.formulation))
        self.kernel_type = kernel_names(_KERNELS.index(options.kernel))
        self.degree, self.gamma, self.coef0 = options.degree, options.gamma, options.coef0
        self.C, self.nu, self.p = options.cost, options.nu, options.epsilon
        self.cache_size, self.eps = options.cache_size, options.tolerance
        self.shrinking, self.probability = 1, int(options.probability)
        self.nr_weight = len(options.class_weights)
        self.weight_label = list(options.class_weights)
        self.weight = list(options.class_weights.values())
        self.cross_validation, self.nr_fold = bool(options.folds), options.folds or 0
        self._quiet = options.quiet

    def _options(self) -> Options:
        return Options(
            formulation=FORMULATIONS[svm_forms(self.svm_type)],
            kernel=_KERNELS[kernel_names(self.kernel_type)],
            degree=self.degree,
            gamma=self.gamma,
            coef0=self.coef0,
            cost=self.C,
            nu=self.nu,
            epsilon=self.p,
            cache_size=self.cache_size,
            tolerance=self.eps,
            probability=bool(self.probability),
            class_weights=dict(zip(self.weight_label, self.weight, strict=True)),
            folds=self.nr_fold if self.cross_validation else None,
            quiet=self._quiet,
        )
