import pytest
from conformance import assert_conforms
from problems import MACHINES
from sklearn import svm

from widemargin import SVC


@pytest.mark.parametrize("machine", MACHINES)
def test_check_estimator(machine):
    assert_conforms(machine(), getattr(svm, machine.__name__)())


@pytest.mark.parametrize("options", [{"kernel": "linear"}, {"kernel": "precomputed"}], ids=str)
def test_check_estimator_with_other_kernels(options):
    assert_conforms(SVC(**options), svm.SVC(**options))


@pytest.mark.parametrize("machine", MACHINES)
def test_the_defaults_are_scikit_learns(machine):
    ours, theirs = machine().get_params(), getattr(svm, machine.__name__)().get_params()
    assert ours.keys() - theirs.keys() == {"n_jobs", "warm_start"}
    assert {name for name in theirs if ours[name] != theirs[name]} <= {"cache_size", "probability"}
