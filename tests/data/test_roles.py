import numpy as np
import pytest
from later_files import read_like

from widemargin.data.dataset import read_dataset
from widemargin.data.fields import Overrides
from widemargin.data.in_memory import training_data
from widemargin.errors import InputError


def table(header, row, count=30):
    return header + "\n" + "".join(row(i) + "\n" for i in range(count))


@pytest.mark.parametrize(
    ("header", "options", "label", "features"),
    [
        ("a,b,c", {}, 3, [1, 2]),
        ("a,Target,c", {}, 2, [1, 3]),
        ("x,y,class", {}, 3, [1, 2]),
        ("a,b,label", {"label_column": "a"}, 1, [2, 3]),
        ("a,b,c", {"label_column": "2"}, 2, [1, 3]),
        ("a,b,c", {"ignore": "c"}, 2, [1]),
        ("a,b,ID", {}, 2, [1]),
    ],
)
def test_which_column_is_the_label(save, header, options, label, features):
    dataset = read_dataset(save(f"{header}\n1,2,3\n"), **options)
    assert (dataset.y.tolist(), dataset.X.tolist()) == ([label], [features])
    assert any(note.startswith(f"The label is column {label} ") for note in dataset.notes)


def test_only_a_leading_column_of_categories_rivals_the_last(save):
    def row(i):
        return f"{['north', 'south'][i % 2]},{i % 7},{i % 5}"

    with pytest.raises(InputError, match="ambiguous"):
        read_dataset(save(table("shop,staff,visits", row)))
    dated = table("day,shop,staff,visits", lambda i: f"2024-01-{i + 1:02},{row(i)}")
    assert read_dataset(save(dated)).y.tolist() == [i % 5 for i in range(30)]


@pytest.mark.parametrize("options", [{"label_column": "z"}, {"label_column": 0}, {"ignore": [4]}])
def test_an_unknown_column_lists_the_known_ones(save, options):
    with pytest.raises(InputError, match="'a', 'b', 'c', or a position from 1 to 3"):
        read_dataset(save("a,b,c\n1,2,3\n"), **options)


@pytest.mark.parametrize(
    ("cells", "expected", "note"),
    [
        (["0.2", "0.7"], [0.2, 0.7], None),
        (["+1", "-1.0"], [1, -1], None),
        (["007", "7"], ["007", "7"], None),
        ([str(2**53), str(2**53 + 1)], [str(2**53), str(2**53 + 1)], None),
        (["None", "кошка"], ["None", "кошка"], None),
        (["1.1", "1.10"], [1.1, 1.1], "the same number"),
        (["cat", "cat "], ["cat", "cat"], "read as one"),
        (["é", "e\u0301"], ["é", "é"], "read as one"),
        (["cat", "Cat"], ["cat", "Cat"], "kept apart"),
        (["1", "l"], ["1", "l"], "not 'l'"),
    ],
)
def test_labels_are_kept_and_near_misses_reported(save, cells, expected, note):
    dataset = read_dataset(save(table("a,b,label", lambda i: f"{i},1,{cells[i]}", 2)))
    assert dataset.y.tolist() == expected
    assert [note in text for text in dataset.notes[1:]] == ([True] if note else [])


