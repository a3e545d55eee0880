"""Each script runs under LIBSVM's own Python interface and under ours."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil as original
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix

from widemargin import svmutil

pytestmark = pytest.mark.usefixtures("public")

FORMS = {
    "dicts": lambda X: [{j + 1: value for j, value in enumerate(row)} for row in X.tolist()],
    "lists": np.ndarray.tolist,
    "pairs": lambda X: [(np.flatnonzero(row), row[row != 0]) for row in X],
    "array": np.asarray,
    "sparse": csr_matrix,
}


def both(script):
    return script(svmutil), script(original)


def assert_same_predictions(found, expected, atol=1e-4):
    for ours, theirs in zip(found, expected, strict=True):
        assert type(ours) is type(theirs)
        assert np.shape(ours) == np.shape(theirs)
        assert_allclose(ours, theirs, rtol=1e-4, atol=atol)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("heart_scale", "-c 4 -w1 2"),
        ("heart_scale", "-s 1 -t 1 -d 2 -r 1"),
        ("heart_scale", "-s 2 -n 0.2"),
        ("iris.scale", "-t 2 -g 0.5"),
        ("housing_scale", "-s 3 -p 0.5"),
        ("housing_scale", "-s 4"),
    ],
)
def test_a_model_its_predictions_and_its_printed_scores(name, flags, capsys):
    def script(lib):
        y, x = lib.svm_read_problem(name)
        model = lib.svm_train(y[::2], x[::2], f"-q -e 1e-7 {flags}")
        return model, lib.svm_predict(y[1::2], x[1::2], model), capsys.readouterr().out

    (ours, found, our_lines), (theirs, expected, their_lines) = both(script)
    assert_same_predictions(found, expected)
    assert re.sub(r"\.\d+", "", our_lines) == re.sub(r"\.\d+", "", their_lines)
    for getter in ("svm_type", "nr_class", "labels", "nr_sv", "sv_indices", "SV"):
        assert getattr(ours, f"get_{getter}")() == getattr(theirs, f"get_{getter}")(), getter
    assert_allclose(ours.get_sv_coef(), theirs.get_sv_coef(), rtol=1e-3, atol=1e-3)
    assert ours.rho[0] == pytest.approx(theirs.rho[0], abs=1e-4)
    for place in (0, ours.l - 1):
        nodes = [(node.index, node.value) for node in ours.SV[place]]
        assert nodes == [(node.index, node.value) for node in theirs.SV[place][: len(nodes)]]
    assert not any([ours.probA, ours.probB, theirs.probA])
    assert ours.param.gamma == theirs.param.gamma


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_rows_with_an_empty_last_column(form):
    X = np.column_stack([np.random.default_rng(0).normal(size=(30, 3)), np.zeros(30)])
    y, x = np.sign(X[:, 0] * X[:, 1]), FORMS[form](X)

    def script(lib):
        parameter = lib.svm_parameter("-q -e 1e-7")
        parameter.C = 8
        return lib.svm_predict([], x, lib.svm_train(lib.svm_problem(y, x), parameter), "-q")

    assert_same_predictions(*both(script))


@pytest.mark.parametrize("form", ["lists", "array", "sparse"])
def test_a_precomputed_kernel_with_zeros(form):
    X = np.random.default_rng(0).integers(0, 2, (20, 4)).astype(float)
    table = np.column_stack([np.arange(1, 21), X @ X.T + np.eye(20)])
    assert (table[:, -1] == 0).any()
    y = (2 * X[:, 0] - 1).tolist()

    def run(lib, x):
        model = lib.svm_train(lib.svm_problem(y, x, isKernel=True), "-q -t 4 -e 1e-7")
        return lib.svm_predict(y, x, model, "-q")

    # LIBSVM finds kernel values by their places, so it needs the zeros written out.
    assert_same_predictions(run(svmutil, FORMS[form](table)), run(original, table))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_kernel", [False, True])
def test_one_row_of_each_class_with_probabilities(form, is_kernel):
    """LIBSVM's guide starts with such problems. Its own probabilities favour the wrong class."""
    table = np.array([[1.0, 5, -3], [2, -3, 2]])
    y, x = [-1, 1], FORMS[form](table)
    if is_kernel and form == "dicts":
        x = [dict(enumerate(row)) for row in table.tolist()]

    def script(lib):
        parameter = lib.svm_parameter(f"-q -t {4 * is_kernel} -c 2 -b 1")
        lib.svm_save_model("model", lib.svm_train(lib.svm_problem(y, x, is_kernel), parameter))
        model = lib.svm_load_model("model")
        assert model.is_probability_model()
        labels, scores, decisions = lib.svm_predict(y, x, model, "-q")
        return labels, scores, decisions, lib.evaluations(y, labels, False)

    assert_same_predictions(*both(script))
    model = svmutil.svm_train(svmutil.svm_problem(y, x, is_kernel), f"-q -t {4 * is_kernel} -b 1")
    assert svmutil.svm_predict(y, x, model, "-q -b 1")[0] == y


