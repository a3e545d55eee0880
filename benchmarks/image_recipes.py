"""Measure the image recipes on training rows, and draw the pictures in docs/images.md.

    python benchmarks/image_recipes.py recipes FOLDER [NAME ...]
    python benchmarks/image_recipes.py virtual FOLDER
    python benchmarks/image_recipes.py pictures FOLDER
    python benchmarks/image_recipes.py draw FOLDER

FOLDER holds the IDX files of MNIST or Fashion-MNIST. The test images are read only by
`recipes --test`, which is for a recipe that has been chosen already.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

from widemargin import SVC, read_dataset
from widemargin.data.pictures.files import read_pictures
from widemargin.data.pictures.framing import Framing
from widemargin.data.pictures.ink import Ink
from widemargin.images import Deskew, EqualLength, GradientFeatures, VirtualSVC
from widemargin.images.warp import distortions

SHAPE = (28, 28)
DESKEW, RESCALE = Deskew(SHAPE), Deskew(SHAPE, rescale=True)
GRADIENTS = GradientFeatures(SHAPE)
TEXTURES = GradientFeatures(SHAPE, directions=8, cells=9, second_order=True, whiten=True)
SVM = SVC(C=10)
RECIPES = {
    "pixels": [SVM],
    "deskew": [DESKEW, SVM],
    "rescale": [RESCALE, SVM],
    "rescale-virtual": [RESCALE, VirtualSVC(SVM, SHAPE, shifts=1.5)],
    "rescale-virtual-rest": [
        RESCALE,
        # About twice gamma="scale".
        VirtualSVC(SVC(C=10, gamma=3e-7), SHAPE, shifts=2, one_vs_rest=True),
    ],
    "rescale-length-virtual-rest": [
        RESCALE,
        EqualLength(SHAPE),
        VirtualSVC(SVC(C=10, gamma=1e-6), SHAPE, shifts=2, one_vs_rest=True),
    ],
    "gradients": [GRADIENTS, SVM],
    "deskew-gradients": [DESKEW, GRADIENTS, SVM],
    "rescale-gradients": [RESCALE, GRADIENTS, SVM],
    "rescale-gradients-virtual": [
        RESCALE,
        VirtualSVC(make_pipeline(GRADIENTS, SVM), SHAPE, shifts=0, rotation=10),
    ],
    "textures": [TEXTURES, SVM],
}


def load(folder, part="train"):
    data = read_dataset(folder / f"{part}-images-idx3-ubyte.gz")
    return data.X, data.y


def report(name, predicted, y, note=""):
    errors = np.count_nonzero(predicted != y)
    spread = np.sqrt(errors * (1 - errors / len(y)))
    print(f"{name:30} {errors:5} ± {spread:2.0f} errors in {len(y):,} {note}", flush=True)


def recipes(options):
    """Errors in three-fold cross-validation, with the seconds for one fold."""
    X, y = load(options.folder)
    for name in options.names or RECIPES:
        model, start = clone(make_pipeline(*RECIPES[name])), time.perf_counter()
        if options.test:
            queries, truth = load(options.folder, "t10k")
            predicted, fits = model.fit(X, y).predict(queries), 1
        else:
            predicted, truth, fits = cross_val_predict(model, X, y, cv=KFold(3)), y, 3
        report(name, predicted, truth, f"{(time.perf_counter() - start) / fits:6.1f} s")


def virtual(options):
    """Four ways to use the shifted support vectors, on 10,000 rows and judged on the others."""
    X, y = load(options.folder)
    X = clone(RESCALE).fit_transform(X)
    X, y, queries, truth = X[:10_000], y[:10_000], X[10_000:], y[10_000:]
    images = X.reshape(-1, *SHAPE, 1)
    shifts = distortions(Ink.of(images), shifts=1, rotation=0, scaling=0, thicken=False)
    svm = clone(SVM).set_params(gamma=1 / (X.shape[1] * X.var()))

    def refitted(labels, keep):
        support = clone(svm).fit(X, labels).support_
        real = np.arange(len(X)) if keep else support
        rows = np.concatenate([images[real], *(shift(images[support]) for shift in shifts)])
        labels = np.r_[labels[real], np.tile(labels[support], len(shifts))]
        return clone(svm).fit(rows.reshape(len(rows), -1), labels)

    report("one-vs-one, no copies", clone(svm).fit(X, y).predict(queries), truth)
    report("one-vs-rest, no copies", OneVsRestClassifier(svm).fit(X, y).predict(queries), truth)
    for keep, rows in [(True, "rows kept"), (False, "rows dropped")]:
        report(f"one-vs-one, {rows}", refitted(y, keep).predict(queries), truth)
        values = [refitted(y == label, keep).decision_function(queries) for label in np.unique(y)]
        report(f"one-vs-rest, {rows}", np.unique(y)[np.argmax(values, axis=0)], truth)


def photograph(row, rng):
    """A digit enlarged, dark on white, somewhere on a page."""
    side = int(rng.integers(60, 240))
    page = Image.new("L", (320, 320), 255)
    digit = Image.fromarray(255 - row.reshape(SHAPE)).resize((side, side))
    page.paste(digit, (int(rng.integers(320 - side)), int(rng.integers(320 - side))))
    return page


def read_back(pages, framing):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.jpg") for number in range(len(pages))]
        for page, path in zip(pages, paths, strict=True):
            page.save(path)
        return read_pictures(paths, framing)


def pictures(options):
    """The last 1,000 training digits as JPEG files, read by an SVM on the others' pixels."""
    X, y = load(options.folder)
    model, rng = clone(SVM).fit(X[:-1000], y[:-1000]), np.random.default_rng(0)
    rows = read_back([photograph(row, rng) for row in X[-1000:]], Framing.of(X[:-1000], SHAPE))
    report("the rows themselves", model.predict(X[-1000:]), y[-1000:])
    report("their JPEG files", model.predict(rows), y[-1000:])


