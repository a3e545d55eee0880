import locale
import os
import subprocess
from pathlib import Path

import pytest

LINES = [
    "svm-scale -s rows.range rows",
    "svm-train -s 3 -g 0.5 rows rows.model",
    "svm-predict rows rows.model rows.out",
    "train train.csv --out model.wm --gamma 0.5 --probability",
    "predict model.wm new.csv --proba --out new.out",
]


def test_a_decimal_comma_locale_reads_and_writes_the_same_files(run, monkeypatch):
    def outputs():
        printed = [run(line) for line in LINES]
        assert [done.status for done in printed] == [0] * len(LINES)
        return printed[0].out, {p.name: p.read_bytes() for p in Path().iterdir() if p.is_file()}

    if not Path("/usr/share/i18n/locales/de_DE").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install Debian's locales")
    Path("rows").write_text("0.5 1:0.25 2:1.5\n1.5 1:0.75\n-2.5 2:0.125\n")
    expected = outputs()
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE"], check=True)
    monkeypatch.setenv("LOCPATH", str(Path.cwd()))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "de_DE")
    try:
        assert locale.localeconv()["decimal_point"] == ","
        assert outputs() == expected
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
