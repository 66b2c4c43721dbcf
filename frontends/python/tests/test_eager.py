"""Encrypted vectors and integers, against NumPy's own results."""

import operator

import numpy as np
import pytest

import pozzolan
from pozzolan import errors

RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def reals():
    return pozzolan.VectorKey.reals(depth=4)


@pytest.fixture(scope="module")
def integers():
    return pozzolan.IntegerKey()


def agrees(key, vector, expected):
    found = key.decrypt_private(vector)
    assert found.shape == np.shape(np.atleast_1d(expected))
    assert np.abs(found - expected).max() <= vector.error_bound < 0.01


@pytest.mark.parametrize("length", [1, 5, 64, 20_000])
def test_reals_compute_within_their_bound(reals, length):
    a, b = RANDOM.uniform(-1, 1, (2, length))
    x, y = reals.encrypt(a, (-1, 1)), reals.encrypt(b, (-1, 1))
    agrees(reals, 2 - x * y + b * x - (-y) / 4, 2 - a * b + b * a + b / 4)
    agrees(reals, x**3, a**3)
    agrees(reals, x.mean(), a.mean())
    agrees(reals, x.rotate_left(3), np.roll(a, -3))
    agrees(reals, x.rotate_right(length + 1), np.roll(a, 1))


def test_matrices_multiply_on_either_side(reals):
    a, matrix = RANDOM.uniform(-1, 1, 5), RANDOM.uniform(-1, 1, (3, 5))
    x = reals.encrypt(a, (-1, 1))
    agrees(reals, matrix @ x, matrix @ a)
    agrees(reals, x @ matrix.T, matrix @ a)
    agrees(reals, x @ x, a @ a)
    with pytest.raises(errors.OperationError):
        x @ matrix


def test_sanitizing_floods_reals_within_its_default_error():
    key = pozzolan.VectorKey.reals(depth=0, bits=42)
    x = key.encrypt([0.25] * 64, (0, 1)) + 0.5
    error = np.abs(key.decrypt_private(x.sanitize((0, 2))) - 0.75).max()
    assert 1000 * x.error_bound < error <= 2**-10


def test_depth_is_refused_or_bootstrapped(reals):
    x = reals.encrypt([0.9, -1], (-1, 1))
    with pytest.raises(errors.OperationError, match="level"):
        x**1024
    key = pozzolan.VectorKey.reals(depth=2, bootstrapping=True)
    x = key.encrypt([0.9, -1], (-1, 1)) ** 4
    fresh = x.refresh()
    assert fresh.level > x.level
    agrees(key, fresh * fresh, [0.9**8, 1])


@pytest.mark.parametrize("scheme", ["bgv", "bfv"])
def test_vectors_of_integers_are_exact_or_refused(scheme):
    key = pozzolan.VectorKey.integers(depth=2, range=(-1000, 1000), scheme=scheme)
    a = RANDOM.integers(-9, 10, 7)
    x = key.encrypt(a, (-9, 9))
    assert key.decrypt(3 - x * x.rotate_left(2)).tolist() == (3 - a * np.roll(a, -2)).tolist()
    assert key.decrypt(x.dot(a)).tolist() == [a @ a]
    with pytest.raises(errors.OperationError):
        x * 10**9
    with pytest.raises(errors.InputError):
        x * 0.5
    with pytest.raises(errors.InputError):
        key.encrypt([10], (-9, 9))


def test_reals_are_not_decrypted_by_accident(reals):
    with pytest.raises(errors.SecretError, match="decrypt_private"):
        reals.decrypt(reals.encrypt([1.0], (0, 1)))
    key, budget = pozzolan.VectorKey.reals(depth=0, bits=42), pozzolan.SharingBudget(1)
    x = key.encrypt([0.5], (0, 1))
    assert key.decrypt_shareable(x, budget) == pytest.approx([0.5], abs=0.01)
    with pytest.raises(errors.BudgetError):
        key.decrypt_shareable(x, budget)


def test_keys_do_not_mix(reals):
    other = pozzolan.VectorKey.reals(depth=4)
    x, y = reals.encrypt([1.0], (0, 1)), other.encrypt([1.0], (0, 1))
    with pytest.raises(errors.KeyMismatchError):
        x + y
    with pytest.raises(errors.KeyMismatchError):
        other.decrypt_private(x)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "and_", "xor", "lt", "ge", "eq"])
def test_integers_wrap_and_compare_as_numpy_does(integers, name):
    operate = getattr(operator, name)
    a, b = np.array([-128, 100], np.int8), np.array([5, 100], np.int8)
    x = integers.encrypt(a)
    for found, expected in [
        (operate(x, integers.encrypt(b)), operate(a, b)),
        (operate(7, x), operate(7, a)),
    ]:
        assert found.dtype == expected.dtype
        assert integers.decrypt(found).tolist() == expected.tolist()


def test_integers_divide_as_python_does(integers):
    x = integers.encrypt([-7], "int8")
    assert integers.decrypt(x // 2).tolist() == [-4]
    assert integers.decrypt(x % 2).tolist() == [1]
    assert integers.decrypt(x // integers.encrypt([0], "int8")).tolist() == [0]
    with pytest.raises(errors.OperationError, match="divisor is 0"):
        x // 0


def test_integers_that_do_not_fit_are_refused_and_sums_widen(integers):
    x = integers.encrypt([200, 200], "uint8")
    assert integers.decrypt(x.sum() + 70_000).tolist() == [70_400]
    assert integers.decrypt((x > 0).sum() - 3).tolist() == [-1]
    with pytest.raises(errors.InputError):
        integers.encrypt([256], "uint8")
    with pytest.raises(errors.InputError):
        x + 300


def test_a_truth_value_names_the_remedy(reals, integers):
    with pytest.raises(errors.EncryptedValueError, match="select"):
        bool(integers.encrypt([True]))
    x = reals.encrypt([1.0], (0, 1))
    with pytest.raises(errors.EncryptedValueError, match="decrypt it first"):
        bool(x)
    with pytest.raises(errors.EncryptedValueError, match="greater"):
        max(x, x)
