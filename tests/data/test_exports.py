"""Whatever margins, separators and spellings a table is written with, the clean table is read."""

import csv
import io
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlwt

from widemargin import read_dataset


def german(text):
    return text.translate(str.maketrans(",.", ".,"))


def minutes(seconds):
    return f"{seconds // 60 % 60}:{seconds % 60:02}"


MONTHS = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre"
AMOUNTS = [
    "{:.2f}".format,
    "{:,.2f}".format,
    lambda x: german(f"{x:,.2f} €"),
    lambda x: f"$ {x:,.2f}" if x > 0 else f"($ {-x:,.2f})" if x else " $ -  ",
    lambda x: f"{x / 1000:.5f}K" if abs(x) < 5000 else f"{x / 1e6:.8f}M",
]
DAYS = [
    *(f"{{:{form}}}".format for form in ("%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d%b%Y")),
    "{:%Y%m%dT000000}".format,
    "{:%B %d, %Y}".format,
    lambda day: f"{day.day} {MONTHS.split()[day.month - 1]} {day.year}",
]
LENGTHS = [
    str,
    lambda s: f"{s // 3600}h {s // 60 % 60}m {s % 60}s",
    lambda s: f"PT{s // 3600}H{s // 60 % 60}M{s % 60}S",
    lambda s: f"{s // 3600}:{minutes(s):0>5}" if s >= 3600 else minutes(s),
]
ABOVE = [
    [["Выписка по счёту"]],
    [["Last updated:", "", "", "Mar-14 2023"]],
    [["Konto", "DE02 1203 0000"], ["Zeitraum", "01.01.2023", "31.12.2023"], []],
    [[f"Setting {at}", str(at * 0.5)] for at in range(25)],
    [["2023 annual report"], []],
    [["Gain", "4", "Offset", "0.5", "Lamp", "on", "Slit", "2"], []],
]
BELOW = [
    [["Solde de clôture", "", "1234.5"]],
    [[], ["(40 rows)"]],
    [["", "Closing balance", "99.5", "", ""]],
    [["* estimated", "", "", "", ""], ["Source: ledger, 2023"]],
    [[], ["Code", "Meaning"], ["1", "paid"], ["2", "open"]],
]


def write(path, rows, delimiter=","):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


