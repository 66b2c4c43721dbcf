"""Pickles, signals, threads, forks and devices."""

import copy
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import pozzolan
from pozzolan import errors

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

# The division would take hours.
ENDLESS = """
import pozzolan
key = pozzolan.IntegerKey()
x = key.encrypt(range(1, 200), "uint64")
x[0] + 1
"""


@pozzolan.program(x=pozzolan.Encrypted(2, (0, 9), int))
def square(x):
    return x * x


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def test_what_is_public_pickles(model, cancer):
    X = cancer["X_test"]
    client = pickled(model.client_plan)
    key = client.keygen()
    query, evaluation_key = pickled((client.encrypt(X, key), key.evaluation_key()))
    reply = pickled(pickled(model).evaluate(query, evaluation_key))
    assert (client.decrypt(reply, key) == cancer["classifier"].predict(X)).all()
    assert pickled(square.plan).run([3, 4]).tolist() == [9, 16]
    refusal = pickled(errors.RowError("it is too large", 3, "age"))
    assert str(refusal) == "row 3, column 'age': it is too large"


def test_a_secret_never_pickles_and_is_written_only_on_request(model, cancer, tmp_path):
    model.predict(cancer["X_test"])
    keys = [model.client_plan.keygen(), pozzolan.IntegerKey(), pozzolan.VectorKey.reals(depth=1)]
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    for secret in [*keys, pozzolan.Identity("lab")]:
        with pytest.raises(errors.SecretError, match="save"):
            pickle.dumps([secret])
        assert copy.deepcopy(secret) is secret
        secret.save(type(secret).__name__)
        assert type(pozzolan.load(type(secret).__name__)) is type(secret)


def test_a_ciphertext_travels_without_its_secret():
    key = pozzolan.VectorKey.integers(depth=1, range=(0, 1000))
    x = key.encrypt([3, 4], (0, 9))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with pytest.raises(errors.KeyMismatchError, match="no evaluation key"):
            pool.submit(eval, "x.dot(x)", {"x": x}).result()
        total = pool.submit(eval, "x.dot(x)", {"x": x, "key": key.evaluation_key()}).result()
    assert key.decrypt(total + 1).tolist() == [26]


def test_a_forked_child_computes_with_what_it_inherits(model, cancer, serve):
    X = cancer["X_test"]
    model.save("plans")
    client = pozzolan.Client(serve("plans"), secret_key="my.key")
    labels = client.predict(X)
    model.predict(X)
    reals, budget = pozzolan.VectorKey.reals(depth=0, bits=42), pozzolan.SharingBudget(1)
    key = pozzolan.VectorKey.integers(depth=1, range=(0, 1000))
    x = key.encrypt([3, 4], (0, 9)) + 1

    def child():
        assert model.predict(X).equals(labels)
        assert client.predict(X).equals(labels)
        with pytest.raises(errors.SecretError):
            reals.decrypt_shareable(reals.encrypt([0.5], (0, 1)), budget)
        assert key.decrypt(x * x).tolist() == [16, 25]
        assert square.run([3, 4]).tolist() == [9, 16]

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_forked_children_never_share_randomness():
    key = pozzolan.VectorKey.integers(depth=1, range=(0, 1000))
    key.encrypt([0], (0, 9))
    context = multiprocessing.get_context("fork")
    made = context.Queue()
    for _ in range(2):
        context.Process(
            target=lambda: made.put(bytes(key.encrypt([0], (0, 9)))), daemon=True
        ).start()
    ciphertexts = {made.get(timeout=60), made.get(timeout=60), bytes(key.encrypt([0], (0, 9)))}
    assert len(ciphertexts) == 3


def test_a_fork_during_work_is_refused_in_the_child(python):
    script = """
import os, threading
started = threading.Event()
pozzolan._progress.Display.show = lambda *_: started.set()
threading.Thread(target=lambda: x // x, daemon=True).start()
started.wait()
if os.fork() == 0:
    try:
        key.encrypt([1])
    except pozzolan.errors.ForkError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
os._exit(0)
"""
    assert '"spawn"' in python("-c", ENDLESS + script)


def test_ctrl_c_stops_work_that_shows_progress_and_the_next_call_works():
    script = """
import sys
sys.stderr.isatty = lambda: True
try:
    x // x
except KeyboardInterrupt:
    print(key.decrypt(x[1] + 1))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ENDLESS + script], **pipes) as process:
        try:
            assert process.stderr.read(10) == b"\rpozzolan:"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == b"[3]\n"
        finally:
            process.kill()


def test_other_threads_run_during_work():
    key = pozzolan.IntegerKey()
    x = key.encrypt([1, 2], "uint16")
    x + 1
    is_working, seen = False, []
    go = threading.Event()
    watcher = threading.Thread(target=lambda: (go.wait(), seen.append(is_working)))
    watcher.start()
    # With no forced switches, the watcher runs before the join only if the product lets it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        is_working = True
        x * x
        is_working = False
    finally:
        sys.setswitchinterval(interval)
    watcher.join()
    assert seen == [True]


def test_threads_share_a_model(model, cancer):
    parts = np.array_split(cancer["X_test"].to_numpy(), 6)
    with ThreadPoolExecutor(6) as pool:
        found = np.concatenate(list(pool.map(model.predict, parts)))
    assert (found == cancer["classifier"].predict(cancer["X_test"])).all()


def test_numpy_is_the_only_import(python):
    script = "import sys, pozzolan; print(*sys.modules)"
    loaded = {name.partition(".")[0] for name in python("-c", script).split()}
    assert loaded.isdisjoint({"pandas", "sklearn", "onnx", "torch", "scipy"})


def test_each_level_runs_on_the_stand_in_gpu(python, root):
    script = """
import pozzolan
assert "gpu:1" in pozzolan.devices()
key = pozzolan.VectorKey.integers(depth=1, range=(0, 100), device="gpu")
x = key.encrypt([3, 4], (0, 9))
square = pozzolan.program(x=pozzolan.Encrypted(1, (0, 9), int), device="gpu:1")(lambda x: x * x)
bits = pozzolan.IntegerKey(device="gpu")
flag = bits.encrypt([True])
print(key.decrypt(x * x), square.run([5]), bits.decrypt(flag & flag))
"""
    stand_in = root / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/with-stand-in"
    assert python("-c", script, under=[stand_in]) == "[ 9 16] [25] [ True]\n"


def test_more_clients_than_a_gpu_has_room_for_take_turns(python, root):
    script = """
from concurrent.futures import ThreadPoolExecutor
import pozzolan
# That card has 64 MiB, and refuses more.
@pozzolan.program(x=pozzolan.Encrypted(4, (0, 9), int), device="gpu:2")
def cubes(x):
    return (x * x * x).sum()
plan = cubes.plan.client_plan
def ask(number):
    key = plan.keygen()
    public = key.evaluation_key()
    queries = [plan.encrypt({"x": [number % 9, step, 0, 0]}, key) for step in (0, 1)]
    first, second = [plan.decrypt(cubes.plan.evaluate(query, public), key) for query in queries]
    assert (first, second) == ((number % 9) ** 3, (number % 9) ** 3 + 1)
    return len(bytes(public))
with ThreadPoolExecutor(16) as pool:
    print(sum(pool.map(ask, range(42))))
"""
    stand_in = root / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/with-stand-in"
    # A key takes at least twice the bytes of its file.
    assert 2 * int(python("-c", script, under=[stand_in])) > 64 << 20
