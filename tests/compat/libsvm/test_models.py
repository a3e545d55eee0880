"""Models go both ways between LIBSVM and us."""

import re
from pathlib import Path

import numpy as np
import pytest
from libsvm import svmutil
from numpy.testing import assert_allclose, assert_array_equal
from shell import theirs

pytestmark = pytest.mark.usefixtures("public")

FILES = ["iris.scale", "iris.scale", "heart_scale", "housing_scale", "housing_scale"]
KERNELS = ["-t 0", "-t 1 -d 2 -r 1", "-t 2", "-t 3 -g 0.01 -r -0.5"]
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")


def assert_alike(text, expected, **tolerance):
    assert NUMBER.sub("#", text) == NUMBER.sub("#", expected)
    assert_allclose(*(np.array(NUMBER.findall(t), float) for t in (text, expected)), **tolerance)


def split(name):
    """Even rows to train on, and odd rows to test on."""
    lines = Path(name).read_text().splitlines(keepends=True)
    Path("train").write_text("".join(lines[::2]))
    Path("test").write_text("".join(lines[1::2]))


def assert_both_predict_alike(ours, model, flags=""):
    printed = ours(f"svm-predict {flags} test {model} our.out").out
    assert printed == theirs(f"svm-predict {flags} test {model} their.out").out
    # Probabilities are printed to six digits.
    tolerance = {"rtol": 1.1e-5} if flags else {"rtol": 1e-10}
    assert_alike(Path("our.out").read_text(), Path("their.out").read_text(), **tolerance)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", range(5))
def test_every_type_and_kernel(ours, kind, kernel):
    split(FILES[kind])
    flags = f"-s {kind} {kernel} -c 2 -n 0.3 -e 1e-7 -b {int(kind != 2)}"
    ours(f"svm-train {flags} train our.model")
    theirs(f"svm-train {flags} train their.model")
    predictions = []
    for model in ("our.model", "their.model"):
        if kind != 2:
            assert_both_predict_alike(ours, model, "-b 1")
        assert_both_predict_alike(ours, model)
        predictions.append(np.loadtxt("their.out"))
    assert_allclose(*predictions, atol=1e-3)
    assert len(set(predictions[0])) > 1


@pytest.mark.parametrize("flags", ["", "-t 0", "-t 1 -r 1", "-w1 3 -w-1 0.5", "-w1 2 -w-1 2"])
@pytest.mark.parametrize("kind", range(5))
def test_the_solver_s_lines_are_libsvm_s(ours, kind, flags):
    name = ["heart_scale", "iris.scale", *FILES[2:]][kind]
    # Equal rows may share their coefficients in any way.
    Path("rows").write_text("".join(dict.fromkeys(Path(name).read_text().splitlines(True))))
    line = f"svm-train -s {kind} {flags} -c 2 -n 0.33 -e 1e-7 rows"
    found, expected = (
        re.sub(r"(?m)^[.*]+\n|#iter = \d+", "", run(line).out) for run in (ours, theirs)
    )
    assert_alike(found, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("kind", range(5))
def test_precomputed_kernels_follow_their_serial_numbers(ours, kind):
    split("iris.scale.precomputed")
    Path("train").write_text("".join(Path("train").read_text().splitlines(True)[::-1]))
    predictions = []
    for run in (ours, theirs):
        run(f"svm-train -t 4 -s {kind} -n 0.9 -e 1e-7 train model")
        assert_both_predict_alike(ours, "model")
        predictions.append(np.loadtxt("our.out"))
    assert_allclose(*predictions, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("heart_nusvc_linear", "heart_scale"),
        ("housing_epssvr_rbf", "housing_scale"),
        ("iris_poly_prob", "iris.scale"),
        ("iris_precomputed_prob", "iris.scale.precomputed"),
        ("iris_rbf_prob", "iris.scale"),
        ("iris_sigmoid_prob", "iris.scale"),
    ],
)
def test_published_models_give_their_outputs(ours, data_dir, name, data):
    Path("model").write_bytes((data_dir / "models" / f"{name}.model").read_bytes())
    ours(f"svm-predict -b {int('prob' in name)} {data} model out")
    found, expected = Path("out").read_text(), (data_dir / "models" / f"{name}.out").read_text()
    if "svr" in name:
        assert_alike(found, expected, rtol=1e-12)
    else:
        assert found == expected


