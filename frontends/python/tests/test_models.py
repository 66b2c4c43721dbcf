"""A compiled model's tables, options and steps, and its files beside the command's."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression

import pozzolan
from pozzolan import errors


def close(found, expected, error=1e-4):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1.1 * error)


def test_columns_are_matched_by_name_and_the_index_is_kept(model, cancer):
    X = cancer["X_test"]
    shuffled = X[X.columns[::-1]].assign(note="not an input")
    found = model.predict_proba(shuffled)
    assert found.index.equals(X.index)
    assert found.columns.tolist() == [0, 1]
    close(found, cancer["classifier"].predict_proba(X))
    with pytest.raises(errors.InputError, match="lacks the columns 'mean area'"):
        model.predict(X.drop(columns="mean area"))


def test_a_row_or_a_result_is_never_rearranged_silently():
    X = pd.DataFrame([[0.0, 1.0], [1.0, 0.0], [2.0, 2.0]])
    model = pozzolan.compile(LinearRegression().fit(X, X[[0]]), X)
    assert pozzolan.load(model.to_bytes()).predict(X).shape == (3, 1)
    with pytest.raises(errors.InputError, match="out of order"):
        model.predict(X[[1, 0]])


def test_arrays_and_lists_give_arrays(model, cancer):
    rows = cancer["X_test"].to_numpy()
    expected = cancer["classifier"].predict(cancer["X_test"])
    for given in (rows, rows.tolist(), np.asfortranarray(rows), rows.astype(np.float32)):
        found = model.predict(given)
        assert type(found) is np.ndarray
        assert found.dtype == expected.dtype
        assert (found == expected).all()
    for wrong in (rows[0], rows[:, :5], rows[:0], [[1.0], [1.0, 2.0]], None):
        with pytest.raises(errors.InputError):
            model.predict(wrong)


@pytest.mark.parametrize("scorer", ["accuracy", "f1", "roc_auc", "neg_brier_score"])
def test_scorers_take_the_model(scorer, model, cancer):
    score = metrics.get_scorer(scorer)
    X, y = cancer["X_test"], cancer["y_test"]
    assert score(model, X, y) == pytest.approx(score(cancer["classifier"], X, y), abs=2e-3)


def test_a_bad_row_is_named_or_left_empty(model, cancer):
    X = cancer["X_test"].head(5).copy()
    X.loc[X.index[1], "mean radius"] = 1e9
    X.loc[X.index[3], "mean area"] = np.nan
    with pytest.raises(errors.RowError) as refusal:
        model.predict(X)
    assert (refusal.value.row, refusal.value.column) == (X.index[1], "mean radius")

    with pytest.warns(errors.RowWarning, match=f"rows {X.index[1]}, {X.index[3]}"):
        found = model.predict_proba(X, keep_going=True)
    assert found[0].isna().tolist() == [False, True, False, True, False]
    close(found.dropna(), cancer["classifier"].predict_proba(X.iloc[[0, 2, 4]]))

    with pytest.warns(errors.RowWarning):
        assert model.predict(X.iloc[[1]], keep_going=True).tolist() == [None]
    with pytest.raises(errors.RowError, match="'high' is not a number"):
        model.predict(cancer["X_test"].assign(**{"mean area": "high"}))


def test_an_onnx_file_takes_ranges_in_place_of_a_sample():
    X = np.array([[0, 1], [1, 0], [2, 2], [3, 5]], dtype=np.float32)
    linear = LinearRegression().fit(X, X @ [2, -1])
    proto = to_onnx(linear, X[:1])
    Path("linear.onnx").write_bytes(proto.SerializeToString())
    for source in (proto, proto.SerializeToString(), "linear.onnx", Path("linear.onnx")):
        close(pozzolan.compile(source, ranges=(-100, 100)).predict([[90, -70]]), [250], 1e-3)
    with pytest.raises(errors.InputError, match="give a sample, or `ranges`"):
        pozzolan.compile(proto)
    with pytest.raises(errors.FileError):
        pozzolan.compile("absent.onnx", X)
    with pytest.raises(errors.ModelError):
        pozzolan.compile(b"not a model", X)


def test_label_only_hides_the_scores():
    X, y = np.array([[0.0], [1.0], [4.0], [5.0]]), np.array([False, False, True, True])
    model = pozzolan.compile(LogisticRegression().fit(X, y), X, label_only=True)
    found = model.predict(X)
    assert (found.dtype, found.tolist()) == (y.dtype, y.tolist())
    with pytest.raises(errors.ModelError, match="no predict_proba"):
        model.predict_proba(X)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"error": 0}, errors.InputError),
        ({"rows": -1}, errors.InputError),
        ({"memory": "plenty"}, errors.InputError),
        ({"ignore": ["age"]}, errors.InputError),
        ({"ranges": (1, 0)}, errors.InputError),
        ({"proved": True, "measured": True}, errors.InputError),
        ({"device": "gpu:99"}, errors.DeviceError),
    ],
)
def test_a_bad_option_is_refused(options, error, cancer):
    with pytest.raises(error):
        pozzolan.compile(cancer["classifier"], cancer["X_train"], **options)


def test_a_notebook_shows_names_as_text():
    X = pd.DataFrame({"<script>": [0.0, 1.0, 2.0]})
    page = pozzolan.compile(LinearRegression().fit(X, [1, 2, 3]), X).explain()._repr_html_()
    assert page.startswith("<table")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_the_command_and_the_package_read_each_others_files(model, cancer, python):
    X, expected = cancer["X_test"], cancer["classifier"].predict_proba(cancer["X_test"])
    model.save("plans")
    X.to_csv("rows.csv", index=False)
    client, keys = "plans/client.plan", ["--secret-key", "secret.key"]

    def command(*arguments):
        return python("-m", "pozzolan", *arguments)

    command("keygen", client, *keys, "--evaluation-key", "evaluation.key")
    command("encrypt", client, "rows.csv", *keys, "--output", "query")
    pozzolan.load("plans").evaluate("query", "evaluation.key").save("reply")
    printed = pd.read_csv(io.StringIO(command("decrypt", client, "reply", *keys)))
    close(printed[["probability_0", "probability_1"]], expected, 2e-4)

    plan = pozzolan.load(client)
    plan.encrypt(X, "secret.key").save("query2")
    evaluation = ["--evaluation-key", "evaluation.key", "--output", "reply2"]
    command("evaluate", "plans/server.plan", "query2", *evaluation)
    close(plan.decrypt("reply2", "secret.key", method="predict_proba"), expected)


def test_a_step_refuses_the_wrong_file(model, cancer):
    client = model.client_plan
    key, other = client.keygen(), client.keygen()
    query = client.encrypt(cancer["X_test"], key)
    with pytest.raises(errors.KeyMismatchError):
        model.evaluate(query, other.evaluation_key())
    with pytest.raises(errors.SecretError):
        model.evaluate(query, key)
    with pytest.raises(errors.FileError, match="holds a query, but a reply is needed"):
        client.decrypt(query, key)
    with pytest.raises(errors.FileError):
        model.evaluate(bytes(query)[:-100], key.evaluation_key())
    with pytest.raises(errors.KeyMismatchError):
        client.decrypt(model.evaluate(query, key.evaluation_key()), other)


def test_saving_loses_nothing(model, cancer):
    model.save("plans")
    model.save("plans")
    other = pozzolan.compile(cancer["classifier"], cancer["X_train"], error=0.01)
    with pytest.raises(errors.FileError, match="force"):
        other.save("plans")
    assert pozzolan.load("plans").to_bytes() == model.to_bytes()

    model.client_plan.keygen().save("secret.key")
    kept = Path("secret.key").read_bytes()
    assert Path("secret.key").stat().st_mode & 0o077 == 0
    for thing in (model.client_plan.keygen(), model.client_plan):
        with pytest.raises(errors.FileError):
            thing.save("secret.key")
        with pytest.raises(errors.FileError, match="holds something else"):
            thing.save("plans/server.plan")
    assert Path("secret.key").read_bytes() == kept


def test_a_client_keeps_the_labels_type_and_shares_its_key(cancer, serve, python):
    X, y = cancer["X_train"].iloc[:, :2], cancer["y_train"] == 1
    classifier = LogisticRegression().fit(X, y)
    pozzolan.compile(classifier, X).save("plans")
    url = serve("plans")
    client = pozzolan.Client(url, secret_key="my.key")
    found = client.predict(X.head(20))
    assert found.dtype == bool
    assert found.tolist() == classifier.predict(X.head(20)).tolist()
    close(client.predict_proba(X), classifier.predict_proba(X))

    X.head(3).to_csv("rows.csv", index=False)
    assert (
        len(python("-m", "pozzolan", "ask", url, "rows.csv", "--secret-key", "my.key").split()) == 4
    )
    assert (client.forget(), client.forget()) == (True, False)
    assert client.predict(X.head(20)).equals(found)


def test_a_client_says_if_the_plan_has_changed(model, cancer, serve):
    model.client_plan.keygen().save("my.key")
    pozzolan.compile(cancer["classifier"], cancer["X_train"], error=0.01).save("plans")
    url = serve("plans")
    with pytest.raises(errors.KeyMismatchError, match="plan has changed"):
        pozzolan.Client(url, secret_key="my.key")
    with pytest.raises(errors.ServerError):
        pozzolan.Client(f"{url}/v1/models/absent", secret_key="new.key")
    assert not Path("new.key").exists()
