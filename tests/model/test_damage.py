"""A damaged model file gives one clear error. It never crashes, and never runs code."""

import sys
import warnings
from contextlib import suppress
from copy import deepcopy

import numpy as np
import pytest
from saved_models import MODELS, QUERIES, TUNED, fitted
from scipy import sparse

import widemargin.model.file
from widemargin import SVC, load_model, save_model
from widemargin.errors import InputError
from widemargin.model.archive import Archive, read_archive, write_archive

ODD_VALUES = [None, -1, 2**70, 0.5, "text", [], {"type": "float", "value": "nan"}]
ARRAY_FAULTS = [
    lambda array: array[..., :-1] if array.ndim else array[None],
    lambda array: array[None],
    lambda array: np.full(array.shape, "x"),
    lambda array: np.full(array.shape, 2**31 - 1),
]


def saved(model, tmp_path):
    save_model(model, tmp_path / "model.wm")
    return read_archive(tmp_path / "model.wm")


def places(node):
    """Each container in a document, with one of its keys."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def damaged_copies(archive):
    for number, array in enumerate(archive.arrays):
        for fault in ARRAY_FAULTS:
            arrays = [*archive.arrays[:number], fault(array), *archive.arrays[number + 1 :]]
            yield Archive(archive.document, arrays)
    document, rng = deepcopy(archive.document), np.random.default_rng(0)
    for container, key in list(places(document["model"])):
        sound = container[key]
        container[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        yield Archive(document, archive.arrays)
        container[key] = sound


@pytest.mark.parametrize("name", [*MODELS, *TUNED])
def test_a_changed_value_is_refused_or_harmless(tmp_path, monkeypatch, responses, name):
    refused = 0
    for archive in damaged_copies(saved(fitted(name), tmp_path)):
        monkeypatch.setattr(widemargin.model.file, "read_archive", lambda _, a=archive: a)
        with warnings.catch_warnings(action="ignore"):
            try:
                model = load_model("model.wm")
            except InputError:
                refused += 1
                continue
            # A parameter may be sound by itself, and be refused only when it is used.
            with suppress(ValueError, TypeError):
                responses(model, QUERIES)
    assert refused > 10


def test_a_truncated_file(tmp_path):
    path = tmp_path / "model.wm"
    save_model(fitted("svc"), path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"model\.wm: the model file is truncated"):
        load_model(path)


@pytest.mark.parametrize("name", ["this", "this.SVC", "Pipeline"])
def test_a_file_cannot_choose_what_is_imported(tmp_path, name):
    archive = saved(fitted("svc"), tmp_path)
    archive.document["model"]["class"] = name
    write_archive(archive, tmp_path / "model.wm")
    with pytest.raises(InputError, match="Upgrade widemargin"):
        load_model(tmp_path / "model.wm")
    assert "this" not in sys.modules


def test_sparse_rows_that_point_outside_themselves(tmp_path):
    archive = saved(SVC().fit(sparse.csr_array(np.eye(4)), [0, 1, 0, 1]), tmp_path)
    matrix = next(node for node, key in places(archive.document) if key == "parts")
    number = matrix["parts"][1]["number"]
    archive.arrays[number] = archive.arrays[number] + 10**6
    write_archive(archive, tmp_path / "model.wm")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "model.wm")
