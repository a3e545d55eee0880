"""What LIBSVM's files cannot hold is refused by name. tests/export has what they can."""

from pathlib import Path

import pytest
from problems import blobs
from sklearn.pipeline import make_pipeline

from widemargin import SVC, KernelRidgeClassifier, RangeScaler, save_model
from widemargin.model.blend import BlendClassifier

X, Y = blobs(40, 3)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        *(
            (SVC(kernel=name), f"no {name} kernel")
            for name in ("laplacian", "matern", "tanimoto", "chi2")
        ),
        (SVC(gamma=[1, 2, 3]), "a gamma for each column"),
        (make_pipeline(RangeScaler(clip=True), SVC()), "clip"),
        (KernelRidgeClassifier(kernel="rbf"), "KernelRidgeClassifier"),
        (BlendClassifier([SVC(), SVC(C=9)], [1.0, 1.0], [0.0] * len(set(Y))), "BlendClassifier"),
    ],
)
def test_it_is_refused_and_nothing_is_written(ours, model, cause):
    save_model(model.fit(abs(X), Y), "model.wm")
    assert cause in ours("export model.wm --format libsvm --out out", status=2).err
    assert [path.name for path in Path().iterdir()] == ["model.wm"]
