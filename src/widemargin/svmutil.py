"""LIBSVM's Python interface: `from widemargin.svmutil import *` replaces `libsvm.svmutil`."""

from widemargin.compat.svmutil.data import (
    csr_find_scale_param,
    csr_scale,
    svm_problem,
    svm_read_problem,
)
from widemargin.compat.svmutil.model import (
    evaluations,
    svm_load_model,
    svm_model,
    svm_predict,
    svm_save_model,
    svm_train,
)
from widemargin.compat.svmutil.parameter import kernel_names, svm_forms, svm_parameter

__all__ = [
    "csr_find_scale_param",
    "csr_scale",
    "evaluations",
    "kernel_names",
    "svm_forms",
    "svm_load_model",
    "svm_model",
    "svm_parameter",
    "svm_predict",
    "svm_problem",
    "svm_read_problem",
    "svm_save_model",
    "svm_train",
]