def test_a_parameter_is_parsed_again_printed_and_reset():
    def script(lib):
        parameter = lib.svm_parameter("-c 3")
        parameter.parse_options("-s 4 -t 1 -d 2 -n 0.25 -e 0.01")
        parsed = str(parameter)
        parameter.set_to_default_values()
        return [dict(re.findall(r"(\w+): (.*)", text)) for text in (parsed, str(parameter))]

    for found, expected in zip(*both(script), strict=True):
        for name in ("C", "nu", "degree", "eps", "p", "coef0", "probability"):
            assert float(found[name]) == float(expected[name]), name


@pytest.mark.parametrize("writer", [svmutil, original], ids=["ours", "theirs"])
@pytest.mark.parametrize("flags", ["-s 0", "-s 2", "-s 3"])
def test_a_saved_model_gives_both_the_same_probabilities(writer, flags):
    y, x = writer.svm_read_problem("iris.scale")
    writer.svm_save_model("model", writer.svm_train(y, x, f"-q -b 1 {flags}"))
    models = both(lambda lib: lib.svm_load_model("model"))
    found = svmutil.svm_predict(y, x, models[0], "-b 1 -q")
    assert_same_predictions(found, original.svm_predict(y, x, models[1], "-b 1 -q"), atol=1e-9)
    counts = {"-s 0": {"probA": 3, "probB": 3}, "-s 2": {"prob_density_marks": 10}}
    for name, count in counts.get(flags, {"probA": 1}).items():
        assert getattr(models[0], name) == getattr(models[1], name)[:count]
    if flags == "-s 3":
        assert models[0].get_svr_probability() == models[1].get_svr_probability() > 0


@pytest.mark.parametrize("flags", ["-s 0", "-s 3"])
def test_leaving_one_out_returns_the_rate(flags):
    y, x = svmutil.svm_read_problem("iris.scale")
    found, expected = both(lambda lib: lib.svm_train(y[::5], x[::5], f"-q -v 30 -e 1e-7 {flags}"))
    assert found == pytest.approx(expected, rel=1e-4)


def test_reading_and_scaling():
    def script(lib):
        text = io.StringIO(Path("svmguide1").read_text())
        y, x = lib.svm_read_problem(text, return_scipy=True)
        scaled = lib.csr_scale(x, lib.csr_find_scale_param(x[::2], lower=0))
        assert isinstance(scaled, csr_matrix)
        return np.column_stack([y, scaled.toarray()])

    assert_allclose(*both(script), atol=1e-12)
    found, expected = both(lambda lib: lib.svm_read_problem("iris.scale.precomputed"))
    assert found == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [[1]]), "one label for each"),
        (([1, 2], [[1], [np.nan]]), r"x\[1\]: a value"),
        (([1, 2], [{-1: 1}, {1: 2}]), "whole numbers from 0"),
        (([1, 2], [([0, 1], [5]), ([0], [1])]), "one value for each index"),
        (([1, 2], np.ones(2)), "must be a matrix"),
        (([1, 2], [1, 2]), "must be a matrix"),
        (([1, 2.5], [[1], [2]]), r"x\[1\]: the label 2.5"),
        (([1, 2], [[1], [2]], "-c 0"), "-c must be above 0"),
        (([1, 2], [[1], [2]], "-c 1 2"), "end in '2'"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        svmutil.svm_train(*arguments)


def test_parameters_that_a_script_sets_are_checked():
    y, x, options = [0, 1], [[0.0], [1.0]], svmutil.svm_parameter("-q -t 1")
    options.degree = 2.0
    assert svmutil.svm_train(y, x, options).rho == svmutil.svm_train(y, x, "-q -t 1 -d 2").rho
    options.C = np.nan
    with pytest.raises(ValueError, match="-c must be above 0"):
        svmutil.svm_train(y, x, options)


def test_a_cross_validated_rate_is_no_model():
    y, x = [0, 1] * 2, [[0.0], [1.0]] * 2
    with pytest.raises(TypeError, match="without -v"):
        svmutil.svm_predict(y, x, svmutil.svm_train(y, x, "-q -v 2"))


def test_a_file_may_be_open_for_bytes():
    assert svmutil.svm_read_problem(io.BytesIO(b"1 2:3\n")) == ([1], [{2: 3}])
