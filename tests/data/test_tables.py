import csv
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from later_files import read_like

from widemargin.data.dataset import read_dataset, read_source
from widemargin.data.records import ReadOptions
from widemargin.data.source import Source
from widemargin.errors import InputError

HEADER = ["width cm", "count", "depth", "kind"]
BODY = [
    [f"{i / 4 + 0.5}", f"{i % 7}", f"{-i % 5 - 2.25}", ["猫", "red fox"][i % 2]] for i in range(9)
]


def joined(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet"])
    sheet = book.create_sheet("data")
    for row in rows:
        sheet.append([float(c) if re.fullmatch(r"-?[\d.]+", c) else c or None for c in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


def parquet(rows):
    return pd.read_csv(io.StringIO(joined(rows))).to_parquet()


FORMS = {
    "clean": joined,
    "semicolons": lambda rows: joined(rows, ";"),
    "tabs": lambda rows: joined(rows, "\t"),
    "bars": lambda rows: joined(rows, "|"),
    "spaces": lambda rows: joined(rows, " "),
    "decimal commas": lambda rows: joined(with_commas(rows), ";"),
    "quoted decimal commas": lambda rows: joined(with_commas(rows)),
    "quoted": lambda rows: joined(rows, quoting=csv.QUOTE_ALL),
    "quoted after spaces": lambda rows: joined(rows, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "padded": lambda rows: joined(rows).replace(",", " , "),
    "BOM and CRLF": lambda rows: "\ufeff" + joined(rows).replace("\n", "\r\n"),
    "CR": lambda rows: joined(rows).replace("\n", "\r").rstrip(),
    "title": lambda rows: "Field survey, spring\n\n" + joined(rows),
    "padded title": lambda rows: "Survey;;;\nRows;9;;\n;;;\n" + joined(rows, ";"),
    "comment": lambda rows: "# 9 rows\n" + joined(rows),
    "empty rows": lambda rows: joined(rows).replace("\n", "\n\n,,,\n  \n"),
    "delimiter rows": lambda rows: joined(rows) + ",,,\n" * 3,
    "empty columns": lambda rows: joined(rows).replace("\n", ",,\n"),
    "empty columns at the top": lambda rows: joined(rows).replace("\n", ",,\n", 7),
    "xlsx": workbook,
    "xlsx with a title": lambda rows: workbook([["Survey"], [], *rows, [""]]),
}


@pytest.mark.parametrize("header", [[HEADER], []], ids=["header", "no header"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("transpose", [False, True], ids=["rows", "columns"])
def test_every_form_gives_the_clean_result(save, form, header, transpose):
    rows = header + BODY
    if transpose:
        rows = [list(column) for column in zip(*rows, strict=True)]
    dataset = read_dataset(save(FORMS[form](rows)), transpose=transpose)
    assert dataset.X.tolist() == [[float(cell) for cell in row[:3]] for row in BODY]
    assert dataset.y.tolist() == [row[3] for row in BODY]
    assert dataset.feature_names == (tuple(HEADER[:3]) if header else None)


@pytest.mark.parametrize("form", [FORMS["decimal commas"], FORMS["padded title"], parquet])
def test_public_wine_table_in_other_forms(data_dir, save, form):
    path = data_dir / "csv" / "winequality-red.csv"
    expected = pd.read_csv(path, sep=";").to_numpy()
    rows = list(csv.reader(path.read_text().splitlines(), delimiter=";"))
    for dataset in (read_dataset(path), read_dataset(save(form(rows)))):
        np.testing.assert_allclose(np.column_stack([dataset.X, dataset.y]), expected, rtol=1e-15)


def test_public_kaggle_table_is_bytes(data_dir):
    path = data_dir / "csv" / "kaggle-train-head.csv"
    expected = np.loadtxt(path, np.uint8, delimiter=",", skiprows=1)
    dataset = read_dataset(path)
    np.testing.assert_array_equal(dataset.X, expected[:, 1:], strict=True)
    np.testing.assert_array_equal(dataset.y, expected[:, 0])
    assert dataset.X.flags.c_contiguous


def test_public_tables_without_a_header(data_dir):
    assert read_dataset(data_dir / "csv" / "iris.csv").X.shape == (150, 4)
    letters = data_dir / "csv" / "letter-recognition.data"
    with pytest.raises(InputError, match=r"ambiguous.*--label-column 1"):
        read_dataset(letters)
    assert read_dataset(letters, label_column=1).X.shape == (20_000, 16)
    cancer = data_dir / "csv" / "breast-cancer-wisconsin.data"
    dataset = read_dataset(cancer)
    expected = pd.read_csv(cancer, header=None, na_values="?").to_numpy()
    np.testing.assert_array_equal(dataset.X, expected[:, 1:-1])
    assert np.isnan(dataset.X).sum() == 16
    assert read_like(cancer, dataset.layout).ids.values[0] == "1000025"


@given(arrays(float, (5, 3), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_any_finite_values_are_exact(X):
    text = joined([["a", "b", "c", "y"], *([*map(repr, row), "1"] for row in X.tolist())])
    np.testing.assert_array_equal(read_source(Source("data", text.encode()), ReadOptions()).X, X)


@pytest.mark.parametrize(
    ("late", "dtype"),
    [("255", "u1"), ("7.0", "u1"), ("-1", "i1"), ("256", "u2"), ("-40000", "i4"), ("0.5", "f8")],
)
def test_the_type_follows_from_every_row(save, late, dtype):
    X = read_dataset(save("a,y\n" + "1,0\n" * 500 + f"{late},1\n")).X
    assert (X.dtype, X[-1, 0]) == (np.dtype(dtype), float(late))


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("400,402,404,406,408,kind", ("400", "402")),
        ("0,1,2,3,4,5", ("0", "1")),
        ("1.5,2,7,3,1,label", ("1.5", "2")),
        ("a,b,c,d,e,f\ncm,-,-,-,-,-", ("a", "b")),
        ("Size,,Shape,,,\na,b,c,d,e,f", ("a", "b")),
        ("# a,b,c,d,e,f", ("a", "b")),
        ("a,a,c,d,e,f", ("a", "a.1")),
    ],
)
def test_unusual_headers(save, top, names):
    dataset = read_dataset(save(top + "\n" + "5,1,4,2,2,cat\n" * 6))
    assert (dataset.feature_names[:2], dataset.X.shape) == (names, (6, 5))


def test_a_first_row_labelled_y_is_data(save):
    assert read_dataset(save("1,5,Y\n2,3,N\n4,1,Y\n")).y.tolist() == ["Y", "N", "Y"]


def test_numpy_savetxt(tmp_path):
    np.savetxt(tmp_path / "data", [[0.5, -2, 1], [3, 4, 0]], header="a b y")
    dataset = read_dataset(tmp_path / "data")
    assert (dataset.X.tolist(), dataset.feature_names) == ([[0.5, -2], [3, 4]], ("a", "b"))


GOOD = "1,2,3,0\n" * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"a,b,c,y\n{GOOD}\n1,2,0\n{GOOD}", "line 6: has 3 cells where the table has 4"),
        (f"a,b,c,y\n{GOOD}1,2,3,4,0\n{GOOD}", "line 5: has 5 cells"),
        (f"1,2\n{GOOD}", "line 1: has 2 cells"),
        (f"a,b,y\n{GOOD}", "line 2: has 4 cells, but the header names 3"),
        (f"a,b,c,d,y\n{GOOD}", "line 2: has 4 cells where the table has 5"),
        (f"Title\n\na,b,c,y\n{GOOD}\n1,oops,3,0\n", r"line 8, column 2 \('b'\): 'oops' is not"),
        (f"1,oops,3,0\n{GOOD}", "line 1, column 2: 'oops' is not"),
        (f"a,b,c,y\n{GOOD}1,1e999,3,0\n", "line 5, column 2 .*not a finite number"),
        (f'a,b,c,y\n{GOOD * 99}1,2,3,"0\n{GOOD}', "line 299: .*quote"),
        ("a;y\n1,234;0\n2,500;1\n", "line 2.*decimals or thousands"),
        ("a,b,y\n", "no rows"),
        ("1\n2\n3\n", "no column is left"),
        ("a,b,c\n1,2,\n3,4,\n", "column 3 .*empty"),
        ("a,class,target\n1,2,3\n", "could be any of"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_given_with_its_place(save, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(save(text))


@pytest.mark.parametrize("form", [parquet, workbook])
def test_a_truncated_binary_table_is_named(save, form):
    with pytest.raises(InputError, match="truncated"):
        read_dataset(save(form([HEADER, *BODY])[:-30]))


def test_parquet_types(save):
    frame = pd.DataFrame({"on": [True, False], "n": [3, 300], "y": pd.Categorical(["a", "b"])})
    dataset = read_dataset(path := save(frame.set_axis(["p", "q"]).to_parquet()))
    assert (dataset.X.tolist(), dataset.X.dtype) == ([[1, 3], [0, 300]], np.uint16)
    assert dataset.y.tolist() == ["a", "b"]
    assert read_like(path, dataset.layout).ids.values == ("p", "q")
    gappy = read_dataset(save(frame.assign(n=[1, None]).to_parquet()))
    np.testing.assert_array_equal(gappy.X, [[1, 1], [0, np.nan]])


@pytest.mark.parametrize("cell", ["", " ", "?", "NA", "NaN", "n/a", "null", "#N/A"])
def test_the_ways_to_write_a_missing_number(save, cell):
    X = read_dataset(save(f"a,b,c,y\n{GOOD}1,{cell},3,0\n")).X
    np.testing.assert_array_equal(X[-2:], [[1, 2, 3], [1, np.nan, 3]])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["red", " red ", "blue", ""], ["red", "red", "blue", "nan"]),
        (["1", "2", "3+", "3+", "3+"], ["1", "2", "3+", "3+", "3+"]),
        (["5%", "7.5%", "", "-1%"], [5, 7.5, "nan", -1]),
        (["$5", "$7.50"], [5, 7.5]),
        (["$1,200.50", "$2,000", "$7"], [1200.5, 2000, 7]),
        (["1,000,000", "2,500"], [1e6, 2500]),
        (["1 635.5", "-12 000", "?"], [1635.5, -12000, "nan"]),
        (["1\u202f635", "5"], [1635, 5]),
        (["12 34", "5 6"], ["12 34", "5 6"]),
    ],
)
def test_what_a_column_of_more_than_numbers_holds(save, cells, expected):
    rows = [["a", "b", "label"], *(["0.5", cell, "x"] for cell in cells)]
    column = read_dataset(save(joined(rows))).X[:, 1].tolist()
    assert [cell if cell == cell else "nan" for cell in column] == expected


@pytest.mark.parametrize("mark", [".", " ", "\u00a0"])
def test_thousands_beside_decimal_commas(save, mark):
    text = f"a;b;label\n1{mark}635,01;2,5;x\n12{mark}000;3;y\n980,5;1;x\n"
    assert read_dataset(save(text)).X.tolist() == [[1635.01, 2.5], [12000, 3], [980.5, 1]]
