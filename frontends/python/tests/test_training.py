"""Training on another party's labels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pozzolan
from pozzolan import errors


@pytest.fixture
def meet():
    for name in ("lab", "clinic"):
        identity = pozzolan.Identity(name)
        identity.save(f"{name}.identity")
        identity.certificate.save(f"{name}.certificate")

    def both():
        lab = pozzolan.Meeting("lab.identity", "clinic.certificate", listen=0, wait=20)
        clinic = pozzolan.Meeting(
            "clinic.identity", "lab.certificate", connect=lab.address, wait=20
        )
        return lab, clinic

    return both


def test_a_model_is_trained_and_compiled_and_its_budget_is_remembered(meet, cancer):
    X, y = cancer["X_train"], cancer["y_train"]
    lab, clinic = meet()
    with ThreadPoolExecutor() as pool:
        spent = pool.submit(pozzolan.serve_labels, y, lab, epsilon=8)
        trained = pozzolan.train(X, clinic)
    assert trained.epsilon == pytest.approx(spent.result())
    assert (trained.predict(X) == y).mean() > 0.8
    private = pozzolan.compile(trained, X, error=1e-3).predict_proba(X)
    np.testing.assert_allclose(private, trained.predict_proba(X), rtol=0, atol=1e-3)

    with pytest.raises(errors.BudgetError):
        pozzolan.serve_labels(y, meet()[0], epsilon=8)


def test_rows_in_another_order_stop_both_parties(meet, cancer):
    X, y = cancer["X_train"], cancer["y_train"]
    lab, clinic = meet()
    with ThreadPoolExecutor() as pool:
        spent = pool.submit(pozzolan.serve_labels, y, lab, epsilon=8, ids=y.index[::-1])
        with pytest.raises(errors.PartyError, match="ids"):
            pozzolan.train(X, clinic, ids=X.index)
    assert isinstance(spent.exception(), errors.PartyError)


def test_labels_must_be_classes():
    lab, _ = pozzolan.Meeting.on_loopback()
    with pytest.raises(errors.InputError, match="class from 0 to 1"):
        pozzolan.serve_labels([0, 1, 2], lab, epsilon=1)
