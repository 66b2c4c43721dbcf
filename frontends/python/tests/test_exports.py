"""Each library's models, from the fitted object to its encrypted results."""

import sys
import threading
import warnings

import lightgbm
import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from sklearn.cluster import KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor
from torch import nn

import pozzolan
from pozzolan.errors import CostWarning, ExportError, InputError, ModelError, PlanError, RowError

NUMBERS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
TEXTS = ["island", "sex"]

pytestmark = pytest.mark.filterwarnings("ignore::pozzolan.errors.NearTieWarning")


def scaled(last):
    return make_pipeline(StandardScaler(), last)


def encoded(last, numbers=None, texts=None, **options):
    numbers = numbers or make_pipeline(SimpleImputer(), StandardScaler())
    texts = texts or OneHotEncoder(handle_unknown="ignore")
    parts = [(numbers, make_column_selector(dtype_include="number")), (texts, TEXTS)]
    return make_pipeline(make_column_transformer(*parts, **options), last)


def lgbm():
    return lightgbm.LGBMClassifier(n_estimators=3, num_leaves=5, verbose=-1)


def xgb(**options):
    return xgboost.XGBClassifier(n_estimators=3, max_depth=2, **options)


@pytest.fixture(scope="module")
def tables(penguins):
    gaps = penguins[NUMBERS]
    mixed = penguins[NUMBERS + TEXTS]
    full = gaps.fillna(gaps.mean())
    return {
        "gaps": gaps,
        "full": full,
        "array": full.to_numpy(),
        "mixed": mixed,
        "spaces": gaps.rename(columns=lambda name: name.replace("_", " ")),
        "categories": mixed.astype(dict.fromkeys(TEXTS, "category")),
        "species": penguins.species,
        "codes": penguins.species.factorize()[0],
        "bytes": (penguins.species.factorize()[0] * 5 - 3).astype(np.int8),
        "is_adelie": penguins.species == "Adelie",
        "mass": full.body_mass_g / 1000,
        "two": full[NUMBERS[:2]].to_numpy(),
        "none": None,
    }


filled_texts = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
coded_texts = OrdinalEncoder(encoded_missing_value=-1)
search = GridSearchCV(scaled(LogisticRegression()), {"logisticregression__C": [1, 2]})
CASES = {
    "texts and gaps": (encoded(LogisticRegression()), "mixed", "species"),
    "ordinal texts": (encoded(LogisticRegression(), texts=coded_texts), "mixed", "species"),
    "imputed texts": (encoded(LogisticRegression(), texts=filled_texts), "mixed", "is_adelie"),
    "narrow labels": (scaled(LogisticRegression()), "array", "bytes"),
    "grid search": (search, "full", "species"),
    "linear svc": (scaled(LinearSVC()), "full", "is_adelie"),
    "linear svc of three": (scaled(LinearSVC()), "full", "species"),
    "ridge classifier": (scaled(RidgeClassifier()), "full", "is_adelie"),
    "linear kernel": (scaled(SVC(kernel="linear")), "full", "is_adelie"),
    "two targets": (Ridge(), "full", "two"),
    "clusters": (scaled(KMeans(3, random_state=0)), "full", "none"),
    "forest on gaps": (RandomForestClassifier(3, max_depth=3, random_state=0), "gaps", "species"),
    "regression tree": (DecisionTreeRegressor(max_depth=3), "gaps", "mass"),
    "histograms": (HistGradientBoostingClassifier(max_iter=2, max_depth=2), "gaps", "species"),
    "lightgbm pipeline": (encoded(lgbm(), "passthrough", OrdinalEncoder()), "mixed", "species"),
    "lightgbm categories": (lgbm(), "categories", "species"),
    "lightgbm renames": (lgbm(), "spaces", "is_adelie"),
    "xgboost": (xgb(), "gaps", "codes"),
    "xgboost categories": (xgb(enable_categorical=True), "categories", "codes"),
    "xgboost sparse": (encoded(xgb(), SimpleImputer(), sparse_threshold=1), "mixed", "codes"),
}