@pytest.mark.parametrize("seed", range(60))
def test_random_margins_separators_and_spellings(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def any_of(choices, count=None):
        picked = [choices[at] for at in rng.permutation(len(choices))[: count or 1]]
        return picked[0] if count is None else [row for block in picked[:count] for row in block]

    n = int(rng.choice([40, 1300]))
    days = [datetime(2019, 1, 1) + timedelta(int(day)) for day in rng.integers(0, 2000, n)]
    amounts = (rng.normal(0, 5000, n) * (rng.random(n) < 0.9)).round(2) + 0
    lengths, shops = rng.integers(1500, 9000, n).tolist(), rng.choice(["Süd", "a, b", "c;d"], n)
    labels = rng.choice(["paid", "not paid"], n).tolist()
    day, amount, length = map(any_of, (DAYS, AMOUNTS, LENGTHS))
    columns = [map(day, days), shops.tolist(), map(amount, amounts), map(length, lengths), labels]
    names = ["day", "shop", "amount", "length", "state"]
    above, below = any_of(ABOVE, rng.integers(3)), any_of(BELOW, rng.integers(3))
    rows = [*above, names, *zip(*columns, strict=True), *below]
    suffix = ".xlsx" if n < 100 and seed % 3 == 0 else ".csv"

    data = read_dataset(write(tmp_path / f"data{suffix}", rows, any_of(",;\t|")))
    assert (data.feature_names, data.y.tolist()) == (tuple(names[:4]), labels)
    assert data.X[:, :2].tolist() == [[d.isoformat(), s] for d, s in zip(days, shops, strict=True)]
    np.testing.assert_allclose(data.X[:, 2:].astype(float), np.c_[amounts, lengths], atol=1e-6)
    notes = " ".join(data.notes)
    assert ("Skipped above" in notes, "Skipped below" in notes) == (bool(above), bool(below))


BODY = [[round(i * 0.37 % 5 + 1, 2), i * 7 % 11, ["cat", "dog"][i % 2]] for i in range(30)]
NAMES = ["a", "b", "label"]
LAYOUTS = {
    "details above a narrow table": [["Operator", "Bob", "night"], ["Gain", 4], NAMES, *BODY],
    "an unnamed label": [["a", "b", ""], *BODY],
    "a header without the label": [["a", "b"], *BODY],
    "omitted last cells": [[*NAMES, "remark"], *(r + [""] * (r[1] == 3) for r in BODY)],
    "totals in Russian": [
        ["who", *NAMES],
        *([f"firm{at}", *row] for at, row in enumerate(BODY)),
        ["Итого", sum(row[0] for row in BODY), 4.9, "all"],
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_layouts(tmp_path, layout, suffix):
    data = read_dataset(write(tmp_path / f"data{suffix}", LAYOUTS[layout]))
    assert data.feature_names == ("a", "b")
    assert [[*x, y] for x, y in zip(data.X.tolist(), data.y, strict=True)] == BODY


@pytest.mark.parametrize(
    ("top", "row", "names"),
    [
        ("Lamp,UV\nOperator,Bob\n\ntime,volt\ns,V", "{n}.5,{m}", ("time",)),
        ("Account,Savings\nCurrency,EUR\nkind,amount", "{c},{n}.5", ("kind",)),
        ("Rows,40\nkind,amount", "{c},{n}.5", ("kind",)),
        ("Exported,2024-05-01\nreview,mood", "it was good on day {n},{c}", ("review",)),
        ("Cycle?,Region\nResponse,Response", "{c},{c}", ("Cycle?",)),
        ("Report,March,draft\n\nCycle?,Own?,Region", "{c},{c},{c}", ("Cycle?", "Own?")),
        ("10m,20m,30m", "{m},{m},{m}", ("10m", "20m")),
        ("2020-01,2020-02,2020-03", "{m},{m},{m}", ("2020-01", "2020-02")),
        ("day,text,in,sum\n,Opening balance,,9", "2024-01-{n},a {n},{m},{n}", None),
    ],
)
def test_the_header_among_rows_of_its_own_width(save, top, row, names):
    rows = (row.format(n=10 + i % 20, m=i * 7 % 11, c="pq"[i % 2]) for i in range(40))
    data = read_dataset(save("\n".join([top, *rows])))
    assert (data.feature_names, len(data.y)) == (names or ("day", "text", "in"), 40)


def test_a_survey_s_two_header_rows(tmp_path):
    rows = [["RespondentID", "Cycle?", "Own?", "", "Region"], ["", "Response", "Car", "Bike", "R"]]
    rows += [
        [5100 + 13 * i, "YN"[i % 2], "Car" * (i % 3 > 0), "Bike" * (i % 4 > 0), "NS"[i // 15]]
        for i in range(30)
    ]
    data = read_dataset(write(tmp_path / "data.csv", rows))
    assert (data.feature_names, len(data.y)) == (("Cycle?", "Own?", "Bike"), 30)


@pytest.mark.parametrize("name", ["Total", "Max", "Total Energies"])
def test_a_last_row_whose_numbers_sum_up_nothing_stays(tmp_path, name):
    rows = [["who", *NAMES], *([f"firm{at}", *row] for at, row in enumerate(BODY))]
    assert len(read_dataset(write(tmp_path / "a.csv", [*rows, [name, 2.2, 3, "cat"]])).y) == 31


def test_sparse_rows_at_both_ends_are_samples(tmp_path):
    def rows(country, n, values):
        return [[country, 1900 + year, *values] for year in range(n)]

    table = [["country", "year", "a", "b", "c", "d", "label"]]
    table += rows("Chad", 5, [""] * 4 + [0]) + rows("Peru", 90, [1, 2, 3, 4, 1])
    table += rows("Togo", 5, [""] * 4 + [0])
    assert len(read_dataset(write(tmp_path / "data.csv", table)).y) == 100


def test_a_margin_s_kind_of_row_within_the_table_is_a_fault(tmp_path):
    rows = [NAMES, *BODY[:20], ["Carried over", "see over", ""], *BODY[20:]]
    with pytest.raises(ValueError, match=r"(?s)line 22, column 1 .*line 22, column 2 "):
        read_dataset(write(tmp_path / "data.csv", rows))


@pytest.mark.parametrize("suffix", [".xlsx", ".ods", ".xls"])
def test_a_sheet_is_chosen_by_option_by_label_or_by_size(tmp_path, suffix):
    path = tmp_path / f"book{suffix}"
    sheets = {"Trial": [["w", "diet"], [1.5, "oats"], [2.5, "corn"]], "Log": [NAMES, *BODY]}
    if suffix == ".xls":
        book = xlwt.Workbook()
        for title, rows in sheets.items():
            sheet = book.add_sheet(title)
            for place, cell in np.ndenumerate(np.array(rows, object)):
                sheet.write(*place, cell)
        book.save(path)
    else:
        with pd.ExcelWriter(path) as book:
            for title, rows in sheets.items():
                pd.DataFrame(rows).to_excel(book, sheet_name=title, header=False, index=False)
    assert read_dataset(path).X.tolist() == [row[:2] for row in BODY]
    for options in ({"sheet": "trial"}, {"sheet": 1}, {"label_column": "diet"}):
        assert read_dataset(path, **options).y.tolist() == ["oats", "corn"]
    with pytest.raises(ValueError, match="--sheet one of 'Trial', 'Log'"):
        read_dataset(path, sheet="other")


def test_a_workbook_s_lengths_of_time_are_seconds(tmp_path):
    rows = [["took", "label"], [timedelta(hours=26, seconds=3), 0], [timedelta(minutes=5), 1]]
    assert read_dataset(write(tmp_path / "a.xlsx", rows)).X.ravel().tolist() == [93_603, 300]


def test_arff_by_its_specification(save):
    text = (
        "@relation x % remark\n@attribute 'the \\'n\\'' numeric\n@attribute t string\n"
        "@attribute d date \"MM/dd/yyyy 'at' HH\"\n@attribute c {'a b',c}\n@data\n"
        "1,'it\\'s, 5%','01/02/2024 at 07','a b' % one, two\n"
        '2\t"say \\"x\\""\t?\tc\n'
    )
    data = read_dataset(save(text))
    assert (data.feature_names[0], data.y.tolist()) == ("the 'n'", ["a b", "c"])
    assert data.X[0].tolist() == [1, "it's, 5%", "2024-01-02T07:00:00"]
    assert data.X[1, 1] == 'say "x"'


def parquet(*tables, **options):
    with pa.parquet.ParquetWriter(file := io.BytesIO(), tables[0].schema, **options) as writer:
        for table in tables:
            writer.write_table(table)
    return file.getvalue()


def test_parquet_row_groups_with_their_own_dictionaries(save):
    def group(letter):
        levels = [f"{letter} {at}" for at in range(100)]
        codes = pa.array([*range(100), None], pa.int8())
        return pa.table({"c": pa.DictionaryArray.from_arrays(codes, levels), "y": [0] * 101})

    X = read_dataset(save(parquet(group("p"), group("q"))), categorical="c").X
    assert X[[0, 99, 101], 0].tolist() == ["p 0", "p 99", "q 0"]


def test_parquet_s_old_timestamps_reach_the_year_9999(save):
    table = pa.table({"until": [datetime(9999, 12, 31), datetime(2020, 1, 1)], "y": [0, 1]})
    content = parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_dataset(save(content)).X[0, 0] == "9999-12-31T00:00:00"


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D", "h"])
def test_periods_in_parquet_are_dates(save, frequency):
    periods = pd.period_range("2021-02-03", periods=4, freq=frequency)
    data = read_dataset(save(pd.DataFrame({"p": periods, "y": [0, 1] * 2}).to_parquet()))
    assert data.X[:, 0].tolist() == [start.isoformat() for start in periods.start_time]


def test_empty_lists_and_c_s_nan_are_gaps(save):
    lines = '{"v": [1, 2], "e": [], "y": 0}\n{"v": [], "e": [], "y": 1}'
    np.testing.assert_array_equal(read_dataset(save(lines)).X, [[1, 2], [np.nan] * 2])
    X = read_dataset(save("a,y\n1,0\n-nan,1\nNA,0\n")).X
    np.testing.assert_array_equal(X, [[1], [np.nan], [np.nan]])


def test_options_name_columns_that_have_commas(tmp_path):
    rows = [["size, cm", "sold, day", "b", "c", "price, net"], [1, "01/02/2024", 2, 3, 4]]
    options = {"ignore": "size, cm,c", "date": "sold, day:mdy", "label_column": "price, net"}
    data = read_dataset(write(tmp_path / "a.csv", rows), **options)
    assert (data.X.tolist(), data.y.tolist()) == ([["2024-01-02T00:00:00", 2]], [4])


@pytest.mark.parametrize("last", ["2024-03-31,Closing balance,,", "2024-03-31,Endsaldo,0.00,"])
def test_a_closing_balance_with_a_date_and_a_figure_is_no_sample(save, last):
    amounts = np.random.default_rng(0).integers(-90, 90, 30)
    rows = [
        f"2024-03-{day + 1:02},{('Rent', 'Food', 'Fuel')[day % 3]},{amount}.00,{balance}.00"
        for day, (amount, balance) in enumerate(zip(amounts, 900 + amounts.cumsum(), strict=True))
    ]
    text = "\n".join(["date,what,amount,balance", *rows, f"{last}{900 + amounts.sum()}.00"])
    data = read_dataset(save(text), label_column="what")
    assert data.X[:, 1].tolist() == amounts.tolist()
    assert any("line 32" in note for note in data.notes)