def test_one_class_probabilities_go_both_ways(ours):
    split("heart_scale")
    flags = "-s 2 -n 0.4 -b 1 -e 1e-8 -q"
    ours(f"svm-train {flags} train our.model")
    svmutil.svm_save_model(
        "their.model", svmutil.svm_train(*svmutil.svm_read_problem("train"), flags)
    )
    marks = []
    for name in ("our.model", "their.model"):
        model = svmutil.svm_load_model(name)
        labels, _, chances = svmutil.svm_predict(
            *svmutil.svm_read_problem("test"), model, "-b 1 -q"
        )
        ours(f"svm-predict -b 1 test {name} out")
        assert Path("out").read_text().startswith("label normal outlier\n")
        assert_allclose(np.loadtxt("out", skiprows=1), np.column_stack([labels, chances]))
        marks.append(model.prob_density_marks[:10])
    # Free support vectors lie on the boundary, and rounding puts each on either side.
    assert_allclose(*marks, atol=0.1 * np.ptp(marks[1]))


def test_one_class_probabilities_need_rows_on_both_sides(ours):
    Path("few").write_text("1 1:1\n1 1:2\n1 1:4\n")
    assert "no probabilities" in ours("svm-train -s 2 -b 1 few").err
    assert "-b 1" in ours("svm-predict -b 1 few few.model out", status=1).err


@pytest.mark.parametrize(
    "rows",
    [
        "-1 1:1\n1 1:2\n",
        "7 1:1\n-2 1:2\n3 1:3\n7 1:0.5\n",
        "3 1:1\n3 1:2\n",
        "1\n2\n1\n",
        "1 0:1\n2 0:3 2:1\n",
        "1 30000000:1\n2 5:1\n",
    ],
)
def test_headers_are_libsvm_s_on_odd_data(ours, rows):
    Path("test").write_text(rows)
    headers = []
    for run in (ours, theirs):
        run("svm-train -e 1e-7 test")
        headers.append(Path("test.model").read_text().partition("SV\n")[0])
        assert_both_predict_alike(ours, "test.model")
    assert_alike(*headers, atol=1e-6)


def test_a_single_class_is_certain(ours):
    Path("test").write_text("3 1:1\n3 1:2\n")
    assert "-s 2" in ours("svm-train -b 1 test").err
    assert_both_predict_alike(ours, "test.model", "-b 1")
    assert ours("svm-train -v 2 test").out == "Cross Validation Accuracy = 100%\n"


def test_a_regression_without_support_vectors(ours):
    split("housing_scale")
    ours("svm-train -s 3 -p 100 train")
    assert "total_sv 0" in Path("train.model").read_text()
    ours("svm-predict test train.model our.out")
    theirs("svm-predict test train.model their.out")
    assert_array_equal(np.loadtxt("our.out"), np.loadtxt("their.out"))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("rows", ["1 1:0.5\n2 2:-1\n", "1 1:0.5 9:0.7\n2 0:1 3:1 500:2\n", "1\n"])
def test_a_test_file_may_be_narrower_or_wider(ours, kernel, rows):
    ours(f"svm-train -s 3 {kernel} iris.scale model")
    Path("test").write_text(rows + "3\n")
    ours("svm-predict test model our.out")
    theirs("svm-predict test model their.out")
    assert_allclose(np.loadtxt("our.out"), np.loadtxt("their.out"), rtol=1e-10)


def test_index_0_in_training_only_keeps_the_columns(ours):
    Path("train").write_text("1 0:1 1:1\n2 2:1\n1 1:2\n2 0:1 2:2\n")
    Path("test").write_text("1 1:1\n2 2:1\n")
    ours("svm-train train")
    assert_both_predict_alike(ours, "train.model")
    assert Path("our.out").read_text() == "1\n2\n"


def test_sparse_rows(ours):
    rng = np.random.default_rng(0)
    with Path("all").open("w") as file:
        for label in rng.integers(3, size=200):
            indices = np.unique(rng.integers(1, 400, 12) + 100 * label)
            print(label, *(f"{index}:{rng.random():.3f}" for index in indices), file=file)
    split("all")
    predictions = []
    for run in (ours, theirs):
        run("svm-train -g 0.1 -c 10 -e 1e-7 train model")
        assert_both_predict_alike(ours, "model")
        predictions.append(np.loadtxt("our.out"))
    assert_array_equal(*predictions)
