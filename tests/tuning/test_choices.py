import numpy as np
import pytest

from widemargin.errors import InputError
from widemargin.tuning.families import models_for, unread_options
from widemargin.tuning.options import Choices, parse_bytes


@pytest.mark.parametrize(
    ("given", "families"),
    [
        ({}, ("linear", "poly", "rbf", "knn")),
        ({"scale": "none", "pca": 2}, ("linear", "poly", "rbf", "knn")),
        ({"C": 1}, ("linear", "poly", "rbf")),
        ({"gamma": 1}, ("poly", "rbf")),
        ({"degree": 2, "C": 1}, ("poly",)),
        ({"neighbors": 3}, ("knn",)),
        ({"kernel": "sigmoid", "neighbors": 3}, ("sigmoid", "knn")),
    ],
)
def test_named_options_narrow_the_families(given, families):
    assert tuple(model.label for model in models_for(Choices.parse(given))) == families


def test_text_and_numbers_give_the_same_values():
    typed = Choices.parse(
        {"C": ["1", " 1e1", "1.0"], "degree": "3", "pca": ["20", ".5"], "kernel": "RBF"}
    )
    passed = Choices.parse(
        {"C": np.array([1, 10]), "degree": 3.0, "pca": (20, 0.5), "kernel": ["rbf"]}
    )
    expected = {"C": (1.0, 10.0), "degree": (3,), "pca": (20, 0.5), "kernel": ("rbf",)}
    assert repr(typed) == repr(passed) == repr(expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("C", 0),
        ("C", "nan"),
        ("C", []),
        ("gamma", -1),
        ("degree", 2.5),
        ("neighbors", True),
        ("pca", 1.5),
        ("kernel", "cubic"),
        ("scale", 1),
        ("class_weight", {0: -2}),
    ],
)
def test_a_bad_value_is_refused_with_the_remedy(name, value):
    with pytest.raises(InputError, match=rf"^{name} .*\. Give "):
        Choices.parse({name: value})


def test_an_option_that_nothing_reads_is_pointed_out():
    (caution,) = unread_options(Choices.parse({"kernel": "linear", "C": 1, "gamma": 2}))
    assert caution.startswith("gamma has no effect on linear")


@pytest.mark.parametrize(("text", "size"), [("500MB", 500), ("2 gb", 2048), ("1.5GiB", 1536)])
def test_amounts_of_memory(text, size):
    assert parse_bytes(text) == size * 2**20
