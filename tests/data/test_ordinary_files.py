"""Files as people really save them give the clean file's table."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from later_files import read_like
from scipy import sparse

from widemargin.data.dataset import read_dataset
from widemargin.errors import InputError

ROWS = [(round(5.25 + i * 1.37 % 3, 2), i * 7 % 11, ["cat", "dog"][i % 2]) for i in range(24)]
X, Y = [list(row[:2]) for row in ROWS], [row[2] for row in ROWS]


def table(line="{a},{b},{c}", header="a,b,label", tail="", **odd):
    """`odd` replaces the form of some lines, as in row7="..."."""
    lines = (
        odd.get(f"row{i}", line).format(a=a, b=b, c=c, n=i + 1, k=3 * i + 2)
        for i, (a, b, c) in enumerate(ROWS)
    )
    return "\n".join([*filter(None, [header]), *lines]) + "\n" + tail


RECORDS = [dict(zip(("a", "b", "label"), row, strict=True)) for row in ROWS]
ARFF = (
    "% pets\n@RELATION x\n@attribute 'a' real\n@attribute b numeric\n@attribute c {cat,dog}\n@DATA"
)
FORMS = {
    "single quotes": table("'{a}','{b}','{c}'", "'a','b','label'"),
    "single quotes on text": table("{a},{b},'{c}'"),
    "a doubled tab": table("{a}\t{b}\t{c}", "", row7="{a}\t{b}\t\t{c}"),
    "spaces and tabs": table("{a}   {b}\t{c}", "", row3=" {a}\t {b} {c}"),
    "an average": table("s{n},{a},{b},{c}", "name,a,b,label", "Average,6.5,3,\n"),
    "several summaries": table(tail="\nTotal,99,\nMin,1,\nMax,9,\n"),
    "totals without a word for them": table(
        tail=f"{sum(a for a, _ in X)},{sum(b for _, b in X)},\n"
    ),
    "a footnote": table(tail="\nSource: survey of 2024\n"),
    "a padded footnote": table(tail=",,\n* estimated,,\n"),
    "a row count": table(tail="(24 rows)\n"),
    "a code fence": "```csv\n" + table(tail="```\n"),
    "pandas' default header": table(header="0,1,2"),
    "years": table(header="2019,2020,outcome"),
    "a header one name short": table("{k},{a},{b},{c}"),
    **{name: table("{n},{a},{b},{c}", f"{name},a,b,label") for name in ("RowNumber", "rowid", "#")},
    "a counter further in": table("{a},{n},{b},{c}", "a,Sr. No.,b,label"),
    "coordinates": table(header="x,y,species"),
    "money and units": table("${a},{b} kg,{c}"),
    "ARFF": table("{a},{b},'{c}'", ARFF, "% the end\n"),
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)),
    "a JSON array": json.dumps(RECORDS, indent=1),
    "an index in Parquet": pd.DataFrame(RECORDS, np.arange(24) % 5).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_it_is_the_clean_table(save, form):
    data = read_dataset(save(FORMS[form]))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


def test_a_last_row_that_only_looks_like_a_summary_stays(save):
    for last in ("Average", "Max"):
        text = table("Average,{a},{c}", "size,a,label", f"{last},1,cat\n", row0="Small,{a},{c}")
        assert len(read_dataset(save(text)).y) == 25


@pytest.mark.parametrize("mark", ["\t", ","])
@pytest.mark.parametrize("closing", ["small", 'small"'])
def test_a_lone_quote_swallows_no_rows(save, mark, closing):
    odd = {"row5": '{a},"big,{c}', "row15": f"{{a}},{closing},{{c}}"}
    data = read_dataset(save(table("{a},plain,{c}", **odd).replace(",", mark)))
    assert (data.y.tolist(), data.X[5, 1], data.X[15, 1]) == (Y, '"big', closing)
    assert any("quote" in note for note in data.notes)


def test_a_quoted_cell_may_run_over_lines_and_be_very_long(save):
    long = "word, " * 300_000 + "\nend"
    data = read_dataset(save(table("{a},plain,{c}", row3=f'{{a}},"{long}",{{c}}')))
    assert (data.y.tolist(), data.X[3, 1]) == (Y, long)


def test_an_ignored_column_is_never_read(save):
    text = table(
        "{a},{n},{b},{c}", "a,junk,b,label", row2="{a},inf,{b},{c}", row4='{a},"1,234",{b},{c}'
    )
    data = read_dataset(path := save(text), ignore="junk")
    assert data.X.tolist() == read_like(path, data.layout).X.tolist() == X


def test_one_option_may_list_several_columns(save):
    assert read_dataset(save(table()), categorical="a,b").X[0].tolist() == ["5.25", "0"]


def test_thousands_in_a_later_file_follow_training_unless_it_shows_otherwise(save):
    layout = read_dataset(save("a;label\n5.570,5;x\n980,0;y\n")).layout
    later = {"a;id\n5.570;1\n": 5570, "a,id\n5.570,1\n": 5.57, "a;id\n5.57;1\n": 5.57}
    assert {text: read_like(save(text), layout).X.item() for text in later} == later
    with pytest.raises(InputError, match="decimals or thousands"):
        read_like(save("a;id\n5.570;1\n"), read_dataset(save("a;y\n1,5;0\n", "other")).layout)


@pytest.mark.parametrize("gap", ["", "?", "NA", "<NA>", "#N/A"])
def test_a_row_without_a_label_is_left_out(save, gap):
    data = read_dataset(save(table(row3=f"{{a}},{{b}},{gap}")))
    assert (data.X.tolist(), data.y.tolist()) == (X[:3] + X[4:], Y[:3] + Y[4:])
    assert "1 row" in data.notes[-1]


@pytest.mark.parametrize(
    ("cell", "label"), [("\u22121", -1), ("(0.5)", -0.5), ("0.5-", -0.5), ("(1)", "(1)")]
)
def test_a_few_labels_may_spell_their_negatives_as_features_do(save, cell, label):
    path = save("x,label\n" + f"1,2\n2,{cell}\n" * 3)
    assert read_dataset(path).y[1] == label


def test_a_label_may_be_an_amount(save):
    data = read_dataset(save(table('{c},{b},"${k},000.50"', "kind,b,price")))
    assert data.y[:2].tolist() == [2000.5, 5000.5]


def test_y_between_x_and_z_is_not_guessed_at(save):
    with pytest.raises(InputError, match="--label-column"):
        read_dataset(save(table("{a},{b},{k}", "x,y,z")))


def test_a_formula_without_a_value_is_reported(save):
    book = openpyxl.Workbook()
    for row in [["a", "twice", "label"], [1, 2, "x"], [2, "=A3*2", "y"]]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert "no value for 1 formula, the first in B3" in read_dataset(save(file.getvalue())).notes[0]


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_matrix_stays_one(save, tmp_path, kind):
    sparse.save_npz(tmp_path / "X.npz", kind(X))
    data = read_dataset(tmp_path / "X.npz", labels=save("\n".join(Y)))
    assert (data.X.format, data.X.toarray().tolist(), data.y.tolist()) == ("csr", X, Y)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1, "y": 0}\n\n{"a": 2,\n', "line 3: is not JSON"),
        ('{"a": 1, "y": 0}\n[1]\n', "line 2: is not a JSON object"),
        (ARFF + "\n{0 1, 2 cat}\n", "is ARFF, but is sparse"),
        (ARFF + "\n1,2,cat\n1,2,dog\n1,x,cat\n", "line 9, column 2"),
    ],
)
def test_a_fault_is_given_with_its_line(save, text, message):
    with pytest.raises(InputError, match=message):
        read_dataset(save(text))
