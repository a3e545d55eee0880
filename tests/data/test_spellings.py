"""Each kind of column, in the ways that people write it."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from widemargin.data.fields import Kind, Overrides
from widemargin.data.frames import apply_schema, infer_table
from widemargin.data.summary import Novelties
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


@pytest.mark.parametrize("name", ["time", "Timestamp", "created_at", "day"])
@pytest.mark.parametrize("step", [86_400, 7 * 86_400, 3600, 97 * 60, 12_345])
def test_a_spreadsheet_s_days_and_unix_times_under_a_vaguer_name(name, step):
    seconds = NOON - 43_200 + step * np.random.default_rng(0).permutation(40)
    for cells in (seconds, (seconds / 86_400 + 25_569).round(8)):
        table, _ = infer_table(pd.DataFrame({name: cells}), Overrides())
        assert table.schema.fields[0].kind is Kind.DATE
        np.testing.assert_array_equal(table.columns[0], seconds)


@pytest.mark.parametrize("decimals", [0, 1, 2, 3, 6])
@pytest.mark.parametrize("mean", [45, 45_000])
def test_lengths_of_time_of_that_size_stay_numbers(mean, decimals):
    cells = np.random.default_rng(0).normal(mean, mean / 30, 200).round(decimals)
    np.testing.assert_array_equal(iso(cells, "lap time"), cells)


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


def test_an_order_that_nothing_shows_is_asked_for():
    with pytest.raises(InputError, match="--date 1:mdy"):
        infer_table(pd.DataFrame({"c": ["01/02/2024", "03/02/2024"]}), Overrides())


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


def iso(cells, name="c"):
    return np.asarray(infer_table(pd.DataFrame({name: cells}), Overrides())[0])[:, 0].tolist()


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["Jan-21", "Feb-21"], "2021-01-01"),
        (["2019Q2", "Q3 2019"], "2019-04-01"),
        (["03/2021", "2021M04"], "2021-03-01"),
        (["3. März 2024", "9. Okt. 2024"], "2024-03-03"),
        (["5 de enero de 2020", "1 de agosto de 2020"], "2020-01-05"),
        (["7 июня 2022", "8 мая 2022"], "2022-06-07"),
        (["20210113:0930", "20210114:1030"], "2021-01-13T09:30"),
        (["2021/01/13 9:30:00 AM GMT+1"] * 2, "2021-01-13T09:30:00+01:00"),
        ([f"{month:02}/01/{year}" for year in (2020, 2021) for month in (2, 3)], "2020-02-01"),
        ([f"01/{month:02}/{year}" for year in (2020, 2021) for month in (2, 3)], "2020-02-01"),
        ([f"21-03-{day:02}" for day in range(2, 30)], "2021-03-02"),
        ([f"14/03/{year}" for year in range(45, 100)], "1945-03-14"),
        ([f"14/03/{year}" for year in range(28, 45)], "2028-03-14"),
    ],
)
def test_more_dates(cells, first):
    assert iso(cells)[0].startswith(first)


def test_short_years_of_birth_are_past_and_later_ones_follow_training():
    assert iso(["14/03/41", "15/03/44"], "date_of_birth")[0].startswith("1941")
    assert np.asarray(read_later(["1950-01-01", "1990-01-01"], ["14/03/55"])).item() < "1956"


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["61.25K", "1.50M", "950", "2B"], [61_250, 1.5e6, 950, 2e9]),
        (["£5m", "£300k"], [5e6, 3e5]),
        (["300 K", "295 K"], [300, 295]),
        (["2.5m", "3m"], [2.5, 3]),
        (["12,- €", "3,50 €"], [12, 3.5]),
        (["2h 50m", "45m", "1 day, 0:00:05"], [10_200, 2700, 86_405]),
        (["46:04", "1:02:03"], [2764, 3723]),
        (["1:23.45", "0:59.10"], [83.45, 59.1]),
    ],
)
def test_more_numbers(cells, numbers):
    np.testing.assert_allclose(read(cells)[1], numbers)


@pytest.mark.parametrize(
    ("training", "later", "numbers"),
    [
        (["3%", "97%"], [0.45, 0.9], [45, 90]),
        (["3%", "97%"], [45, 90], [45, 90]),
        ([0.03, 0.97], ["45%", "1%"], [0.45, 0.01]),
        ([3, 97], ["45%"], [45]),
        (["1.5K", "3M"], ["2M"], [2e6]),
        (["5 min", "9 min"], ["1h 5m"], [65]),
        (["46:04", "1:02:03"], ["20:00"], [1200]),
    ],
)
def test_later_numbers_are_on_the_scale_of_training(training, later, numbers):
    np.testing.assert_allclose(read_later(training, later).columns[0], numbers)


def test_a_lone_share_that_fits_both_ways_is_refused():
    with pytest.raises(InputError, match=r"0\.5 or 50 "):
        read_later(["0%", "100%"], [0.5])


def test_clock_times_mean_the_same_with_and_without_a_zone():
    naive = pd.Series(pd.to_datetime(["2024-01-10 09:00", "2024-07-10 09:00"]))
    zoned = naive.dt.tz_localize("America/Denver")
    for training, later in ((zoned, naive), (naive, zoned), (naive, zoned.astype(str))):
        expected = read_later(training, training).columns[0]
        np.testing.assert_array_equal(read_later(training, later).columns[0], expected)


def test_a_code_for_a_gap_is_found_in_float32():
    for cells in ([-999.9, 2, 2], [-999.9, 2, NAN]):
        assert np.isnan(read(np.array(cells, np.float32), missing=-999.9)[1][0])


def test_polars_widest_integers():
    frame = pl.DataFrame({"c": pl.Series([2**70, 3], dtype=pl.Int128)})
    assert infer_table(frame, Overrides())[0].columns[0].tolist() == [2.0**70, 3]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["01", "001", "1", "02"] * 8, Kind.CATEGORY),
        (["01", "02", "11"] * 8, Kind.NUMBER),
        ([f"SET-{i}" for i in range(10, 15)] * 4, Kind.CATEGORY),
        ([str(4000 + i) if i % 10 else f"INV-{i}" for i in range(60)], Kind.ID),
        ([f"it was seen on day {i}" if i % 4 == 0 else "None given" for i in range(99)], Kind.TEXT),
    ],
)
def test_kinds_of_mixed_columns(cells, kind):
    assert read(cells)[0].kind is kind


@pytest.mark.parametrize(
    ("name", "cells", "is_id"),
    [
        *((name, np.arange(60) // 4, True) for name in ("patient_id", "subject#", "Store")),
        ("customer number", np.arange(60) // 2 + 10**6, True),
        ("who", [f"P{i // 4:04}" for i in range(60)], True),
        *((name, np.arange(60) // 4, False) for name in ("store_size", "number of patients")),
        ("grade", [f"A{i % 5 + 11}" for i in range(60)], False),
    ],
)
def test_an_id_that_repeats_is_a_category_that_says_so(name, cells, is_id):
    field = infer_table(pd.DataFrame({"x": np.arange(60) % 7, name: cells}), Overrides())[0]
    field = field.schema.features[1]
    assert (field.is_id, field.kind is Kind.CATEGORY or not is_id) == (is_id, True)


@pytest.mark.parametrize(
    "changed",
    [
        *({}, {"n": None}, {"n": "1,200.5"}, {"n": "2.5"}, {"n": -999}, {"n": "-999"}),
        *({"c": "new"}, {"c": "RED"}, {"t": "-999"}, {"d": "1 Mar 2024"}, {"d": "2024-03-01"}),
    ],
)
def test_records_are_read_as_their_frame_is(changed):
    frame = pd.DataFrame({"n": [1.5, 2], "f": [True, False], "c": ["red", "blue"]})
    frame = frame.assign(d=pd.to_datetime(["2024-01-01 10:00", "2024-02-01 11:30"]), t=["a", "b"])
    schema = infer_table(frame, Overrides(text=("t",), missing=("-999",)))[0].schema
    record = frame.to_dict("records")[1] | changed
    expected = np.asarray(apply_schema(pd.DataFrame([record]), schema)).tolist()
    for rows in (record, [record], pd.Series(record), [record, record]):
        np.testing.assert_equal(np.asarray(apply_schema(rows, schema))[:1].tolist(), expected)
    with pytest.raises(InputError, match="lacks 4 of the 5"):
        apply_schema({"n": 1}, schema)


def test_rows_outside_the_training_range_are_counted():
    schema = infer_table(pd.DataFrame({"a": [0, 9], "b": [0, 1]}), Overrides())[0].schema
    (novelties := Novelties(schema)).add(np.array([[10, 2], [-1, 1], [9, 0]]))
    assert "2 of 3 rows, in 'a' (2 cells), 'b' (1 cell)" in next(novelties.notes())
    assert not list(novelties.warnings())
