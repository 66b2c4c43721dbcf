"""What the tests and the docstrings' examples start from."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pozzolan


@pytest.fixture(scope="session")
def cancer():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(X_train, y_train)
    return {
        "X_train": X_train,
        "X_test": X_test,
        "y_train": y_train,
        "y_test": y_test,
        "classifier": classifier,
    }


@pytest.fixture
def serve():
    """Starts `pozzolan serve` on a free port, and returns its URL."""
    servers = []

    def start(*arguments):
        command = [sys.executable, "-m", "pozzolan", "serve", *arguments, "--listen", "0"]
        servers.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        line = servers[-1].stderr.readline()
        assert line.startswith("listening on "), line
        return line.split()[-1]

    yield start
    for server in servers:
        server.terminate()
        server.communicate()


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch, doctest_namespace, cancer, serve):
    """Gives each test a folder to work in, and one for the user's state."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    doctest_namespace.update(cancer, np=np, pozzolan=pozzolan, serve=serve)
