"""Statistics, ranks and the functions of integers, against NumPy's own results."""

import numpy as np
import pytest

import pozzolan
from pozzolan import Encrypted, errors, program

RANDOM = np.random.default_rng(1)
INTEGERS = np.array([[-7, 3, 0, 8], [5, -1, -6, 3], [9, -9, 4, 4]])
REALS = RANDOM.uniform(-2, 2, (3, 4))
KNOWN_MASK = np.array([True, False, True, True])


def sorted_in_place(x):
    y = x.copy()
    y.sort(axis=0)
    return y


MOMENTS = {
    "mean": lambda x: (x.mean(), np.mean(x, 0), x.mean(axis=-1, keepdims=True)),
    "known mask": lambda x: np.mean(x, axis=1, where=KNOWN_MASK),
    "variance": lambda x: (x.var(), np.var(x, 0, ddof=1), x.var(axis=1, keepdims=True)),
    "deviation": lambda x: (np.std(x, ddof=1), x.std(axis=0), x.std(1, ddof=2)),
    "distant axes": lambda x: x.reshape(3, 2, 2).var(axis=(0, 2), keepdims=True),
    "order of results": lambda x: (x.var(axis=0), x + 1, x.mean(axis=0), x.sum()),
}
ON_INTEGERS = {
    "logic": lambda x: (x != 3, np.logical_or(np.logical_and(x > 0, x != 4), np.logical_not(x))),
    "isin": lambda x: (np.isin(x, [3, -9, 3, 70]), np.isin(x, [4.0, 0.5], invert=True)),
    "isin of tensors": lambda x: (np.isin(x[1:], x[0]), np.isin([3, 5], x[0])),
    "isin of nothing": lambda x: np.isin(x, []) | (x > 0),
    "sort": lambda x: (np.sort(x), np.sort(x[:2], None), sorted_in_place(x), np.sort(x > 0)),
    "median": lambda x: (np.median(x, 0), np.median(x, axis=1, keepdims=True), np.median(x)),
    "known divisors": lambda x: (x // 4, x % 4, x // -4, x % -4, *divmod(x, [3, -3, 1, -1])),
    "no negative dividend": lambda x: ((x + 9) // 4, (x + 9) % 4, (x + 9) // -4, (x - 9) % -4),
    "encrypted divisors": lambda x: (*divmod(x[1], x[2]), 7 // x[2], -7 % x[2]),
    "lookup of a remainder": lambda x: pozzolan.lookup([5, 6, 7], x % 3),
    "bincount": lambda x: np.bincount(x[0] % 3, minlength=5),
    "weighted bincount": lambda x: np.bincount(x[0] + 9, x[1], 19),
    "known bins": lambda x: np.bincount([0, 3, 3, 1], x[1]),
}


def same(found, expected, error=1e-4):
    if not isinstance(expected, tuple):
        found, expected = [found], [expected]
    for own, numpys in zip(found, expected, strict=True):
        assert (own.shape, own.dtype) == (numpys.shape, numpys.dtype)
        np.testing.assert_allclose(own * 1, numpys * 1, rtol=0, atol=error)


@pytest.mark.parametrize("case", MOMENTS | ON_INTEGERS)
def test_integers_give_numpys_results(case):
    function = (MOMENTS | ON_INTEGERS)[case]
    traced = program(x=Encrypted((3, 4), (-9, 9), int))(function)
    same(traced.simulate(INTEGERS), function(INTEGERS))


@pytest.mark.parametrize("case", MOMENTS)
def test_reals_give_numpys_moments(case):
    traced = program(x=Encrypted((3, 4), (-2, 2)))(MOMENTS[case])
    same(traced.run(REALS), MOMENTS[case](REALS))


def test_reals_are_ranked_with_no_gap():
    def ranks(x):
        return np.sort(x[:3]), np.median(x), np.median(x[:3])

    traced = program(x=Encrypted(4, (-2, 2)), error=0.05)(ranks)
    same(traced.simulate(REALS[0]), ranks(REALS[0]), 0.05)


def test_the_textbook_answers_come_out_under_encryption():
    marks = program(x=Encrypted(8, (0, 10), int))(lambda x: x.std())
    assert marks.run([2, 4, 4, 4, 5, 5, 7, 9]) == pytest.approx(2, abs=1e-4)
    bids = program(x=Encrypted(5, (0, 100), int))(lambda x: np.median(x))
    assert bids.run([40, 7, 93, 7, 58]) == 40


def test_salaries_need_no_thought_about_precision():
    salaries = RANDOM.uniform(0, 500_000, 10_000)
    traced = program(x=Encrypted(10_000, (0, 500_000)))(lambda x: (x.mean(), x.std(ddof=1)))
    same(traced.run(salaries), traced(salaries))


@pytest.mark.parametrize("rows", [999, 1000])
def test_many_small_integers_are_counted(rows):
    def summary(x, weights):
        return np.median(x), np.bincount(x, minlength=6), np.bincount(x, weights, 4)

    x, weights = np.arange(rows) % 4, RANDOM.integers(-50, 50, rows)
    declared = {"x": Encrypted(rows, (0, 3), int), "weights": Encrypted(rows, (-50, 50), int)}
    traced = program(**declared)(summary)
    assert traced.explain().scheme == "BGV"
    same(traced.simulate(x, weights), summary(x, weights), 0)


def test_bins_sum_real_weights():
    traced = program(x=Encrypted(4, (0, 2), int), weights=Encrypted(4, (-2, 2)))(
        lambda x, weights: np.bincount(x, weights, minlength=3)
    )
    same(traced.run([2, 0, 2, 2], REALS[0]), np.bincount([2, 0, 2, 2], REALS[0]))


def test_a_mean_over_an_empty_mask_is_nan():
    traced = program(x=Encrypted((2, 4), (0, 100), int), mask=Encrypted((2, 4), (0, 1), bool))(
        lambda x, mask: x.mean(axis=1, where=mask)
    )
    found = traced.run([[10, 99, 30, 50]] * 2, [[1, 0, 1, 1], [0, 0, 0, 0]])
    same(found, np.array([30, np.nan]))


def test_an_encrypted_divisor_of_zero_is_refused():
    traced = program(x=Encrypted(2, (0, 9), int))(lambda x: x[0] // x[1])
    assert traced.run([9, 2]) == 4
    with pytest.raises(errors.InputError, match=r"divisor at .*test_statistics\.py"):
        traced.run([9, 0])


def test_explain_names_the_line_that_needs_another_scheme():
    def is_near(x):
        return (x * x).sum() < 70

    told = program(x=Encrypted(128, (-100, 100), int))(is_near).explain()
    place = f"{__file__}:{is_near.__code__.co_firstlineno + 1}"
    assert told.parts == [("BGV", None), ("TFHE", place)]
    assert ("then", "TFHE") in told.table
    assert "because of" in str(told)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: np.bincount(x), "minlength=6"),
        (lambda x: np.bincount(x + 1, minlength=6), "minlength=7"),
        (lambda x: np.bincount(x - 1, minlength=9), "as low as -1"),
        (lambda x: np.bincount(x.cumsum(), minlength=99), "assume_range"),
        (lambda x: np.bincount(x, minlength=5000), "at most 4096"),
        (lambda x: np.bincount(x, x[:2], 6), "same shape"),
        (lambda x: x.mean(where=x > 2) + 1, "only be returned"),
        (lambda x: np.exp(x.mean(where=x > 2)), "only be returned"),
        (lambda x: x.mean(where=x), "Booleans"),
        (lambda x: x.mean(where=False), "no elements"),
        (lambda x: x.mean(where=[True, False]), "shape"),
        (lambda x: x.var(where=x > 2), "where"),
        (lambda x: x.var(ddof=3), "below 3"),
        (lambda x: x // 0, "divisor is 0"),
        (lambda x: x % 2.5, "not reals"),
        (lambda x: (x > 1) // (x > 2), "Booleans"),
        (lambda x: np.isin(x * 0.5, [1]), "not reals"),
    ],
)
def test_what_would_differ_from_numpy_is_refused(function, words):
    with pytest.raises(errors.PlanError, match=words) as refusal:
        program(x=Encrypted(3, (0, 5), int))(function).explain()
    assert f"test_statistics.py:{function.__code__.co_firstlineno}" in str(refusal.value)
