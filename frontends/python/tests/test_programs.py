"""Traced functions, against NumPy's own results."""

import inspect
import json

import numpy as np
import pytest

import pozzolan
from pozzolan import Clear, Encrypted, errors, program

RANDOM = np.random.default_rng(0)
REALS = RANDOM.uniform(-2, 2, (3, 4))
WEIGHTS = RANDOM.uniform(-1, 1, (4, 2))
INTEGERS = RANDOM.integers(0, 6, (3, 4))


def assigned(x):
    y = x.copy()
    y[0, 1:3] = 5
    y += x
    return y


def running(x):
    total, totals = x[0, 0], []
    for cell in x[1]:
        totals.append(total)
        total += cell
    return np.stack(totals)


PACKED = np.rec.fromarrays([np.zeros(4, np.int32), np.arange(4)])["f1"]
ON_EITHER = {
    "scalars in place": running,
    "packed constants": lambda x: x * PACKED,
    "broadcast": lambda x: x[:, None, :] * x[:, :, None] - np.arange(4),
    "reflected": lambda x: 3 - 2 * x + np.ones((2, 1, 1), int),
    "power": lambda x: x**3 + x**0 - np.square(x),
    "matmul": lambda x: (x @ x.T) @ np.arange(3),
    "dot": lambda x: np.dot(x[0], x[1]) + np.outer(x[0], x[2]).trace(),
    "sums": lambda x: (x.sum(), x.sum(0, keepdims=True), np.cumsum(x, axis=1), np.diff(x)),
    "product": lambda x: x.prod(axis=0),
    "indices": lambda x: {"a": x[::-1, [3, 0]], "b": x[..., -1], "c": x[np.eye(3, 4, dtype=bool)]},
    "moves": lambda x: np.roll(x.T.reshape(2, 6), 1) + np.flip(np.tile(x[0, :3], 2)),
    "joins": lambda x: np.hstack(
        [x, np.stack([x[:, 0], x[:, 1]], axis=1), np.pad(x, [(0, 0), (1, 0)])]
    ),
    "assignment": assigned,
    "loop": lambda x: sum(row * weight for weight, row in enumerate(x, 1)),
    "convolution": lambda x: pozzolan.conv2d(x[None, None], np.ones((2, 1, 2, 2), int), padding=1),
}
ON_REALS = {
    "layer": lambda x: pozzolan.sigmoid(x @ WEIGHTS + 0.5),
    "functions": lambda x: np.exp(x / 2) + np.log(x + 3) - np.sin(x),
    "division": lambda x: x / (x * x + 4),
    "statistics": lambda x: (x.mean(axis=1), x.var(axis=0, ddof=1)),
    "apply": lambda x: pozzolan.apply(lambda value: 1 / (3 + value), x),
}
ON_INTEGERS = {
    "comparisons": lambda x: (x > 2, x <= 2.5, x == 3),
    "logic": lambda x: ((x > 1) & ~(x > 4)).sum(axis=1),
    "where": lambda x: np.where(x >= 3, x, -x),
    "extremes": lambda x: (x.max(axis=1), np.clip(x, 1, 3), abs(x - 2)),
    "argmax": lambda x: x.argmax(axis=1),
    "any": lambda x: ((x > 4).any(axis=1), (x > 0).all()),
    "lookup": lambda x: pozzolan.lookup([3, 1, 4, 1, 5, 9], x),
}


def same(found, expected, error):
    if isinstance(expected, dict | tuple):
        assert type(found) is type(expected)
        assert len(found) == len(expected)
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            same(found[key], expected[key], error)
    else:
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(found * 1, expected * 1, rtol=0, atol=error)


@pytest.mark.parametrize("case", ON_EITHER | ON_REALS)
def test_reals_run_as_in_numpy(case):
    function = (ON_EITHER | ON_REALS)[case]
    traced = program(x=Encrypted((3, 4), (-2, 2)), error=1e-3)(function)
    same(traced(REALS), function(REALS), 0)
    same(traced.simulate(REALS), function(REALS), 1e-3)
    same(traced.run(REALS), function(REALS), 1e-3)


@pytest.mark.parametrize("case", ON_EITHER | ON_INTEGERS)
def test_integers_run_as_in_numpy(case):
    function = (ON_EITHER | ON_INTEGERS)[case]
    traced = program(x=Encrypted((3, 4), (0, 5), int))(function)
    same(traced.simulate(INTEGERS), function(INTEGERS), 0)
    if case in ON_EITHER or case == "where":
        same(traced.run(INTEGERS), function(INTEGERS), 0)