@pytest.mark.parametrize(
    ("header", "first", "is_id"),
    [
        ("id,a,b", lambda i: i // 3, False),
        ("id,a,b", lambda i: 7 * i % 30, True),
        ("patient_income,a,b", lambda i: 100_000 + i * i, False),
        ("PassengerId,a,b", lambda i: 3 * i, True),
        (",a,b", lambda i: i, True),
        ("a,b", lambda i: i + 1, True),
        ("who,a,b", lambda i: f"S{i}", True),
        ("Sample code,a,b", lambda i: 100_000 + i * i, True),
        ("", lambda i: f"{i + 1:04}", True),
        ("income,a,b", lambda i: 100_000 + i * i, False),
        ("PassengerId,a,b", lambda i: 2**60 + i, True),
        ("PassengerId,a,b", lambda i: "" if i == 9 else 3 * i, True),
        ("acid,a,b", lambda i: i, False),
        ("store_id,a,b", lambda i: i % 3, False),
        ("", lambda i: i * i, False),
    ],
)
def test_an_id_is_left_out_and_carried(save, header, first, is_id):
    dataset = read_dataset(path := save(table(header, lambda i: f"{first(i)},{i % 7 + 9},{i % 2}")))
    assert dataset.X.shape == (30, 1 if is_id else 2)
    assert any("is an id" in note for note in dataset.notes) == is_id
    if is_id:
        ids = read_like(path, dataset.layout).ids
        assert ids.values == tuple(str(first(i)) for i in range(30))


@pytest.fixture
def layout(save):
    train = table("id,a,junk,b,kind", lambda i: f"{i},{i % 3},0,{i % 5},{'1x'[i % 2]}")
    return read_dataset(save(train, "train.csv"), ignore=["junk"]).layout


@pytest.mark.parametrize(
    ("text", "labelled", "has_id"),
    [
        ("id,a,junk,b,kind\n9,7,0,8,1\n", True, True),
        ("kind,b,a\n1,8,7\n", True, False),
        ("B ;remark;A;ID\n8;fine;7;9\n", False, True),
        ("a,b,kind\n7,8,\n", False, False),
        ("9,7,0,8,1\n", True, True),
        ("9,7,0,8\n", False, True),
        ("7,8\n", False, False),
        ("7,8,1\n", True, False),
    ],
)
def test_test_columns_are_matched(save, layout, text, labelled, has_id):
    dataset = read_like(save(text), layout)
    assert dataset.X.tolist() == [[7, 8]]
    assert (dataset.y is not None and dataset.y.tolist() == ["1"]) == labelled
    assert (dataset.ids is not None and dataset.ids.values == ("9",)) == has_id


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,c\n1,2\n", "lacks 1 of the 2 feature columns.*'b'"),
        ("1,2,3,4,5,9\n", "has 6 columns, but the model was trained on 2 features"),
    ],
)
def test_a_test_table_that_cannot_match_is_refused(save, layout, text, message):
    with pytest.raises(InputError, match=message):
        read_like(save(text), layout)


def test_a_named_table_fits_a_model_trained_on_an_array(save, tmp_path):
    np.save(tmp_path / "train.npy", np.ones((3, 2)))
    layout = read_dataset(tmp_path / "train.npy").layout
    dataset = read_like(save("label,p0,p1,ImageId\n5,7,8,1\n"), layout)
    assert (dataset.X.tolist(), dataset.y.tolist(), dataset.ids.values) == ([[7, 8]], [5], ("1",))


@pytest.mark.parametrize(
    ("label", "code", "is_gap"),
    [
        (lambda i: 50 + i * 1.5, -999, True),
        (lambda i: 1000 * i, -999, True),
        (lambda i: i + 0.5, 9999, True),
        (lambda i: i % 2, -999, True),
        (lambda i: i % 3, 99, False),
        (lambda i: 15 * i, 999, False),
        (lambda i: i - 10.5, -100, False),
    ],
)
def test_a_code_far_from_the_other_labels_is_a_gap(save, label, code, is_gap):
    data = read_dataset(save(table("a,y", lambda i: f"{i % 7},{label(i) if i % 9 else code}")))
    assert (code in data.y, len(data.y)) == ((False, 26) if is_gap else (True, 30))
    assert any("not known" in note for note in data.notes) == is_gap


def test_weights_and_several_labels(save):
    path = save("p,a,w,q\n1,2,0.5,3\n,4,1,5\n6,7,2,8.5\n")
    data = read_dataset(path, label_column=["q", "p"], weights="w")
    assert (data.X.tolist(), data.y.tolist()) == ([[2], [7]], [[3, 1], [8.5, 6]])
    assert (data.weights.tolist(), data.layout.schema.label_names) == ([0.5, 2], ("q", "p"))
    assert read_like(save("p,q,a\n1,2,3\n"), data.layout).y.tolist() == [[2, 1]]
    assert read_like(save("a\n3\n"), data.layout).y is None
    with pytest.raises(InputError, match=r"line 3.*weight is missing or negative"):
        read_dataset(save("a,w,y\n1,1,0\n2,-1,1\n"), weights="w")


def test_na_among_amounts_that_are_given_as_labels_is_a_gap():
    labels = [*(f"${i}" for i in range(29)), "NA"]
    assert training_data(np.ones((30, 1)), labels, Overrides()).y.tolist() == [*range(29), None]