@pytest.mark.parametrize("case", CASES)
def test_an_estimator_gives_its_own_results(case, tables):
    estimator, rows, target = CASES[case]
    X = tables[rows]
    estimator.fit(X, tables[target])
    model = pozzolan.compile(estimator, X, error=1e-3)

    found, expected = np.asarray(model.predict(X)), estimator.predict(X)
    assert found.shape == expected.shape
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=0, atol=1.1e-3)
    else:
        assert found.dtype == expected.dtype
        assert (found == expected).mean() > 0.99
    for method in ("predict_proba", "decision_function"):
        if hasattr(estimator, method):
            found, expected = getattr(model, method)(X), getattr(estimator, method)(X)
            np.testing.assert_allclose(found, expected, rtol=0, atol=1.1e-3)
            assert model.classes_.tolist() == estimator.classes_.tolist()
            break


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoded_missing_value": -2},
        {"min_frequency": 100},
        {"handle_unknown": "use_encoded_value", "unknown_value": 7},
        {"handle_unknown": "use_encoded_value", "unknown_value": np.nan},
        {
            "handle_unknown": "use_encoded_value",
            "unknown_value": -1,
            "encoded_missing_value": -2,
            "dtype": np.int64,
        },
    ],
)
@pytest.mark.parametrize(
    ("known", "new"), [(["a", "b", "c", np.nan], "d"), ([1, 2.5, 7, np.nan], 2.25)]
)
def test_an_ordinal_encoder_keeps_its_gaps_and_its_unknown_categories(options, known, new):
    random = np.random.default_rng(0)
    kinds = random.choice(4, 600, p=[0.5, 0.1, 0.1, 0.3])
    sides = random.choice(2, 600)
    X = pd.DataFrame({"kind": [known[at] for at in kinds], "side": [known[at] for at in sides]})
    y = np.array([3, 0, 1, 3.5])[kinds] + sides
    columns = make_column_transformer((OrdinalEncoder(**options), ["kind", "side"]))
    trees = lightgbm.LGBMRegressor(n_estimators=3, learning_rate=0.5, verbose=-1)
    pipeline = make_pipeline(columns, trees).fit(X, y)
    model = pozzolan.compile(pipeline, X, rows=8)

    rows = X.drop_duplicates()
    np.testing.assert_allclose(model.simulate(rows), pipeline.predict(rows), rtol=0, atol=2e-4)
    for column, value in [("kind", new), ("side", new), ("side", np.nan)]:
        rows = X.head(3).copy()
        rows.loc[1, column] = value
        if "handle_unknown" in options:
            expected = pipeline.predict(rows)
            np.testing.assert_allclose(model.simulate(rows), expected, rtol=0, atol=2e-4)
        else:
            with pytest.raises(RowError, match=f"row 1.*{column}"):
                model.simulate(rows)


@pytest.mark.parametrize("encoder", [OneHotEncoder(sparse_output=False), OrdinalEncoder(), None])
def test_dates_as_numeric_categories_are_refused_and_work_as_texts(encoder):
    def fitted(days):
        X = pd.DataFrame({"day": days.astype("category") if encoder is None else days})
        trees = lightgbm.LGBMRegressor(n_estimators=2, min_data_per_group=1, verbose=-1)
        model = trees if encoder is None else make_pipeline(encoder, trees)
        return model.fit(X, np.tile([0.0, 1.0], 100)), X

    # As a 32-bit float, 20250103 is 20250104.
    days = pd.Series([20250104, 20250108] * 100)
    with pytest.raises(ExportError, match=r"20250104.*astype\(str\)"):
        pozzolan.compile(*fitted(days))
    model, X = fitted(days.astype(str))
    found = pozzolan.compile(model, X, rows=2).simulate(X.head(2))
    np.testing.assert_allclose(found, model.predict(X.head(2)), rtol=0, atol=2e-4)


def test_bare_boosters_are_taken(tables):
    X, y = tables["gaps"], tables["is_adelie"]
    light = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(X, y), 2)
    found = pozzolan.compile(light, X).predict_proba(X)[:, 1]
    np.testing.assert_allclose(found, light.predict(X), rtol=0, atol=2e-4)

    matrix = xgboost.DMatrix(X, y)
    extreme = xgboost.train({"max_depth": 2}, matrix, 2)
    extreme.set_attr(best_iteration="0")
    found = pozzolan.compile(extreme, X).predict(X)
    np.testing.assert_allclose(found, extreme.predict(matrix), rtol=0, atol=2e-4)


def test_the_model_is_left_as_it_was(tables):
    X = tables["gaps"]
    estimator = xgb().fit(X, tables["codes"])
    pozzolan.compile(estimator, X)
    assert estimator.get_booster().feature_names == NUMBERS


def test_an_export_that_differs_is_refused(tables):
    X = tables["gaps"]
    wrong = xgboost.XGBRegressor(n_estimators=3, objective="reg:logistic")
    with pytest.raises(ExportError, match=r"differs from the model .* for row 'bird 0'"):
        pozzolan.compile(wrong.fit(X, tables["is_adelie"]), X)


