import pytest
from fuzz.targets import SEEDS, TARGETS, is_accepted


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_are_sound(tmp_path, name):
    seeds = SEEDS[TARGETS[name]]
    assert [seed for seed in seeds if not is_accepted(TARGETS[name], seed, tmp_path)] == []


@pytest.mark.parametrize(
    ("name", "content", "is_sound"),
    [
        ("table", b"+1 214;748364710.1", True),
    ],
)
def test_an_input_that_once_failed(tmp_path, name, content, is_sound):
    assert is_accepted(TARGETS[name], content, tmp_path) == is_sound
