"""Fuzz one parser with Atheris: run.py TARGET FOLDER [libFuzzer's options]. `make fuzz` calls it.

FOLDER keeps the inputs that reached new code, and any that failed.
"""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

WORDS = ["nan", "inf", "1e308", "1e-320", "-1", "2147483647", "99999999999", "null", "[]", "999"]

name, folder, *options = sys.argv[1:]
with atheris.instrument_imports(include=["widemargin"]):
    targets = import_module("fuzz.targets")
    target, corpus = targets.TARGETS[name], Path(folder, name)
    corpus.mkdir(parents=True, exist_ok=True)
    scratch = TemporaryDirectory()
    # The readers import their modules as they need them, so the seeds run while that is watched.
    for number, seed in enumerate(targets.SEEDS[target]):
        (corpus / f"seed-{number}").write_bytes(seed)
        targets.is_accepted(target, seed, Path(scratch.name))

dictionary = Path(scratch.name, "words")
dictionary.write_text("".join(f'"{word}"\n' for word in WORDS))
limits = ["-timeout=20", "-rss_limit_mb=4000", "-malloc_limit_mb=2000"]
atheris.Setup(
    [
        sys.argv[0],
        str(corpus),
        f"-artifact_prefix={corpus}-",
        f"-dict={dictionary}",
        *limits,
        *options,
    ],
    lambda content: targets.is_accepted(target, content, Path(scratch.name)),
)
atheris.Fuzz()
