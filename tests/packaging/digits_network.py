"""Runs a small convolutional network from PyTorch on encrypted digits."""

import time

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

import pozzolan

ERROR = 0.01

pixels, labels = load_digits(return_X_y=True)
images = torch.tensor(pixels / 16, dtype=torch.float32).reshape(-1, 1, 8, 8)
X_train, X_test = images[:1500], images[1500:1532]

torch.manual_seed(0)
layers = [nn.Conv2d(1, 4, 3, padding=1), nn.SiLU(), nn.AvgPool2d(2), nn.Flatten()]
network = nn.Sequential(*layers, nn.Linear(64, 10))
optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
for _ in range(100):
    optimizer.zero_grad()
    nn.functional.cross_entropy(network(X_train), torch.tensor(labels[:1500])).backward()
    optimizer.step()

start = time.perf_counter()
found = pozzolan.compile(network, X_train, rows=len(X_test), error=ERROR).predict(X_test)
seconds = time.perf_counter() - start

error = np.abs(found - network(X_test).detach().numpy()).max()
assert error <= ERROR, error
assert (found.argmax(axis=1) == labels[1500:1532]).mean() > 0.8
print(f"network: {len(X_test)} images in {seconds:.1f} s, off by {error:.1e}")
