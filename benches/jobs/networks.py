"""`DATA WORK JOB` writes the model, the table and the sample of a network's benchmark.

A job on images also gets all those that its model was not trained on, with their true labels.
LeNet-5 has ReLUs and average pools, and is trained here on MNIST's test images from the 2,001st on.
"""

import gzip
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[np.float64]

MNIST_IMAGES = 20
MNIST_SAMPLE = slice(1000, 2000)
TRAINING_IMAGES = slice(2000, None)
EPOCHS = 5
CIFAR_SAMPLE = slice(20, None)
# How far the copies of a sample's images are moved, down and across.
SHIFTS = [(0, 0), (2, -2), (-2, 2)]


def read_mnist(data: Path) -> tuple[Array, NDArray[np.int64]]:
    def read(name: str, header: int) -> NDArray[np.uint8]:
        content = gzip.decompress((data / "mnist" / name).read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    images = read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 784).astype(np.float64) / 255
    return images, read("t10k-labels-idx1-ubyte.gz", 8).astype(np.int64)


def train_lenet(images: Array, labels: NDArray[np.int64], path: Path) -> None:
    import torch
    from torch import nn

    torch.manual_seed(0)
    network = nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )
    inputs = torch.tensor(images, dtype=torch.float32).reshape(-1, 1, 28, 28)
    targets = torch.tensor(labels)
    optimiser = torch.optim.Adam(network.parameters(), lr=2e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(inputs)).split(64):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(inputs[batch]), targets[batch]).backward()
            optimiser.step()
    torch.onnx.export(network.eval(), (inputs[:1],), path, output_names=["logits"], dynamo=False)


def augment(rows: Array) -> Array:
    """Some CIFAR-10 images, with their mirror images and shifts."""
    images = rows.reshape(-1, 3, 32, 32)
    both = np.concatenate([images, images[..., ::-1]])
    padded = np.pad(both, [(0, 0), (0, 0), (2, 2), (2, 2)], mode="edge")
    shifted = [padded[..., 2 + y : 34 + y, 2 + x : 34 + x] for y, x in SHIFTS]
    return np.stack(shifted, axis=1).reshape(-1, rows.shape[1])


def clear(model: Path, rows: Array) -> Array:
    session = onnxruntime.InferenceSession(model)
    source = session.get_inputs()[0]
    inputs = rows.reshape(-1, 1, *source.shape[1:]).astype(np.float32)
    return np.array([np.ravel(session.run(None, {source.name: row})[0]) for row in inputs])


def write(path: Path, rows: Array) -> None:
    header = ",".join(f"x{column}" for column in range(rows.shape[1]))
    np.savetxt(path, rows, fmt="%.8f", delimiter=",", header=header, comments="")


def main() -> None:
    data, work = map(Path, sys.argv[1:3])
    job = sys.argv[3]
    model = work / f"{job}.onnx"
    if job == "iris":
        shutil.copyfile(data / "models/iris_mlp.onnx", model)
        sample = np.loadtxt(data / "tables/iris.csv", delimiter=",", skiprows=1, usecols=range(4))
        rows = sample
    elif job == "resnet20":
        shutil.copyfile(data / "models/resnet20.onnx", model)
        table = np.loadtxt(data / "cifar10/test-100.csv", delimiter=",", skiprows=1)
        images = table[:, :-1]
        labels = table[:, -1].astype(np.int64)
        sample = augment(images[CIFAR_SAMPLE])
        rows = images[:1]
    else:
        images, labels = read_mnist(data)
        sample = images[MNIST_SAMPLE]
        rows = images[: MNIST_IMAGES if job == "mnist" else 1]
        if job == "mnist":
            shutil.copyfile(data / "models/mnist_cntk.onnx", model)
        else:
            train_lenet(images[TRAINING_IMAGES], labels[TRAINING_IMAGES], model)
    if job != "iris":
        tested = slice(TRAINING_IMAGES.start) if job == "lenet5" else slice(None)
        write(work / f"{job}.test.csv", images[tested])
        write(work / f"{job}.test.expected.csv", clear(model, images[tested]))
        np.savetxt(work / f"{job}.test.labels", labels[tested], fmt="%d")
    write(work / f"{job}.csv", rows)
    write(work / f"{job}.sample.csv", sample)
    write(work / f"{job}.expected.csv", clear(model, rows))


if __name__ == "__main__":
    main()