def save_sheet(name, lines):
    """Lines of images from 0 to 255, dark on white, each enlarged to the same square."""

    def tile(image):
        picture = Image.fromarray(255 - np.uint8(image)).resize((56, 56), Image.Resampling.NEAREST)
        return np.pad(np.pad(picture, 1, constant_values=200), 2, constant_values=255)

    sheet = np.block([[tile(image) for image in line] for line in lines])
    Image.fromarray(sheet).save(Path(__file__).parents[1] / f"docs/img/images-{name}.png")


def draw(options):
    X, y = load(options.folder)
    rows = X[np.unique(y, return_index=True)[1]]
    lines = [rows, *(clone(step).fit(X).transform(rows) for step in (DESKEW, RESCALE))]
    save_sheet("deskew", [line.reshape(-1, *SHAPE) for line in lines])

    images = rows[[2, 7]].reshape(-1, *SHAPE, 1)
    maps = GradientFeatures(SHAPE, directions=8).fit(X).transform(rows[[2, 7]]).reshape(2, 8, 7, 7)
    maps = 255 * maps / maps.max()
    save_sheet("gradients", [[a[..., 0], *b] for a, b in zip(images, maps, strict=True)])

    changes = distortions(Ink.of(images), shifts=1, rotation=12, scaling=0.15, thicken=True)
    save_sheet("virtual", np.stack([images, *(change(images) for change in changes)], 1)[..., 0])

    rng = np.random.default_rng(0)
    pages = [photograph(row, rng) for row in rows]
    shown = [255 - np.asarray(page.resize((56, 56))) for page in pages]
    save_sheet("centre", [shown, read_back(pages, Framing.of(X, SHAPE)).reshape(-1, *SHAPE)])


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (recipes, virtual, pictures, draw)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"from among {', '.join(RECIPES)}")
    parser.add_argument("--test", action="store_true")
    options = parser.parse_args()
    jobs[options.job](options)
