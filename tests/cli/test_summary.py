"""What `tune` prints at its end."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report.made_up import tune_result, two_class_result
from sklearn import metrics

from widemargin.cli.tables import print_result


def test_the_summary_is_in_the_order_of_the_report(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stderr", sys.stdout)
    print_result(two_class_result(), ["A doubt."])
    text = " ".join(capsys.readouterr().out.split())
    parts = [
        "Predicting churn: 97.50% accuracy",
        "Baseline 12.50%",
        "Warning: A doubt.",
        "plan 60% 40% for monthly, 10% for yearly note 38% above all the words thanks",
        "finds 40 of the 50 rows of 'left'",
        "> 0.3 40 10 10 80% 80%",
        "7.5 percentage points",
        "30 errors in 200 rows",
        "Search. RBF SVM",
        "gamma",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_users_text_is_neither_markup_nor_a_control_sequence(capsys):
    print_result(two_class_result(("\x1b[2J", "[red]a", "[/b]", "\x07:smile:")), [])
    text = capsys.readouterr().out
    assert not {"\x1b", "\x07"} & set(text)
    assert all(name in text for name in (r"\x1b[2J", "[red]a", "[/b]", r"\x07:smile:"))


def test_many_classes_list_their_commonest_confusions(capsys):
    result = tune_result([f"class {number}" for number in range(40)])
    result.evaluation.confusion[7, 3] = 99
    print_result(result, [])
    assert "class 7 class 3 99" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("others", [["ok"], ["ok", "late"]])
def test_a_rare_class_leads_with_a_score_that_counts_it(run, others):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "b"])
    is_rare = rows.a + rng.normal(size=1000) / 2 > 1.7
    rows["label"] = np.where(is_rare, "fraud", np.where(rows.b > 0, others[0], others[-1]))
    rows[:500].to_csv("train.csv", index=False)
    rows[500:].to_csv("test.csv", index=False)
    done = run("tune train.csv --test test.csv --metric accuracy --out run")
    run("predict run/model.wm test.csv --proba --out found.csv")
    truth, found = rows.label[500:], pd.read_csv("found.csv")
    lead = f"{metrics.balanced_accuracy_score(truth, found.prediction):.2%} balanced accuracy"
    if len(others) == 1:
        area = metrics.average_precision_score(truth == "fraud", found.probability_fraud)
        lead = f"{area:.4f} average precision"
    pair = truth == "fraud", found.prediction == "fraud"
    recall, precision = metrics.recall_score(*pair), metrics.precision_score(*pair)
    headline = f"Predicting label: {lead}, with recall {recall:.0%} and precision {precision:.0%}"
    assert " ".join(done.out.split()).startswith(headline)
    assert f"<title>{headline}" in Path("run/report.html").read_text(encoding="utf-8")


def test_the_score_for_new_ids_comes_before_that_for_known_ones(capsys):
    print_result(tune_result(id_column="store", known_groups_score=0.9951), [])
    text = " ".join(capsys.readouterr().out.split())
    assert text.index("for a new 'store'") < text.index("Known ids 99.51%") < text.index("Baseline")
