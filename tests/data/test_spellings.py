"""Each kind of column, in the ways that people write it."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from widemargin.data.fields import Kind, Overrides
from widemargin.data.frames import apply_schema, infer_table
from widemargin.errors import InputError

NAN = np.nan


def read(cells, **overrides):
    """The field and the column of some cells, beside a column of plain numbers."""
    frame = pd.DataFrame({"n": np.arange(len(cells)) % 3, "c": cells})
    table, _ = infer_table(frame, Overrides.of(**overrides))
    return table.schema.fields[1], table.columns[-1]


def read_later(training, later):
    schema = infer_table(pd.DataFrame({"c": training}), Overrides())[0].schema
    return apply_schema(pd.DataFrame({"c": later}), schema)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0", "12%", "7.5 %"], [0, 12, 7.5]),
        (["$5", "($7.50)", "-$1", "$-2", "$(3)", "4"], [5, -7.5, -1, -2, -3, 4]),
        (["1.234,5 €", "12 €", "0,5\xa0€"], [1234.5, 12, 0.5]),
        (["R$ 1.000,50", "R$ 3"], [1000.5, 3]),
        (["USD 5", "USD 1,200"], [5, 1200]),
        (["3.5 kg", "12kg", "-1 kg"], [3.5, 12, -1]),
        (["20 °C", "-3.5 °C"], [20, -3.5]),
        (["50 m²", "7 m²"], [50, 7]),
        (["\u22123.5", "2.5-", "\uff11\uff12"], [-3.5, -2.5, 12]),
        (["1'234.5", "12,34,567", "1e3"], [1234.5, 1234567, 1000]),
        (["1", "<NA>", "#DIV/0!", "#VALUE!", "--", "2"], [1, NAN, NAN, NAN, NAN, 2]),
        (["True", "FALSE", "true", ""], [1, 0, 1, NAN]),
        ([1, "2.5", None], [1, 2.5, NAN]),
        (pd.to_timedelta(["90s", None]), [90, NAN]),
    ],
)
def test_numbers(cells, numbers):
    np.testing.assert_array_equal(read(cells)[1], numbers)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=6),
    st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
    st.sampled_from(["{}", "${}", "{} €", "{}%", "{} km/h"]),
)
@settings(max_examples=30)
def test_any_amount_in_any_style(cents, marks, unit):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert read([unit.format(cell) for cell in cells])[1].tolist() == [n / 100 for n in cents]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y/%m/%d %H:%M:%S.250",
        "%d.%m.%Y %H.%M.%S",
        "%d.%m.%y, %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y %H:%M:%S",
        "%B %d, %Y %H:%M:%S",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_dates_agree_with_the_standard_library(form):
    seconds = np.random.default_rng(0).integers(0, 3 * 10**9, 50).tolist()
    field, column = read([datetime.fromtimestamp(s, UTC).strftime(form) for s in seconds] + ["NA"])
    assert field.kind is Kind.DATE
    np.testing.assert_array_equal(column, [*seconds, NAN])


NOON = datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("name", "first", "day", "seconds"),
    [
        ("timestamp", int(NOON), 86_400, NOON),
        ("created_datetime", NOON * 1000, 86_400_000, NOON),
        ("SaleDate", 45352.5, 1, NOON),
        ("order date", 20240301, 1, NOON - 43_200),
        ("timestamp", 45352, 1, None),
        ("date", 2024030112, 100, None),
        ("date", 1, 1, None),
        ("updates", int(NOON), 86_400, None),
    ],
)
def test_numbers_under_the_name_of_a_date(name, first, day, seconds):
    days = np.array([0, 2, 1, 1, 5])
    table, _ = infer_table(pd.DataFrame({name: first + day * days}), Overrides())
    assert table.schema.fields[0].kind is (Kind.DATE if seconds else Kind.NUMBER)
    expected = seconds + 86_400 * days if seconds else first + day * days
    np.testing.assert_array_equal(table.columns[0], expected)


@pytest.mark.parametrize(
    ("cell", "hours"),
    [
        ("March 2024", -12),
        ("Mar-2024", -12),
        ("2024年3月1日", -12),
        ("2024년 03월 01일 12:00", 0),
        ("Fri Mar  1 12:00:00 2024", 0),
        ("Fri Mar 01 13:00:00 +0100 2024", 0),
        ("Fri Mar 01 12:00:00 PDT 2024", 0),
        ("01/Mar/2024:07:00:00 -0500", 0),
        ("1 Mar 2024 2:00 PM CET", 2),
    ],
)
def test_rarer_dates(cell, hours):
    field, column = read([cell] * 2)
    assert (field.kind, column[0]) == (Kind.DATE, NOON + 3600 * hours)


def test_a_word_that_starts_as_a_month_does_is_none():
    assert read(["Market 2023", "Marathon 2024"])[0].kind is Kind.CATEGORY


def test_unix_times_and_a_spreadsheet_s_days_follow_written_dates():
    assert read([NOON, NAN], date="c")[1][0] == NOON
    training = ["2024-02-01T08:00+09:00", "2024-02-02T09:00+09:00"]
    assert read_later(training, [int(NOON)]).columns[0] == NOON
    assert read_later(training, ["45352,875"]).columns[0] == NOON


@pytest.mark.parametrize(("name", "kind"), [("product_title", Kind.TEXT), ("name", Kind.ID)])
def test_short_texts_in_the_first_column(name, kind):
    frame = pd.DataFrame({name: [f"red shirt {at}" for at in range(30)], "x": np.arange(30) % 3})
    assert infer_table(frame, Overrides())[0].schema.fields[0].kind is kind


def test_zones_give_the_same_instant():
    instant = datetime(2024, 3, 1, 12, tzinfo=UTC)
    zones = [timezone(timedelta(minutes=minutes)) for minutes in (0, 330, -240)]
    cells = [instant.astimezone(zone).isoformat() for zone in zones]
    typed = pd.Series([instant]).dt.tz_convert("Asia/Tokyo")
    for column in (cells, [*cells, "2024-03-01T12:00Z", "2024-03-01 12:00"], typed):
        assert set(read(column)[1]) == {instant.timestamp()}


@pytest.mark.parametrize(
    "later",
    [
        ["2024-03-01 21:00"],
        ["1 Mar 2024 9:00 pm"],
        ["2024-03-01T12:00Z"],
        ["2024-03-01T12Z"],
        ["2024-03-01T07:00-05:00", "2024-03-01 07:00-05", "2024-03-01 07:00"],
        pd.Series([datetime(2024, 3, 1, 12, tzinfo=UTC)]).dt.tz_convert("America/New_York"),
    ],
)
def test_a_time_without_a_zone_takes_that_of_its_column_or_of_training(later):
    table = read_later(["2024-02-01T08:00+09:00", "2024-02-02T09:00+09:00"], later)
    assert set(table.columns[0]) == {datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp()}


@pytest.mark.parametrize("zone", ["", "+00:00", "+05:45", "-03:30"])
def test_times_are_written_back_in_their_own_zone(zone):
    cells = [f"2024-02-0{day}T08:00:00{zone}" for day in (1, 2)]
    assert np.asarray(read_later(cells, cells))[:, 0].tolist() == cells


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["18.00.00", "09.30.15"], [64_800, 34_215]),
        (["6:30 pm", "12:05 AM"], [66_600, 300]),
        (["1970-02", "1970-01"], [31 * 86_400, 0]),
    ],
)
def test_times_and_months(cells, seconds):
    assert read(cells)[1].tolist() == seconds


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "2", "1a", "2a"] * 8, Kind.CATEGORY),
        (["1Story", "2Story", "1.5Fin", "SLvl"] * 8, Kind.CATEGORY),
        (["1.2.3", "2.0.1", "10.4.7"] * 8, Kind.CATEGORY),
        (["18-24", "25-34", "65+"] * 8, Kind.CATEGORY),
        (["10.0.0.1", "192.168.1.20"] * 8, Kind.CATEGORY),
        (["yes", "no"] * 8, Kind.CATEGORY),
        (pd.Categorical([10, 20] * 8), Kind.CATEGORY),
        (pd.period_range("2020-01", periods=3, freq="M"), Kind.DATE),
        ([f"u{i}@example.org" for i in range(30)], Kind.ID),
        ([f"it was seen on day {i}" for i in range(30)], Kind.TEXT),
        ([f"我的卡还没有到{chr(0x4E00 + i)}" for i in range(30)], Kind.TEXT),
        ([[i, 1.5] for i in range(5)], Kind.VECTOR),
        ([[1.0], [1.0, 2.0]], Kind.IGNORED),
        ([{"a": 1}, {"a": 2}], Kind.IGNORED),
        (["", "NA"], Kind.IGNORED),
    ],
)
def test_kinds(cells, kind):
    assert read(cells)[0].kind is kind


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*(f"${i}" for i in range(30)), "Free"], "row 31.*'Free' is not a finite number in \\$"),
        ([*(f"{i} kg" for i in range(30)), "5 g"], "row 31.*'5 g'"),
        (["1,5", "2,25", "3.5"], "row 3.*'3.5'"),
        ([*(f"2023-02-{i + 1:02}" for i in range(29))], "row 29.*'2023-02-29' is not a date"),
    ],
)
def test_a_stray_cell_is_named(cells, message):
    with pytest.raises(InputError, match=message):
        read(cells)


def test_bins_are_categories():
    assert read(pd.cut([1, 7, 20], [0, 5, 10]))[0].levels == ("(0, 5]", "(5, 10]")


def test_the_user_overrules():
    assert read([3, 1, 3], categorical="c")[0].levels == ("1", "3")
    np.testing.assert_array_equal(read(["low", "?!", "x", "2"], numeric=2)[1], [NAN, NAN, NAN, 2])
    np.testing.assert_array_equal(read([-200.0, 2], missing=-200)[1], [NAN, 2])
    assert read(["unknown", "red"], missing="unknown")[1].tolist() == [-1, 0]
    assert read(["a", "b"], text="c")[1].tolist() == ["a", "b"]
    assert read([19700102], date="c")[1].tolist() == [86_400]
    assert read(["01/02/1970"], date="c:mdy")[1].tolist() == [86_400]
    with pytest.raises(InputError, match="two kinds"):
        read(["a"], text="c", date="c")


def test_an_order_that_nothing_shows_is_reported():
    _, notes = infer_table(pd.DataFrame({"c": ["01/02/2024", "03/02/2024"]}), Overrides())
    assert any("--date 1:mdy" in note for note in notes)


def test_training_settles_a_later_date_and_its_own_evidence_comes_first():
    assert read_later(["12/31/1970"], ["01/02/1970"]).columns[0].tolist() == [86_400]
    assert read_later(["12/31/1970"], ["13/01/1970"]).columns[0].tolist() == [12 * 86_400]
    with pytest.raises(InputError, match="day or the month first"):
        read_later(["1970-12-31"], ["01/02/1970"])


def test_a_later_category_is_matched_across_spellings():
    later = read_later(["Red", "007", "TRUE"], ["red.", 7, True, "mauve", None])
    assert np.asarray(later)[:4, 0].tolist() == ["Red", "007", "TRUE", "mauve"]
    assert later.gap_counts() == [1]


@pytest.mark.parametrize(
    ("low", "high", "code", "is_noted"),
    [
        (4, 9, -200, True),
        (600, 2000, -200, True),
        (0, 80, 999, True),
        (-9, 5, -9, False),
        (0, 99, 99, False),
    ],
)
def test_a_missing_value_code_is_pointed_out(low, high, code, is_noted):
    values = np.r_[np.linspace(low, high, 40).round(1), [code] * 5]
    _, notes = infer_table(pd.DataFrame({"c": values}), Overrides())
    assert any(f"--missing {code}" in note for note in notes) == is_noted
