"""Spreads a table's encrypted batches over a Dask cluster, whose workers never see a secret.

Give it the address of a scheduler, or nothing for two workers on this machine. It needs
`pip install "pozzolan[sklearn]" "dask[distributed]"`, and the workers need pozzolan too.
"""

import sys

import numpy as np
from dask.distributed import Client
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pozzolan

BATCHES = 8


def main(cluster: Client) -> None:
    X, y = load_breast_cancer(return_X_y=True)
    classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    model = pozzolan.compile(classifier, X)
    plan = model.client_plan
    key = plan.keygen()

    # Each worker gets the model and the evaluation key once, and keeps them loaded.
    shared = cluster.scatter([model, key.evaluation_key()], broadcast=True)
    jobs = [
        cluster.submit(pozzolan.Model.evaluate, shared[0], plan.encrypt(rows, key), shared[1])
        for rows in np.array_split(X, BATCHES)
    ]
    labels = np.concatenate([plan.decrypt(job.result(), key) for job in jobs])
    print(f"{(labels == classifier.predict(X)).sum()} of {len(X)} labels are the clear model's")


if __name__ == "__main__":
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(sys.argv[1]) if sys.argv[1:] else Client(**local) as client:
        main(client)
