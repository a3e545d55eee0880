"""Files that a newcomer brings: joined, dumped by another program, or not data at all."""

import gc
import io
import json
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from later_files import read_like

from widemargin import TableEncoder, read_dataset, tune

rng = np.random.default_rng(0)
FRAME = pd.DataFrame({"a": rng.random(40).round(3), "b": rng.integers(1, 9, 40)})
FRAME["label"] = rng.choice(["cat", "dog"], 40)
CSV = FRAME.to_csv(index=False)


def assert_is(data, frame):
    assert data.feature_names == tuple(frame.columns[:-1])
    assert data.X.tolist() == frame.iloc[:, :-1].to_numpy(object).tolist()
    assert data.y.tolist() == frame.label.tolist()


@pytest.mark.parametrize(
    "text",
    [
        *(FRAME.to_json(orient=form) for form in ("columns", "index", "split", "table")),
        *(FRAME.rename("k{}".format).to_json(orient=form) for form in ("columns", "index")),
        json.dumps(FRAME.to_dict("list")),
        json.dumps({"count": 40, "results": FRAME.to_dict("records")}, indent=1),
        CSV.replace("\n", "\n-,-,-----\n", 1) + "\n(40 rows affected)\n",
    ],
    ids=lambda text: text[:25],
)
def test_other_programs_dumps(save, text):
    assert_is(read_dataset(save(text)), FRAME)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("frame", [FRAME, FRAME.assign(a=["x", "y"] * 20, b=FRAME.label + "s")])
def test_files_joined_end_to_end(save, frame, mark):
    data = read_dataset(save((mark + frame.to_csv(index=False)) * 3))
    assert_is(data, pd.concat([frame] * 3))
    assert any("header comes again" in note for note in data.notes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!DOCTYPE html>\n<title>Sign in, please</title>\n", "web page"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 12\n", "LFS"),
        (FRAME.to_json(orient="values"), "row 1: is not a JSON object"),
        (FRAME.assign(notes=["again", *[None] * 39]).to_csv().replace("label", "k"), "ambiguous"),
        ("id,a,b,label\n1,x,y,cat\n2,1,2,dog\n3,4,5,cat\n4,7,1,cat\n", "line 2, column 2"),
        ("id,a,b,label\n" + "2,1,2,dog\n3,4,5,cat\n" * 5 + "9,x,y,cat\n", "line 12, column 2"),
    ],
    ids=lambda text: text[:20],
)
def test_what_would_be_misread_is_refused(save, text, cause):
    with pytest.raises(ValueError, match=cause):
        read_dataset(save(text))


def column(save, cells, **options):
    frame = pd.DataFrame({"n": np.arange(len(cells)) % 3, "c": cells, "label": "x"})
    return read_dataset(save(frame.to_csv(index=False)), **options).X[:, 1:]


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"{n} year{'s' * (n != 1)}",
        "{:,} sq ft".format,
        "kr {},00".format,
        "CAD {}.00".format,
    ],
)
def test_more_units(save, spell):
    numbers = [1, *range(2, 3000, 70)]
    assert column(save, list(map(spell, numbers))).ravel().tolist() == numbers


@pytest.mark.parametrize("kind", [timedelta, pd.Timedelta])
def test_negative_lengths_of_time(save, kind):
    seconds = range(-200_000, 200_000, 9001)
    assert column(save, [str(kind(seconds=n)) for n in seconds]).ravel().tolist() == [*seconds]


@pytest.mark.parametrize("form", ["%b %d, %Y %I %p", "%a %b %d %Y %H:%M:%S GMT+0000 (Mean Time)"])
def test_whole_hours_and_named_zones(save, form):
    times = [datetime(2024, 3, 1) + timedelta(hours=7 * n) for n in range(30)]
    read = column(save, [time.strftime(form) for time in times]).ravel()
    assert [cell[:19] for cell in read] == [time.isoformat() for time in times]


@pytest.mark.parametrize("gap", ["n.a.", "..", ":", "-999", "-99.9"])
def test_a_statistician_s_gaps(save, gap):
    cells = [gap if n % 9 == 4 else str(n / 8) for n in range(40)]
    expected = [np.nan if cell == gap else float(cell) for cell in cells]
    np.testing.assert_array_equal(column(save, cells).ravel(), expected)


