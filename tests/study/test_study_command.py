import json

from study.small_digits import small_digits, write_kaggle_csv

from widemargin.cli import main


def test_it_writes_the_results_and_the_report(tmp_path, capsys):
    data, out = write_kaggle_csv(tmp_path / "my digits.csv", small_digits(120)), tmp_path / "out"
    assert main(["study", "--data", str(data), "--out", str(out), "--extended"]) == 0

    assert sorted(path.name for path in out.iterdir()) == ["report.html", "results.json"]
    results = json.loads((out / "results.json").read_text())
    assert results["holdout"][0].keys() == {"kernel", "C", "accuracy", "converged"}
    assert results["cross_validation"][0].items() >= {("kernel", "poly"), ("C", 20), ("degree", 8)}
    assert [row["k"] for row in results["neighbors"]] == list(range(1, 28, 2))
    assert results["sweeps"] == []
    assert results["extension"]["virtual"][-1]["n_scored"] == 30
    best = max(row["accuracy"] for row in results["neighbors"])
    assert 0.8 < best <= 1
    assert f"{best:.2%}" in capsys.readouterr().out
    assert "my digits.csv&#39;" in (out / "report.html").read_text(encoding="utf-8")


def test_missing_data_is_named_and_nothing_is_written(tmp_path, capsys):
    data, out = tmp_path / "absent.csv", tmp_path / "out"
    assert main(["study", "--data", str(data), "--out", str(out)]) == 2
    assert "absent.csv" in capsys.readouterr().err
    assert not out.exists()
