import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from widemargin.validation.folds import Folds, hold_out, plan_folds, stratified_sample

class_sizes = st.lists(st.integers(1, 40), min_size=2, max_size=6).filter(lambda s: max(s) > 1)


def shuffled_codes(sizes):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))


@given(class_sizes, st.integers(2, 10))
def test_every_fold_trains_on_every_class_and_never_on_its_own_rows(sizes, asked):
    codes = shuffled_codes(sizes)
    folds, _ = plan_folds(Folds(asked, 0), codes, "abcdef", None, "X")
    splits = folds.split(codes)
    assert 2 <= len(splits) <= asked
    for train, validate in splits:
        assert sorted([*train, *validate]) == list(range(len(codes)))
        assert set(codes[train]) == set(codes)
    validated = sorted(row for _, validate in splits for row in validate)
    assert validated == [row for row, code in enumerate(codes) if sizes[code] > 1]


@given(st.integers(6, 30), st.integers(2, 4), st.integers(2, 10), st.integers(0, 99))
def test_no_group_is_ever_split(n_groups, n_classes, asked, seed):
    rng = np.random.default_rng(seed)
    codes, groups = shuffled_codes([40] * n_classes), rng.integers(0, n_groups, 40 * n_classes)
    folds, _ = plan_folds(Folds(asked, seed, repeats=2), codes, "abcd", groups, "X")
    splits = folds.split(codes, groups)
    assert np.bincount(np.concatenate([rows for _, rows in splits])).tolist() == [2] * len(codes)
    for train, validate in [*splits, hold_out(codes, groups, 0.3, seed)]:
        assert len(train) * len(validate) > 0
        assert not set(groups[train]) & set(groups[validate])


@given(class_sizes)
def test_a_sample_keeps_proportions_and_rare_classes(sizes):
    codes = shuffled_codes(sizes)
    rows = stratified_sample(codes, len(codes) // 2, at_least=5, seed=0)
    assert len(set(rows)) == len(rows)
    for size, taken in zip(sizes, np.bincount(codes[rows]), strict=True):
        assert min(size, 5) <= taken <= max(5, size / 2 + 1)


@given(class_sizes, st.integers(0, 99))
def test_the_folds_are_those_of_scikit_learn(sizes, seed):
    codes = shuffled_codes(np.add(sizes, 3))
    values, groups = np.zeros_like(codes), np.arange(len(codes)) % 7 * 3
    for kind, *data in [(StratifiedKFold, codes), (KFold, values), (GroupKFold, values, groups)]:
        peer = kind(4, shuffle=True, random_state=seed).split(codes, *data)
        np.testing.assert_equal(Folds(4, seed).split(*data), list(peer))