def test_what_a_sample_cannot_show_is_refused(tables):
    X, y = tables["categories"], tables["codes"]
    few = X.head(10).astype({"island": str}).astype({"island": "category"})
    with pytest.raises(InputError, match="'island' has 1 categories"):
        pozzolan.compile(xgb(enable_categorical=True).fit(X, y), few)
    with pytest.raises(ExportError, match="zero_as_missing"):
        pozzolan.compile(lgbm().set_params(zero_as_missing=True).fit(X, y), X)


def test_what_cannot_be_exported_is_named(tables):
    X, y = tables["full"], tables["is_adelie"]
    with pytest.raises(ModelError, match="has not been fitted"):
        pozzolan.compile(LogisticRegression(), X)
    with pytest.raises(ModelError, match="a dict cannot be compiled"):
        pozzolan.compile({}, X)
    custom = make_pipeline(FunctionTransformer(np.log), Ridge()).fit(X, y)
    with pytest.raises(ExportError, match=r"the converter failed.*FunctionTransformer"):
        pozzolan.compile(custom, X)
    with pytest.raises(InputError, match="give a sample"):
        pozzolan.compile(custom)


def test_a_missing_converter_names_its_extra(tables, monkeypatch):
    X = tables["gaps"]
    for name in [name for name in sys.modules if name.startswith("onnxmltools")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnxmltools", None)
    with pytest.raises(ExportError, match=r'pip install "pozzolan\[lightgbm\]"'):
        pozzolan.compile(lgbm().fit(X, tables["species"]), X)


def test_a_network_runs_in_evaluation_mode_and_stays_in_its_own():
    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Tanh(), nn.Dropout(), nn.Flatten()]
    network = nn.Sequential(*layers, nn.Linear(8, 3))
    images = torch.rand(40, 1, 4, 4)
    model = pozzolan.compile(network, images, error=0.01)
    assert network.training
    expected = network.eval()(images).detach().numpy()
    np.testing.assert_allclose(model.predict(images), expected, rtol=0, atol=0.01)
    np.testing.assert_allclose(model.simulate(images.numpy()), expected, rtol=0, atol=0.01)


def test_a_plan_of_gigabytes_is_announced_with_a_remedy_that_works():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(1, 8, 3), nn.SiLU(), nn.Flatten(), nn.Linear(288, 10))
    images = torch.rand(40, 1, 8, 8)
    with pytest.warns(CostWarning, match="MB of memory.*fewer `rows`") as caught:
        pozzolan.compile(network, images, rows=4096)
    assert [one.filename for one in caught if one.category is CostWarning] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error", CostWarning)
        pozzolan.compile(network, images, rows=8)


def test_a_refusal_offers_other_plans_as_arguments():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2))
    network.extend([nn.Flatten(), nn.Linear(8, 2)])
    with pytest.raises(PlanError, match=r"\n  measured=True, error=[\d.]+ would .*\n  error=\d"):
        pozzolan.compile(network, torch.rand(40, 1, 6, 6) * 100, error=1e-5)


def test_a_slow_model_shows_progress_while_it_is_exported(tables, monkeypatch):
    shown = threading.Event()

    def show(_, stage, *__):
        if stage == "running the model on the sample":
            shown.set()

    monkeypatch.setattr(pozzolan._progress.Display, "show", show)
    ridge = Ridge().fit(tables["full"], tables["mass"])
    predict = Ridge.predict
    monkeypatch.setattr(Ridge, "predict", lambda *given: (shown.wait(60), predict(*given))[1])
    threads = threading.active_count()
    pozzolan.compile(ridge, tables["full"])
    assert shown.is_set()
    assert threading.active_count() == threads


def test_a_loaded_network_keeps_its_shapes():
    images = torch.rand(6, 2, 3, 4)
    model = pozzolan.load(pozzolan.compile(nn.Conv2d(2, 2, 2), images).to_bytes())
    assert model.predict(images).shape == model.predict(images.flatten(1)).shape == (6, 2, 2, 3)
    with pytest.raises(InputError, match=r"shape \(2, 3, 4\)"):
        model.predict(images.permute(0, 2, 3, 1))


def test_a_network_that_branches_on_its_input_is_refused():
    class Branching(nn.Module):
        def forward(self, x):
            return x + 1 if x.sum() > 0 else x - 1

    rows = torch.tensor([[1.0], [-5.0]])
    with pytest.raises(ExportError):
        pozzolan.compile(Branching(), rows)
