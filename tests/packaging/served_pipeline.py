"""Serves a LightGBM pipeline on texts and gaps, and asks it from Python and from the command."""

import subprocess
import time

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import pozzolan

ROWS = 1100
ERROR = 1e-4

random = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": random.integers(18, 80, ROWS),
        "monthly charge": random.uniform(20, 120, ROWS).round(2),
        "contract": random.choice(["monthly", "one year", "two years"], ROWS),
        "city": random.choice(["Aarhus", "Malmö", "Oslo", "Turku"], ROWS),
    }
)
risk = X["monthly charge"] / 30 - X["age"] / 20 + (X["contract"] == "monthly")
y = np.where(risk - (X["city"] == "Oslo") > random.normal(size=ROWS), "leaves", "stays")
X = X.mask(random.random(X.shape) < 0.1)
X_train, X_test = X[:1000], X[1000:]

columns = make_column_transformer(
    (OneHotEncoder(), ["contract"]), (OrdinalEncoder(), ["city"]), remainder="passthrough"
)
trees = LGBMClassifier(n_estimators=30, num_leaves=15, verbose=-1)
pipeline = make_pipeline(columns, trees).fit(X_train, y[:1000])
X_test.to_csv("customers.csv", index=False)

start = time.perf_counter()
pozzolan.compile(pipeline, X_train, rows=len(X_test), error=ERROR).save("churn")
command = ["pozzolan", "serve", "churn", "--listen", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    try:
        assert server.stderr is not None
        url = server.stderr.readline().split()[-1]
        from_python = pozzolan.Client(url, secret_key="churn.key").predict_proba(X_test)
        ask = ["ask", url, "customers.csv", "--secret-key", "churn.key", "--output", "answers.csv"]
        subprocess.run(["pozzolan", *ask], check=True)
    finally:
        server.terminate()
seconds = time.perf_counter() - start

answers = pd.read_csv("answers.csv")
assert answers.iloc[:, 0].tolist() == pipeline.predict(X_test).tolist()
expected = pipeline.predict_proba(X_test)
errors = [np.abs(found.to_numpy() - expected).max() for found in (from_python, answers.iloc[:, 1:])]
assert all(error <= ERROR for error in errors), errors
print(f"pipeline: {len(X_test)} rows, twice, in {seconds:.1f} s, off by {max(errors):.1e}")
