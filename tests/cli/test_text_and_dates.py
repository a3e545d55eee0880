"""Untidy text and dates give a result, or a message that names the row."""

import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

MARKUP = '<script>alert("lost")</script> <img src=x onerror=steal()> & {{ 7*7 }} [bold]card[/]'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add((tag, *attributes[:1]))

    def handle_data(self, text):
        self.text += text


def predictions(path="predictions.csv"):
    return pd.read_csv(path).prediction.tolist()


def test_empty_long_marked_up_and_emoji_texts(ours):
    rng = np.random.default_rng(0)
    filler = ["please", "help", "with", "this", "today", "thanks", "again", "now"]
    rows = [
        (" ".join([*rng.choice(filler, 5), cue]), topic)
        for topic, cues in {"card": ["lost card", "💳"], "loan": ["loan rate", "🏠"]}.items()
        for cue in cues * 15
    ]
    rows += [("", "card"), ("  ", "loan"), ("the loan rate " * 100_000, "loan"), (MARKUP, "card")]
    pd.DataFrame(rows, columns=["message", "topic"]).to_csv("train.csv", index=False)
    # The markup is labelled wrongly, so that it is among the mistakes.
    new = [("💳", "card"), ("🏠", "loan"), ("lost card " * 100_000, "card"), (MARKUP, "loan")]
    pd.DataFrame([*new, ("", "card")], columns=["message", "topic"]).to_csv("new.csv", index=False)

    run = ours("tune train.csv --test new.csv --out .")
    assert "Free text: 'message'" in run.err
    assert "Missing: 'message' (2 cells)" in run.err
    assert predictions()[:4] == ["card", "loan", "card", "card"]
    assert len(predictions()) == 5
    page = Page("report.html")
    assert MARKUP in pd.read_csv("mistakes.csv").message.tolist()
    assert MARKUP[:40] not in page.text
    assert not page.tags & {("script",), ("img", ("src", "x"))}
    assert Path("report.html").stat().st_size < 300_000


@pytest.fixture
def hours():
    times = pd.Series(pd.date_range("2024-03-01", periods=72, freq="h", tz="UTC"))
    return pd.DataFrame({"time": times, "load": np.sin(times.dt.hour / 24 * 2 * np.pi)})


def test_mixed_time_zones_and_an_empty_date(ours, hours):
    zones = ["UTC", "Asia/Kolkata", "America/New_York"] * 24
    mixed = [
        time.tz_convert(zone).isoformat() for time, zone in zip(hours.time, zones, strict=True)
    ]
    for name, times in (("mixed.csv", pd.Series(mixed)), ("utc.csv", hours.time)):
        hours.assign(time=times.mask(hours.index == 5)).to_csv(name, index=False)
    run = ours("train mixed.csv --neighbors 1 --out model.wm")
    assert "Missing: 'time' (1 cell)" in run.err
    ours("predict model.wm utc.csv --out predictions.csv")
    np.testing.assert_allclose(predictions(), hours.load, atol=1e-6)


def test_a_column_keeps_its_own_clock(ours):
    times = pd.Series(pd.date_range("2024-03-01", periods=240, freq="h", tz="Asia/Tokyo"))
    table = pd.DataFrame({"time": times, "load": np.cos((times.dt.hour - 7) / 24 * 2 * np.pi)})
    table.to_csv("zoned.csv", index=False)
    table.assign(time=times.dt.tz_localize(None)).to_csv("local.csv", index=False)
    run = ours("tune zoned.csv --label-column load --out .")
    assert "'time' (at UTC+09:00)" in run.err
    assert re.search(r"-\S+ at (18|19|20):00|0\.9\d+ at 0[678]:00", run.out)
    ours("predict model.wm local.csv --out predictions.csv")
    np.testing.assert_allclose(predictions(), table.load, atol=0.1)
    assert "seconds since 1970 in UTC: 'time'" in ours("export model.wm --out model.onnx").out


@pytest.mark.parametrize("date", ["2024-02-30 10:00:00", "2024-13-01", "2024-03-01 25:00"])
def test_an_impossible_date_is_refused_by_its_line(ours, hours, date):
    hours.to_csv("good.csv", index=False)
    times = hours.time.astype(str).mask(hours.index == 40, date)
    hours.assign(time=times).to_csv("bad.csv", index=False)
    ours("train good.csv --neighbors 1 --out model.wm")
    for line in ("tune bad.csv --out run", "predict model.wm bad.csv --out predictions.csv"):
        message = ours(line, status=2).err
        assert "line 42" in message
        assert f"'{date}' is not a date" in message
