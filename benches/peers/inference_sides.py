"""`clear MODEL TABLE` prints onnxruntime's results. `tenseal MODEL TABLE` times a logistic model on TenSEAL."""

import json
import sys
import time

import numpy as np
import onnx
import onnxruntime
import tenseal
from numpy.typing import NDArray

Array = NDArray[np.float64]


def clear(model: str, table: Array) -> Array:
    session = onnxruntime.InferenceSession(model)
    source = session.get_inputs()[0]
    shape = [1, *source.shape[1:]]

    def results(row: Array) -> Array:
        outputs = session.run(None, {source.name: row[: np.prod(shape)].reshape(shape).astype(np.float32)})
        return np.concatenate([list(it[0].values()) if isinstance(it, list) else np.ravel(it) for it in outputs])

    return np.array([results(row) for row in table])


def encrypted(model: str, table: Array) -> dict[str, float]:
    """Packed by hand: a ciphertext for each column, so that it needs one level and no evaluation key."""
    lists = {it.name: np.array(it.floats) for node in onnx.load(model).graph.node for it in node.attribute}
    width = len(lists["scale"])
    weights, bias = lists["coefficients"][-width:], lists["intercepts"][-1]
    columns = ((table[:, :width] - lists["offset"]) * lists["scale"]).T

    start = time.process_time()
    client = tenseal.context(tenseal.SCHEME_TYPE.CKKS, 8192, coeff_mod_bit_sizes=[50, 35, 50], n_threads=1)
    client.global_scale = 2**35
    keys = client.serialize(save_relin_keys=False, save_galois_keys=False)
    query = [tenseal.ckks_vector(client, column).serialize() for column in columns]
    server = tenseal.context_from(keys, n_threads=1)
    terms = [tenseal.ckks_vector_from(server, column) * float(weight) for column, weight in zip(query, weights)]
    reply = sum(terms[1:], terms[0] + float(bias)).serialize()
    logits = np.array(tenseal.ckks_vector_from(client, reply).decrypt())
    seconds = time.process_time() - start

    difference = np.abs(1 / (1 + np.exp(-logits)) - clear(model, table)[:, 2]).max()
    if difference > 1e-4:
        sys.exit(f"TenSEAL is {difference} from onnxruntime")
    sent = len(keys) + sum(map(len, query)) + len(reply)
    return {"cpu_seconds": round(seconds, 3), "megabytes": sent / 1e6, "difference": float(difference)}


if __name__ == "__main__":
    side, model_path, table_path = sys.argv[1:]
    rows = np.loadtxt(table_path, delimiter=",", skiprows=1, ndmin=2)
    if side == "clear":
        np.savetxt(sys.stdout, clear(model_path, rows), delimiter=",", header="results")
    else:
        print(json.dumps(encrypted(model_path, rows)))
