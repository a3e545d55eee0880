"""Small fitted table models, with each of their parts."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from widemargin import KernelEncoder
from widemargin.model.blend import BlendClassifier, BlendRegressor
from widemargin.ridge import cells
from widemargin.ridge.table import TableClassifier, TableRegressor


def shops(n_rows, seed):
    """Later seeds have later days and new shops."""
    random = np.random.default_rng(seed)
    shop, days = random.integers(60 + 9 * seed, size=n_rows), random.integers(20, size=n_rows)
    table = pd.DataFrame(
        {
            "shop": pd.Categorical([f"s{at}" for at in shop]),
            "sales": random.lognormal(size=n_rows),
            "staff": random.lognormal(size=n_rows),
            "kind": random.choice(["mall", "street"], n_rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days + 9 * seed, "D"),
        }
    )
    y = np.sin(4 * np.log(table.sales / table.staff)) + (table.kind == "mall") + days / 9
    return table, (y + np.cos(shop)).to_numpy()


(TRAIN, VALUES), (NEW, _) = shops(240, 0), shops(40, 1)
OPTIONS = {
    "one cell": {"linear": True, "trends": (2,)},
    "linear": {"kernel": None},
    "derived": {"derive": True},
    "mixed": {"kernel": "matern", "mix": True},
    "compact": {"compact": 150},
    "cells": {"linear": True},
    "matern cells": {"kernel": "matern"},
}


def member(kind, **options):
    encoder = KernelEncoder(regression=kind is TableRegressor, trends="open", id_column=0)
    return make_pipeline(encoder, kind(has_ids=True, **options))


@cache
def fitted(name):
    """One of the options, or a blend of "values" or of "classes"."""
    if name == "classes":
        members = [member(TableClassifier), member(TableClassifier, linear=True)]
        blend = BlendClassifier(members, [29, 2], [0, 1, -1], power=0.4, biases=[0.1, 0, 0.2])
        return blend.fit(TRAIN, VALUES.argsort().argsort() // 80)
    if name == "values":
        members = [member(TableRegressor, **OPTIONS[each]) for each in ("one cell", "mixed")]
        return BlendRegressor(members, [0.6, 0.4]).fit(TRAIN, VALUES)
    with pytest.MonkeyPatch.context() as patch:
        if name.endswith("cells"):
            for constant in ("MOST_CELL_ROWS", "_N_LANDMARKS"):
                patch.setattr(cells, constant, 40)
        model = member(TableRegressor, **OPTIONS[name]).fit(TRAIN, VALUES)
    assert name != "derived" or len(model[-1].derived_)
    assert not name.endswith("cells") or len(model[-1].ridge_.intercepts) > 4
    return model
