import pytest
from fuzz.targets import SEEDS, TARGETS, is_accepted


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_are_sound(tmp_path, name):
    seeds = SEEDS[TARGETS[name]]
    assert [seed for seed in seeds if not is_accepted(TARGETS[name], seed, tmp_path)] == []
