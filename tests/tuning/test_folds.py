import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from widemargin.tuning.folds import plan_folds, stratified_sample
from widemargin.tuning.labels import Classes

class_sizes = st.lists(st.integers(1, 40), min_size=2, max_size=6).filter(lambda s: max(s) > 1)


def shuffled_codes(sizes):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))


@given(class_sizes, st.integers(2, 10))
def test_every_fold_trains_on_every_class_and_never_on_its_own_rows(sizes, asked):
    codes = shuffled_codes(sizes)
    splits = plan_folds(Classes(np.arange(len(sizes)), codes), asked, 0, "X").split(codes)
    assert 2 <= len(splits) <= asked
    for train, validate in splits:
        assert sorted([*train, *validate]) == list(range(len(codes)))
        assert set(codes[train]) == set(codes)
    validated = sorted(row for _, validate in splits for row in validate)
    assert validated == [row for row, code in enumerate(codes) if sizes[code] > 1]


@given(class_sizes)
def test_a_sample_keeps_proportions_and_rare_classes(sizes):
    codes = shuffled_codes(sizes)
    rows = stratified_sample(codes, len(codes) // 2, at_least=5, seed=0)
    assert len(set(rows)) == len(rows)
    for size, taken in zip(sizes, np.bincount(codes[rows]), strict=True):
        assert min(size, 5) <= taken <= max(5, size / 2 + 1)
