"""The first lines of the Python guide, with the installed package and the installed command."""

import subprocess

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pozzolan

X_train, X_test, y, _ = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y)
expected = pipeline.predict(X_test)

model = pozzolan.compile(pipeline, X_train)
assert (model.predict(X_test) == expected).all()
model.save("plans")

command = ["pozzolan", "serve", "plans", "--listen", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
    try:
        assert server.stderr is not None
        url = server.stderr.readline().split()[-1]
        assert (pozzolan.Client(url, secret_key="my.key").predict(X_test) == expected).all()
    finally:
        server.terminate()
print(f"pozzolan {pozzolan.__version__} at {pozzolan.__file__} gives all {len(expected)} labels")
