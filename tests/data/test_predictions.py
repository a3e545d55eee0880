import csv
import io

import numpy as np
import pytest

from widemargin.data.predictions import like_sample, with_ids, write_csv
from widemargin.data.records import RowIds
from widemargin.errors import InputError

LABELS = np.array([7, 2])
IDS = RowIds("key", ("007", "b"))
ODDS = {"probability_2": np.array([0.25, 1.0]), "probability_7": np.array([0.75, 0.0])}


def batches(labels, ids=None, **further):
    return [({"prediction": labels, **further}, ids)]


def written(predictions, *, like=None, kaggle=False, **options):
    parts = like_sample(predictions, like, "utf-8") if like else with_ids(predictions, kaggle)
    write_csv(parts, stream := io.StringIO(), **options)
    return stream.getvalue()


def test_plain_and_kaggle_forms():
    assert written(batches(LABELS)) == "prediction\n7\n2\n"
    assert written(batches(np.array([0.2, -1.0]), IDS)) == "key,prediction\n007,0.2\nb,-1\n"
    assert written(batches(LABELS), kaggle=True) == "ImageId,Label\n1,7\n2,2\n"
    assert written(batches(LABELS, **ODDS)).splitlines() == [
        "prediction,probability_2,probability_7",
        "7,0.25,0.75",
        "2,1,0",
    ]


def test_a_file_is_utf8(tmp_path):
    write_csv(with_ids(batches(np.array(["猫", 'a,"b"']))), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == 'prediction\n猫\n"a,""b"""\n'.encode()


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((text, f"'{text}") for text in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "=x"]),
        *((text, f"'{text}") for text in ["-x+cmd|y!A0", "+f(1)", "-a1-b2", "-x!y", "\uff1dx"]),
        *((text, text) for text in ["-Kx9z", "-ve", "+ve", "--a-B_3", "-3fa9", "@ann", "+/-"]),
        *((text, text) for text in ["-1", "+1", "-1.5e3", "-", "a=b", "[red]x[/red]"]),
        ("\x1b[2J\r=1", r"\x1b[2J\r=1"),
    ],
)
def test_text_stays_text_in_labels_ids_and_names(text, cell):
    output = written(batches(np.array([text]), RowIds(text, (text,))))
    assert list(csv.reader(io.StringIO(output))) == [[cell, "prediction"], [cell, cell]]


@pytest.mark.parametrize(
    ("sample", "predictions", "expected"),
    [
        ("Id,Digit\n10,0\n11,0\n", batches(LABELS), "Id,Digit\n10,7\n11,2\n"),
        (
            "\ufeffDigit;Key\r\n0;b\r\n0;007\r\n",
            batches(LABELS, IDS),
            "Digit,Key\n2,b\n7,007\n",
        ),
        ("Id,p\n1,0\n2,0\n", batches(LABELS, **ODDS), "Id,p\n1,0.75\n2,0\n"),
        (
            "Id,Class_7,Class_2\n1,0,0\n2,0,0\n",
            batches(LABELS, **ODDS),
            "Id,Class_7,Class_2\n1,0.75,0.25\n2,0,1\n",
        ),
    ],
)
def test_a_sample_submission_is_followed(save, sample, predictions, expected):
    assert written(predictions, like=save(sample)) == expected


@pytest.mark.parametrize(
    ("sample", "options", "cause"),
    [
        ("key,y\n1,0\n", {}, "1 row .* 2 predictions"),
        ("key,y\n1,0\n2,0\n", {}, "ids are not those"),
        ("n,p,q\n1,0,0\n2,0,0\n", {}, "--proba"),
        ("n,p,q\n1,0,0\n2,0,0\n", ODDS, "do not name the classes"),
    ],
)
def test_a_sample_that_does_not_fit_harms_no_earlier_output(save, sample, options, cause):
    out = save("earlier", "out.csv")
    with pytest.raises(InputError, match=cause):
        write_csv(like_sample(batches(LABELS, IDS, **options), save(sample), "utf-8"), out)
    assert out.read_text() == "earlier"
