"""Tune a regressor, score it on a holdout, and write report.html."""

from sklearn.datasets import load_diabetes

from widemargin import tune

result = tune(*load_diabetes(return_X_y=True), task="regression", metric="mae", holdout=0.2)
low, high = result.test_interval
print(f"{result.best_params} scores {result.test_score:.1f} ({low:.1f} to {high:.1f})")
result.write_report("report.html")
