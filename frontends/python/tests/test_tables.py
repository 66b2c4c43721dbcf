"""Encrypted tables, against pandas, whose nullable types have SQL's logic of three values."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pozzolan
from pozzolan import Encrypted, EncryptedTable, Field, Part, errors, program

RANDOM = np.random.default_rng(2)
ROWS = 200
STAFF = EncryptedTable(
    500,
    {
        "age": Field((17, 90), int),
        "team": Field((0, 2), int, nullable=True),
        "points": Field((-3, 12), int, nullable=True),
        "pay": Field((100, 9000), nullable=True),
    },
)


def with_gaps(values, dtype):
    return pd.Series(values, dtype=dtype).mask(RANDOM.random(ROWS) < 0.2)


FRAME = pd.DataFrame(
    {
        "name": "unread",
        "age": RANDOM.integers(17, 91, ROWS),
        "team": with_gaps(RANDOM.choice([0, 2], ROWS), "Int64"),
        "points": with_gaps(RANDOM.integers(-3, 13, ROWS), "Int64"),
        "pay": with_gaps(RANDOM.uniform(100, 9000, ROWS), float),
    }
)


def conditions(staff, limit):
    old, good = staff["age"] > limit, staff["points"] >= 4
    return [
        old & good,
        old | good,
        ~(old & good),
        ~(good | (staff["team"] != 2)),
        (limit <= staff["age"]) & staff["pay"].notna(),
        staff["points"].isna() | (staff["points"] < staff["team"]),
        ~staff["points"].between(0, 5),
        staff["age"].isin({20, 30, 41, 55}) | (staff["team"] == 0),
    ]


def test_conditions_have_three_truth_values():
    @program(staff=STAFF, limit=Encrypted((), (0, 100), int))
    def counts(staff, limit):
        return [staff.filter(one).count() for one in conditions(staff, limit)]

    assert (counts.explain().scheme, counts.explain().bootstraps) == ("BGV", 0)
    assert counts.run(FRAME, 40) == tuple(one.sum() for one in conditions(FRAME, 40))


def test_aggregates_by_group_skip_missing_values():
    @program(staff=STAFF, public_program=True)
    def summary(staff):
        teams = staff.group_by("team")
        found = {"size": teams.count(), "median": teams.median_low("points")}
        found |= {name: getattr(teams, name)("points") for name in ("count", "sum", "min", "max")}
        found |= {"mean": teams.mean("pay"), "var": teams.var("pay")}
        return found | {"std": teams.std("points", ddof=1)}

    teams = FRAME.groupby(FRAME["team"].fillna(3))
    points, pay = teams["points"], teams["pay"]
    expected = {
        "size": teams.size(),
        "median": points.quantile(0.5, interpolation="lower"),
        "count": points.count(),
        "sum": points.sum(),
        "min": points.min(),
        "max": points.max(),
        "mean": pay.mean(),
        "var": pay.var(ddof=0),
        "std": points.std(),
    }
    found = summary.run(FRAME)
    assert list(found) == list(expected)
    for name, series in expected.items():
        first, empty, *others = found[name].tolist()
        assert [first, *others] == pytest.approx(series.tolist(), rel=0, abs=1e-4), name
        if name in ("mean", "var", "std"):
            assert np.isnan(empty)
        else:
            assert empty == (0 if name in ("size", "count") else None)


def test_columns_compute_and_stay_missing():
    def columns(staff):
        age, points = staff["age"], staff["points"]
        return [2 * age * points - 1, 5 - points.fillna(staff["team"]), age // 10, -(age % 7)]

    @program(staff=STAFF)
    def sums(staff):
        chosen = (staff["points"] > 0).select(staff["age"], 1)
        return [staff.sum(one) for one in [*columns(staff), chosen]]

    chosen = FRAME["age"].where((FRAME["points"] > 0).fillna(False), 1)
    assert sums.simulate(FRAME) == tuple(one.sum() for one in [*columns(FRAME), chosen])


def test_a_filter_weights_functions_of_reals():
    @program(staff=EncryptedTable(ROWS, {"age": Field((17, 90), int), "score": Field((1, 3))}))
    def mean(staff):
        return staff.filter(staff["age"] < 50).mean(staff["score"].map(np.log) + staff["age"] / 8)

    frame = FRAME.assign(score=RANDOM.uniform(1, 3, ROWS))
    expected = (np.log(frame["score"]) + frame["age"] / 8)[frame["age"] < 50].mean()
    assert mean.simulate(frame) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "values",
    [
        [3, None, 4],
        [3, np.nan, 4],
        [3, pd.NA, 4],
        np.array([3, np.nan, 4]),
        np.ma.MaskedArray([3, 99, 4], [False, True, False]),
        pd.Series([3, None, 4], dtype="Int8", index=[7, 7, 1]),
        pd.Series([3, None, 4], dtype="category"),
    ],
)
def test_every_spelling_of_a_gap_is_missing(values):
    totals = program(staff=STAFF)(lambda staff: (staff.count("points"), staff.sum("points")))
    assert totals.simulate({"points": values}) == (2, 7)
    assert totals.simulate({"points": values[1:][:1]}) == (0, None)


def test_a_gap_does_not_round_large_integers():
    table = EncryptedTable(4, {"id": Field((0, 2**58), int, nullable=True)})
    total = program(rows=table)(lambda rows: rows.sum("id"))
    for values in ([2**57 + 1, np.nan], pd.Series([2**57 + 1, None], dtype="Int64")):
        assert total.simulate({"id": values}) == 2**57 + 1


@program(staff=STAFF, limit=Encrypted((), (0, 100), int))
def older(staff, limit):
    return staff.filter(staff["age"] > limit).sum("points")


def points_past(limit):
    return FRAME["points"][FRAME["age"] > limit].sum()


def test_a_stored_table_serves_each_new_query():
    server = pozzolan.load(bytes(older.plan))
    client = pozzolan.load(bytes(older.plan.client_plan))
    key = client.keygen()
    evaluation_key = key.evaluation_key()
    first, *others = (client.encrypt_part({"staff": FRAME[at::3]}, key) for at in range(3))
    first.join(*others).save("staff.table")

    stored = Part("staff.table")
    assert stored.rows == Part(pozzolan.load("staff.table")).rows == ROWS
    for limit, send in [(40, lambda query: query), (65, bytes)]:
        query = stored.join(pickle.loads(pickle.dumps(client.encrypt_part({"limit": limit}, key))))
        reply = server.evaluate(send(query), evaluation_key)
        assert client.decrypt(reply, key) == points_past(limit)
    whole = client.encrypt({"staff": FRAME, "limit": 20}, key)
    assert client.decrypt(server.evaluate(whole, evaluation_key), key) == points_past(20)


def test_the_inputs_of_any_program_are_encrypted_apart():
    pair = Encrypted(3, (0, 9), int)
    plan = program(x=pair, y=pair)(lambda x, y: x * y).plan
    key = plan.client_plan.keygen()
    x = plan.client_plan.encrypt_part({"x": [1, 2, 3]}, key)
    y = plan.client_plan.encrypt_part({"y": [4, 5, 6]}, key)
    reply = plan.evaluate(y.join(x), key.evaluation_key())
    assert plan.client_plan.decrypt(reply, key).tolist() == [4, 10, 18]


def test_parts_that_do_not_make_a_query_are_refused():
    client = older.plan.client_plan
    key = client.keygen()
    rows = client.encrypt_part({"staff": FRAME}, key)
    with pytest.raises(errors.InputError, match='lack "limit"'):
        older.plan.evaluate(rows, key.evaluation_key())
    with pytest.raises(errors.InputError, match="joined twice"):
        rows.join(rows)
    with pytest.raises(errors.InputError, match="two keys"):
        rows.join(client.encrypt_part({"limit": 1}, client.keygen()))
    with pytest.raises(errors.InputError, match="contributors"):
        key.public_key()
    key.save("secret.key")
    with pytest.raises(errors.FileError, match="something else"):
        rows.save("secret.key")
    Path("short.table").write_bytes(bytes(rows)[:-9])
    with pytest.raises(errors.FileError):
        Part("short.table")


def test_contributors_encrypt_with_the_public_key():
    mean = program(staff=STAFF, contributors=True)(lambda staff: staff.mean("pay"))
    client = mean.plan.client_plan
    key = client.keygen()
    key.public_key().save("public.key")
    public = pozzolan.load("public.key")
    assert public.fingerprint == key.public_key().fingerprint
    assert public.fingerprint != client.keygen().public_key().fingerprint

    first = client.encrypt_part({"staff": FRAME[:1]}, public)
    second = client.encrypt_part({"staff": FRAME[1:]}, "public.key")
    reply = mean.plan.evaluate(first.join(bytes(second)), key.evaluation_key())
    assert client.decrypt(reply, key) == pytest.approx(FRAME["pay"].mean(), abs=1e-4)
    with pytest.raises(errors.FileError, match="a public key"):
        client.decrypt(reply, public)
    with pytest.raises(errors.InputError, match="9001"):
        client.encrypt_part({"staff": {"pay": [9001]}}, public)
    with pytest.raises(errors.KeyMismatchError):
        older.plan.client_plan.encrypt_part({"limit": 1}, public)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ({"age": [20]}, "no column 'points'"),
        ([[20, 1]], "no column"),
        ({"age": [20, None], "points": [1, 2]}, "position 1.*nullable"),
        ({"age": [20, 30], "points": [1]}, "one number of rows"),
        ({"age": [20], "points": [13]}, "13"),
        ({"age": [20.5], "points": [1]}, "20.5"),
        ({"age": ["20"], "points": [1]}, "numbers.*categories"),
        ({"age": [[20]], "points": [[1]]}, "one axis"),
        ({"age": 20, "points": [1, 2]}, "one number of rows"),
        ({"age": [], "points": []}, "0 rows"),
        ({"age": [20] * 501, "points": [1] * 501}, "501 rows"),
    ],
)
def test_rows_are_checked(rows, words):
    for run in (older.simulate, older.run):
        with pytest.raises(errors.InputError, match=words):
            run(rows, 40)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda t: t.sum("salary"), "no column 'salary'"),
        (lambda t: t.filter(t["pay"] > 500).count(), "only integers"),
        (lambda t: t.filter(t["team"] == None).count(), "isna"),  # noqa: E711
        (lambda t: t.filter(20 < t["age"] < 30).count(), "between"),
        (lambda t: t.filter(t["team"]).count(), "a condition is needed"),
        (lambda t: t.filter(t["age"] + t["points"] > 50).count(), "TFHE"),
        (lambda t: t.sum(t["age"] * np.ones(500, int)), "one number"),
        (lambda t: t.sum(t["age"].map(np.sum)), "each row"),
        (lambda t: t.max(t["age"] + 1), "declared"),
        (lambda t: t.var("age", ddof=2), "0 or 1"),
        (lambda t: np.sum(t["age"]), "no array"),
        (lambda t: t.filter(t["team"] == "red").count(), "categories"),
    ],
)
def test_a_refusal_names_the_users_line(function, words):
    with pytest.raises(pozzolan.Error, match=words) as refusal:
        program(t=STAFF)(function).explain()
    assert f"test_tables.py:{function.__code__.co_firstlineno}" in str(refusal.value)


def test_a_table_is_neither_returned_nor_doubled_nor_called():
    with pytest.raises(errors.PlanError, match="return an aggregate"):
        program(t=STAFF)(lambda t: t["age"]).explain()
    with pytest.raises(errors.InputError, match="one table"):
        program(a=STAFF, b=STAFF)(lambda a, b: a.count())
    with pytest.raises(errors.InputError, match="simulate"):
        older(FRAME, 40)
