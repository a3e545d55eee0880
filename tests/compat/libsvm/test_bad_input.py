from pathlib import Path

import pytest
from shell import theirs

CLEAN = "1 1:0.5 2:1\n2 1:-1 3:2\n1 2:3\n3 1:2 2:2 3:2\n"


@pytest.fixture(autouse=True)
def _files(ours):
    Path("data").write_text(CLEAN)
    ours("svm-train data model")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("svm-train -s 5 data", "-s takes a number from 0 to 4"),
        ("svm-train -t 5 data", "-t takes a number from 0 to 4"),
        ("svm-train -c 0 data", "-c must be above 0"),
        ("svm-train -c abc data", "not 'abc'"),
        ("svm-train -g -1 data", "-g must be"),
        ("svm-train -t 1 -d -1 data", "-d must be"),
        ("svm-train -s 1 -n 0 data", "-n must be"),
        ("svm-train -s 1 -n 0.9 data", "at most 0.6667"),
        ("svm-train -s 3 -p -1 data", "-p must be"),
        ("svm-train -e 0 data", "-e must be"),
        ("svm-train -m 0 data", "-m must be"),
        ("svm-train -h 2 data", "-h takes"),
        ("svm-train -b 2 data", "-b takes"),
        ("svm-train -v 1 data", "-v must be"),
        ("svm-train -z 1 data", "no option '-z'"),
        ("svm-train -c", "followed by 1 value"),
        ("svm-train -q", "Name the training file"),
        ("svm-train -t 4 data", "line 1: with -t 4"),
        ("svm-train absent", "absent: cannot be read"),
        ("svm-train data absent/model", "cannot be written"),
        ("svm-predict data model", "Name the output file"),
        ("svm-predict -z 1 data model out", "no option '-z'"),
        ("svm-predict -b 1 data model out", "no probabilities"),
        ("svm-predict data absent out", "absent: cannot be read"),
        ("svm-predict model data out", "is a data file"),
        ("svm-scale -l 1 data", "lower limit"),
        ("svm-scale -y 1 0 data", "lower limit"),
        ("svm-scale -s a -r model data", "one or the other"),
        ("svm-scale -r absent data", "absent: cannot be read"),
        ("svm-scale -z 1 data", "no option '-z'"),
        ("svm-scale data data", "one data file"),
    ],
)
def test_what_fails_in_libsvm_fails_alike(ours, line, cause):
    before = set(Path().iterdir())
    assert cause in ours(line, status=1).err
    assert set(Path().iterdir()) == before
    theirs(line, status=1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("svm-train data data", "also an input"),
        ("svm-train -t 1 -d 2.5 data", "a whole number"),
        ("svm-train -w 2 data", "names no class"),
        ("svm-train -w1 -2 data", "-wi must be"),
        ("svm-train -t 1 -d 99 -g 1e9 data model", "overflows"),
        ("svm-train -t 1 -d 99 -g 1e9 -v 2 data", "overflows"),
        ("svm-predict data model model", "also an input"),
        ("svm-scale -s data data", "also an input"),
        ("svm-scale -r model data", "line 1: should read 'x'"),
        ("svm-grid -c 1 data", "-log2c"),
        ("svm-grid -log2c null -log2g null data", "no grid"),
        ("svm-grid -log2c 1,5,0 data", "BEGIN,END,STEP"),
        ("svm-grid -log2c 5,1,1 data", "BEGIN,END,STEP"),
        ("svm-grid -log2g 1,2 data", "BEGIN,END,STEP"),
        ("svm-grid -resume data", "data.out: cannot be read"),
        ("svm-grid -out data data", "also an input"),
        ("svm-grid data -v 3", "one data file"),
    ],
)
def test_further_errors_lose_nothing(ours, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in ours(line, status=1).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("tool", ["svm-train", "svm-predict", "svm-scale", "svm-grid"])
def test_usage(ours, tool):
    assert ours(tool, status=1).out.startswith(f"Usage: {tool}")
    assert ours(f"{tool} --help").out.startswith(f"Usage: {tool}")


def test_the_list_of_commands_gives_each_summary_whole(ours, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    listed = ours("--help").out
    assert "..." not in listed[listed.index("svm-train") :]


def test_what_libsvm_lets_pass(ours):
    ours("svm-train -gamma 2 -n 7 -p -1 -h 0 -m 1 -w1 2 -w1 2 data a")
    assert "'-v', '5'" in ours("svm-train -g 2 -w1 4 data b -v 5").err
    assert Path("a").read_bytes() == Path("b").read_bytes()
    run = ours("svm-train -q -w9 2 data")
    assert (run.out, "-w9" in run.err) == ("", True)
    assert ours("svm-predict -q data model out").out == ""


@pytest.mark.parametrize("tool", ["svm-train bad", "svm-predict bad model out", "svm-scale bad"])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1 0.5 0.7", "has no index"),
        ("1 1:nan", "not a finite number"),
        ("1 2:1 2:3", "index 2 occurs twice"),
        ("1:1 2:3", "the label is missing"),
        ("cat 1:1", "'cat' is not a number"),
    ],
)
def test_a_bad_row_is_named(ours, tool, row, cause):
    Path("bad").write_text(f"2 1:1\n\n{row}\n")
    run = ours(tool, status=1)
    assert run.err.startswith("Error: bad, line 3: ")
    assert cause in run.err
    assert run.out == ""