def test_a_code_stays_in_a_column_that_is_called_numeric(save):
    assert column(save, [-999, -999, *range(30)], numeric="c").min() == -999


@pytest.mark.parametrize("gap", [np.nan, -999])
def test_gaps_in_an_array(save, gap):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y, lacks = X.sum(axis=1), np.arange(120).reshape(60, 2) % 11 == 0
    coded, gappy = np.where(lacks, gap, X), np.where(lacks, np.nan, X)
    np.savez(file := io.BytesIO(), X=coded, y=y)
    np.testing.assert_array_equal(read_dataset(save(file.getvalue())).X, gappy)
    found, expected = (tune(rows, y, kernel="linear", C=1).model for rows in (coded, gappy))
    np.testing.assert_allclose(found.predict(coded), expected.predict(gappy))


@pytest.mark.parametrize("kind", [np.ndarray.tolist, np.asarray])
def test_lists_that_were_saved_as_text_are_vectors(save, kind):
    vectors = np.random.default_rng(0).normal(size=(30, 20)).round(3)
    np.testing.assert_array_equal(column(save, list(map(kind, vectors))), vectors)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ([f"${10 * n}" for n in range(15)], [*range(0, 150, 10)]),
        (["NA", "EU", "APAC"], ["NA", "EU", "APAC"]),
    ],
)
def test_labels_that_look_like_something_else(save, cells, labels):
    text = "a,label\n" + "".join(f"{n % 7},{cell}\n" for n, cell in enumerate(cells * 3))
    assert read_dataset(save(text)).y.tolist() == labels * 3


def test_reading_leaves_no_cells_to_the_garbage_collector(save):
    path = save(FRAME.assign(day="13/01/2024").to_csv())
    gc.collect()
    gc.disable()
    try:
        read_dataset(path)
        assert not [each for each in gc.get_objects() if type(each).__name__ in ("Cells", "Dates")]
    finally:
        gc.enable()


@pytest.mark.parametrize("header", ["c\n", ""])
@pytest.mark.parametrize(
    ("kind", "lines", "cells"),
    [
        ("text", ["I paid 5 dollars", "it is 4 stars", "see you at 10:30", "Average"], None),
        (
            "date",
            ["2023-03-03 10:00", "4 May 2023"],
            ["2023-03-03T10:00:00", "2023-05-04T00:00:00"],
        ),
    ],
)
def test_each_line_is_one_cell_for_a_model_of_one_column(save, header, kind, lines, cells):
    layout = read_dataset(save("c,y\n2023-01-01,0\n2023-09-01,1\n"), **{kind: "c"}).layout
    assert read_like(save(header + "\n".join(lines)), layout).X.ravel().tolist() == (cells or lines)


def test_under_its_one_name_a_line_may_hold_any_delimiter(save):
    layout = read_dataset(save("Review,y\ngood,0\nbad,1\n"), text=1).layout
    text = 'review\nfine, really\nbad; awful\n"so, so"\n'
    assert read_like(save(text), layout).X.ravel().tolist() == [
        "fine, really",
        "bad; awful",
        "so, so",
    ]


@pytest.mark.parametrize(
    ("training", "later"),
    [
        ("a,town,b,y\n1,Oslo,2,0\n3,Rome,4,1\n", "a,town,b\n,Oslo,\n5,Rome,6\n7,Rome,8\n,Oslo,\n"),
        ("colour,shape,y\nred,box,0\nblue,ball,1\n", "red,ball\n" + "blue,box\n" * 3),
    ],
)
def test_a_later_row_of_known_categories_is_no_margin_and_no_header(save, training, later):
    layout = read_dataset(save(training)).layout
    assert len(read_like(save(later), layout).X) == 4


def test_an_encoder_takes_numbers_as_they_are():
    """It must not undo `numeric`, which has left them in a plain matrix."""
    X = np.r_[-999, -999, np.linspace(0, 1, 30)][:, None]
    np.testing.assert_array_equal(TableEncoder().fit_transform(X), X)
