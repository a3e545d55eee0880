"""A plain install has every package that the source imports, and no other."""

import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
DISTRIBUTIONS = {
    "python_calamine": "python-calamine",
    "PIL": "pillow",
    "lazy_loader": "lazy-loader",
    "sklearn": "scikit-learn",
    "distributed": "dask",
}
OPTIONAL = {"dask", "onnx"}
REQUIRED = {
    re.match(r"[\w-]+", requirement)[0]
    for requirement in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "dependencies"
    ]
}


def test_the_required_packages_are_those_imported():
    source = "\n".join(path.read_text("utf-8") for path in ROOT.glob("src/**/*.py"))
    found = re.findall(
        r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:$|  #))", source, re.M
    )
    modules = set(map("".join, found)) - sys.stdlib_module_names - {"widemargin"}
    assert {DISTRIBUTIONS.get(name, name) for name in modules} - OPTIONAL == REQUIRED


def test_each_has_its_reason_beside_it():
    reasoned = re.findall(
        r'^  "([\w-]+)>=[\d.]+", +# \w', (ROOT / "pyproject.toml").read_text(), re.M
    )
    assert set(reasoned) >= REQUIRED