def test_fractional_labels_are_never_merged(ours):
    Path("bad").write_text("0.2 1:1\n0.7 1:2\n")
    assert "line 1: the label 0.2 cannot name a class" in ours("svm-train bad", status=1).err


def test_untidy_text_gives_the_clean_model(ours):
    Path("clean").write_text(CLEAN.replace("1 2:3", "1 1:1e-320 2:3"))
    rows = "\ufeff# note\n+1 2:1 1:.5\n\n2.0\t1:-1 3:2 # why\n1 2:3 1:1e-320\n3 3:2 2:2 1:2"
    Path("untidy").write_bytes(rows.replace("\n", "\r\n").encode())
    assert ours("svm-train untidy").out == ours("svm-train clean").out
    assert Path("untidy.model").read_bytes() == Path("clean.model").read_bytes()


def test_a_model_saved_on_windows(ours):
    Path("saved").write_bytes(b"\xef\xbb\xbf" + Path("model").read_bytes().replace(b"\n", b"\r\n"))
    assert ours("svm-predict data saved out").out == ours("svm-predict data model out").out


def test_a_model_cut_anywhere_within_a_word_or_line_is_refused(ours):
    text = Path("model").read_text()
    last_line = text.rindex("\n", 0, -1) + 1
    for end in [*range(1, last_line + 3, 7), len(text) - 2]:
        Path("cut").write_text(text[:end])
        assert ours("svm-predict data cut out", status=1).err.startswith("Error: cut")
    assert "truncated" in ours("svm-predict data cut out", status=1).err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("c_svc", "svdd", "line 1: svm_type should be one of"),
        ("nr_class 3", "nr_class 2", "label should have 2 finite numbers"),
        ("total_sv 4", "total_sv 5", "does not add up"),
        ("label 1", "label 1.5", "whole numbers"),
        ("gamma 0", "gamma -0", "gamma is negative"),
        ("gamma", "# gamma", "lacks gamma"),
        ("SV\n", "SV\n1 1 1:1\n", "total_sv is 4"),
        ("SV\n", "SV\nx", "line 10: should start with 2 finite coefficients"),
        ("rbf", "precomputed", "serial number"),
    ],
)
def test_a_damaged_model_is_explained(ours, old, new, cause):
    Path("model").write_text(Path("model").read_text().replace(old, new))
    assert cause in ours("svm-predict data model out", status=1).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y\n0 1\n", "ends too soon"),
        ("x\n-1 1\n1 0\n", "line 3: should hold"),
        ("x\n-1 1\n1 0 1\n1 0 2\n", "line 4: the index 1 is repeated"),
        ("x\n-1 1\n1 0 1e-320\n", "data, line 1: is not finite once scaled"),
    ],
)
def test_a_damaged_range_file_is_explained(ours, text, cause):
    Path("range").write_text(text)
    assert cause in ours("svm-scale -r range data", status=1).err


def test_a_short_row_of_kernel_values(ours):
    Path("table").write_text("1 0:1 1:1 2:0\n2 0:2 1:0 2:1\n")
    Path("short").write_text("1 0:1 1:1 2:0\n1 0:1 1:1\n")
    ours("svm-train -t 4 table")
    assert "line 2: its kernel values stop" in ours("svm-predict short table.model o", status=1).err


@pytest.mark.parametrize(
    "line",
    [
        "svm-train data other",
        "svm-predict data model other",
        "svm-scale -s other data",
        "svm-grid -out other data",
    ],
)
def test_a_data_file_in_the_place_of_an_output_is_kept(ours, line):
    Path("other").write_text(CLEAN)
    assert "other is a data file" in ours(line, status=1).err
    assert Path("other").read_text() == CLEAN


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-t rbf", "a number from 0 to 4, not 'rbf'"),
        ("-v five", "a whole number, not 'five'"),
        ("-v5", "space before the value: -v 5."),
        ("-c=0.5", "space before the value: -c 0.5."),
    ],
)
def test_a_mistyped_flag_says_what_it_takes(ours, flags, cause):
    assert cause in ours(f"svm-train {flags} data", status=1).err


def test_a_table_is_sent_to_tune(ours):
    Path("table.csv").write_text("a,b,y\n1,2,0\n")
    assert "widemargin tune" in ours("svm-train table.csv", status=1).err