def test_reals_compare_within_a_gap():
    def choose(x):
        return np.where(x > 0.5, x, 0.0), x[None].argmax(axis=1)[0], x > 0.5, (x > 0.5).sum() >= 1

    x = np.array([0.1, 0.9, 0.3])
    with pytest.raises(errors.PlanError, match="give the program one, as in gap="):
        program(x=Encrypted(3, (0, 1)))(choose).explain()
    traced = program(x=Encrypted(3, (0, 1)), gap=0.1, error=0.01)(choose)
    same(traced.simulate(x), choose(x), 0.01)
    same(tuple(pozzolan.load(bytes(traced.plan)).simulate(x=x).values()), choose(x), 0.01)


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda x: x if x[0] > 0 else -x, errors.EncryptedValueError, "numpy.where"),
        (lambda x: x + np.ones(5, int), errors.PlanError, "shape"),
        (lambda x: np.zeros(3).__iadd__(x), errors.PlanError, "total = total"),
        (lambda x: x > 1e30, errors.PlanError, "64 bits"),
        (lambda x: np.stack([x, x]).T.ravel("K"), errors.PlanError, "orders"),
        (lambda x: x.sum(dtype=float), errors.PlanError, "dtype"),
        (lambda x: np.argsort(x), errors.PlanError, "numpy.argsort"),
        (lambda x: x.sum(axis=3), errors.PlanError, "no axis 3"),
        (lambda x: np.arange(9)[x[0]], errors.EncryptedValueError, "pozzolan.lookup"),
        (lambda x: np.log(x * 1.0), errors.PlanError, "no result at 0"),
    ],
)
def test_a_refusal_names_the_users_line(function, error, words):
    with pytest.raises(error, match=words) as refusal:
        program(x=Encrypted(3, (0, 5), int))(function).explain()
    assert f"test_programs.py:{function.__code__.co_firstlineno}" in str(refusal.value)


@pytest.mark.parametrize("x", [[1, 2], [1, 2, 6], [1, 2, 0.5], [1, 2, None], "123"])
def test_inputs_are_checked(x):
    double = program(x=Encrypted(3, (0, 5), int))(lambda x: 2 * x)
    for run in (double.run, double.simulate):
        with pytest.raises(errors.InputError):
            run(x)


def test_a_write_through_a_view_is_refused():
    def through_view(x):
        view = x[:2]
        view += 1
        return x

    with pytest.raises(errors.PlanError, match="another view"):
        program(x=Encrypted(3, (0, 5)))(through_view).explain()


def test_the_profile_points_to_lines():
    @program(x=Encrypted(8, (-1, 1)))
    def layer(x):
        shifted = x + 1
        return np.tanh(shifted)

    line = inspect.getsourcelines(layer.__wrapped__)[1] + 3
    profile = layer.profile(np.zeros(8))
    costliest = max(profile.nodes, key=lambda node: node.estimated_seconds)
    assert costliest.place == f"{__file__}:{line}"
    assert "return np.tanh(shifted)" in profile._repr_html_()
    assert f"test_programs.py:{line}" in profile.dot
    assert f"test_programs.py:{line}" in layer.plan.instructions()
    assert json.loads(profile.chrome_trace)
    assert layer.debug(np.zeros(8)) is None
    assert layer.plan.debug_encrypted(np.zeros(8)) is None


def test_a_pass_rewrites_an_operator():
    def square_for_relu(operator, operands, result):
        return operands[0] * operands[0] if operator == "maximum" else None

    traced = program(x=Encrypted(2, (-1, 1)), passes=[square_for_relu])(
        lambda x: pozzolan.relu(x) + 1
    )
    np.testing.assert_allclose(traced.run([0.5, -1]), [1.25, 2], rtol=0, atol=1e-4)

    def broken(operator, operands, result):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        program(x=Encrypted(2, (-1, 1)), passes=[broken])(lambda x: x * x).explain()


def test_two_parties_exchange_files():
    @program(x=Encrypted(2, (0, 9), int), weights=Clear(2, (0, 9), int))
    def weigh(x, weights):
        return {"total": x @ weights}

    weigh.plan.save("server.plan")
    weigh.plan.client_plan.save("client.plan")
    server, client = pozzolan.load("server.plan"), pozzolan.load("client.plan")
    key = client.keygen()
    query = bytes(client.encrypt({"x": [3, 4]}, key))
    reply = server.evaluate(query, bytes(key.evaluation_key()), {"weights": [2, 5]})
    assert client.decrypt(bytes(reply), key) == {"total": 26}
    with pytest.raises(errors.InputError, match="'weights' is missing"):
        server.evaluate(query, key.evaluation_key())
