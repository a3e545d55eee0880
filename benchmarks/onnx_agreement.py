"""Export a model, and compare onnxruntime's answers on a CSV file with the model's own.

python benchmarks/onnx_agreement.py MODEL DATA
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd

from widemargin.export.onnx import onnx_model
from widemargin.model.file import read_model


@dataclass(frozen=True)
class Agreement:
    n_other_labels: int
    error: float
    """The largest relative one, of the probabilities or the values."""

    @property
    def is_met(self) -> bool:
        return self.n_other_labels == 0 and self.error <= 1e-4

    def __str__(self) -> str:
        return f"onnxruntime: {self.n_other_labels} other labels, relative error {self.error:.0e}"


def onnx_agreement(model_path: Path, data: Path) -> Agreement:
    stored, table = read_model(model_path), pd.read_csv(data)
    graph = onnx_model(stored.model, stored.layout, by_column=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    kinds = {"tensor(string)": str, "tensor(double)": float}
    columns = {
        each.name: table[each.name].to_numpy().astype(kinds[each.type])
        for each in session.get_inputs()
    }
    found = session.run(None, columns)
    predicted = stored.model.predict(table)
    if hasattr(stored.model, "classes_"):
        n_other, expected = int(np.sum(found[0] != predicted)), stored.model.predict_proba(table)
    else:
        n_other, expected = 0, predicted
    errors = np.abs(found[-1] - expected) / np.abs(expected).clip(min=np.finfo(float).tiny)
    return Agreement(n_other, float(errors.max()))


if __name__ == "__main__":
    print(agreement := onnx_agreement(*map(Path, sys.argv[1:])))
    sys.exit(not agreement.is_met)
