import subprocess
import sys
from pathlib import Path

import pytest

import widemargin
from widemargin.cli.terminal import printable
from widemargin.tuning.loop import Search


def test_version(run):
    assert run("--version").out == f"widemargin {widemargin.__version__}\n"


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from widemargin.cli import main; main(['--help']); main(['tune', '--help']);"
        "sys.exit(' '.join({'numpy', 'sklearn', 'rich'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(name in done.stdout for name in ("demo", "train", "predict", "inspect", "study"))


def test_ctrl_c_gives_130_and_leaves_only_the_checkpoint(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Search, "run", interrupt)
    assert run("tune train.csv --out run").status == 130
    assert [path.name for path in Path("run").iterdir()] == ["checkpoint.db"]


def test_only_what_a_terminal_obeys_is_spelled_out():
    assert printable("\x1b[2J\n\u202e[b]é猫\u200d") == "\\x1b[2J\\n\\u202e[b]é猫\u200d"


BAD_FILES = {
    "empty.csv": "",
    "ragged.csv": "a,b,label\n1,2,x\n3,4,5,y\n5,6,x\n",
    "nan.svm": "1 1:1\n2 1:nan\n",
    "one.csv": "a,label\n1,x\n2,x\n3,x\n",
    "ids.csv": "a,label\n" + "".join(f"{i % 5},{i}\n" for i in range(30)),
    "narrow.csv": "1,2\n3,4\n",
}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tune absent.csv --out run", "absent.csv"),
        ("tune empty.csv --out run", "empty"),
        ("tune ragged.csv --out run", "line 3"),
        ("tune nan.svm --out run", "line 2"),
        ("tune one.csv --out run", "one class"),
        ("tune ids.csv --out run", "regression or an id column"),
        ("tune train.csv --test narrow.csv --out run", "narrow.csv"),
        ("tune train.csv --test absent.csv --out run", "absent.csv"),
        ("tune train.csv --test-labels test.csv --out run", "--test"),
        ("tune train.csv --out run --C 1,-1", "above 0"),
        ("tune train.csv --out run --memory lots", "500MB"),
        ("tune train.csv --out run --metric luck", "accuracy"),
        ("tune train.csv --out test.csv/run", "not a folder"),
        ("tune train.csv", "--out"),
        ("train ids.csv --out run/model.wm", "regression or an id column"),
        ("train train.csv --out run/model.wm --C 1 --neighbors 3", "one or the other"),
        ("train train.csv --out run/model.wm --neighbors 76", "at most 75"),
        ("train train.csv --out run/model.wm --kernel poly --gamma 1e9 --degree 99", "overflow"),
        ("train train.csv --out train.csv", "also an input"),
        ("train train.csv --out run", "is a folder"),
        ("train train.csv --out absent/model.wm", "does not exist"),
        ("predict run/model.wm narrow.csv --out out.csv", "narrow.csv"),
        ("predict run/model.wm new.csv --out run/model.wm", "also an input"),
        ("predict run/model.wm new.csv --kaggle --like test.csv", "one or the other"),
        ("predict run/model.wm new.csv --out - --json", "standard output"),
        ("predict run/model.wm new.csv --std", "for values"),
        ("train train.csv --out -", "standard output"),
        ("tune train.csv --out -", "standard output"),
        ("predict train.csv new.csv", "train.csv"),
        ("inspect absent.wm", "absent.wm"),
    ],
)
def test_bad_input_gives_one_message_and_harms_nothing(run, monkeypatch, line, cause):
    Path("run").mkdir()
    assert run("train train.csv --out run/model.wm").status == 0
    for name, text in BAD_FILES.items():
        Path(name).write_text(text)
    monkeypatch.setattr(Search, "run", lambda *_: pytest.fail("the search started"))

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = files()
    done = run(line)
    assert (done.status, done.out) == (2, "")
    assert done.err.count("Error: ") == 1
    assert cause in done.err.partition("Error: ")[2]
    assert files() == before
