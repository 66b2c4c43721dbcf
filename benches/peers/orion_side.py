"""Orion's side of the benchmarks: one image through an ONNX model, with its weights and its ReLUs.

The last line that it prints is JSON, with the CPU seconds of each part and the logits. The primes
are those of Orion's own configuration for ResNet-20, and every other setting is its default.

Orion extracts a matrix's diagonals through dense tables of indices, which take 24 GiB for LeNet-5.
It is given a sparse extraction of the same diagonals, which also shortens its compilation.
It also makes a bootstrapper for each number of slots, and LeNet-5's three take over 23 GiB. Here
the first, which is the largest, serves them all. Where that is still too much, `--log-ring 15`
halves its memory and its time. That ring is insecure with these primes, so it only flatters Orion.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import orion
import orion.nn as on
import torch
from onnx import NodeProto, helper, numpy_helper
from orion.core import packing

Diagonals = dict[tuple[int, int], dict[int, list[float]]]


class Network(on.Module):  # type: ignore[misc]
    """An ONNX graph as Orion's layers. The scaling of the input is left to the client."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
        self.constants = {
            tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer
        }
        self.shapes = {
            value.name: [size.dim_value for size in value.type.tensor_type.shape.dim[1:]]
            for value in [*graph.input, *graph.value_info]
        }
        self.source = graph.input[0].name
        self.scaling: list[tuple[str, torch.Tensor]] = []
        self.layers = torch.nn.ModuleList()
        self.steps: list[tuple[list[str], str]] = []
        sliced = {}
        for node in graph.node:
            operands = [name for name in node.input if name not in self.constants]
            if node.op_type in ("Sub", "Div") and operands == [self.source]:
                self.scaling.append((node.op_type, self.constants[node.input[1]]))
                self.source = node.output[0]
            elif node.op_type == "Slice":
                sliced[node.output[0]] = operands[0]
            else:
                operands = [sliced.get(name, name) for name in operands]
                self.layers.append(self.layer(node, operands[0]))
                self.steps.append((operands, node.output[0]))

    def layer(self, node: NodeProto, operand: str) -> Any:
        settings = {item.name: helper.get_attribute_value(item) for item in node.attribute}
        weights = [self.constants[name] for name in node.input if name in self.constants]
        match node.op_type:
            case "Conv":
                filters, channels, side, _ = weights[0].shape
                stride, padding = settings["strides"][0], settings["pads"][0]
                return filled(on.Conv2d(channels, filters, side, stride, padding), *weights)
            case "Pad":
                # A shortcut takes every second pixel, and pads the channels with zeros.
                channels, filters = self.shapes[operand][0], self.shapes[node.output[0]][0]
                kernel = torch.eye(filters, channels).roll((filters - channels) // 2, 0)
                layer = on.Conv2d(channels, filters, 1, 2)
                return filled(layer, kernel[..., None, None], torch.zeros(filters))
            case "Gemm":
                matrix = weights[0] if settings.get("transB") else weights[0].T
                return filled(on.Linear(matrix.shape[1], matrix.shape[0]), matrix, weights[1])
            case "AveragePool":
                return on.AvgPool2d(settings["kernel_shape"][0], settings["strides"][0])
            case "GlobalAveragePool":
                return on.AdaptiveAvgPool2d((1, 1))
            case other:
                return {"Add": on.Add, "Flatten": on.Flatten, "Relu": on.ReLU}[other]()

    def read_images(self, path: Path) -> torch.Tensor:
        rows = np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2, dtype=np.float32)
        images = torch.tensor(rows).reshape(-1, *self.shapes[self.source])
        for operator, constant in self.scaling:
            images = images - constant if operator == "Sub" else images / constant
        return images

    def forward(self, image: Any) -> Any:
        values = {self.source: image}
        for layer, (operands, result) in zip(self.layers, self.steps, strict=True):
            values[result] = layer(*(values[name] for name in operands))
        return values[self.steps[-1][1]]


def filled(layer: Any, weight: torch.Tensor, bias: torch.Tensor) -> Any:
    layer.weight.data = weight.contiguous()
    layer.bias.data = bias
    return layer


def diagonalize(matrix: Any, slots: int, method: str, is_last: bool) -> tuple[Diagonals, int]:
    """The diagonals of each block of a sparse matrix, and the rotations that fold its result."""
    grid = [-(-size // slots) for size in matrix.shape]
    is_folded = grid[0] == 1 and method == "hybrid" and not is_last
    height = 1 << (matrix.shape[0] - 1).bit_length() if is_folded else slots
    entries = matrix.tocoo()
    entries.eliminate_zeros()
    blocks: Diagonals = {}
    for down, across in np.ndindex(*grid):
        inside = (entries.row // slots == down) & (entries.col // slots == across)
        columns = entries.col[inside].astype(np.int64)
        offsets = (columns - entries.row[inside]) % height
        distinct, places = np.unique(offsets, return_inverse=True)
        values = np.zeros((len(distinct), slots), np.float32)
        values[places, (columns - offsets) % slots] = entries.data[inside]
        diagonals = dict(zip(distinct.tolist(), values.tolist(), strict=True))
        blocks[down, across] = diagonals or {0: [0.0] * slots}
    return blocks, (slots // height).bit_length() - 1


def share_bootstrapper(evaluator: Any) -> None:
    """Makes one bootstrapper serve every ciphertext. Orion has cleared the slots that are spare."""
    generate, bootstrap = evaluator.generate_bootstrapper, evaluator.bootstrap
    sizes: list[int] = []

    def generate_once(slots: int) -> None:
        if not sizes:
            sizes.append(slots)
            generate(slots)
        assert slots <= sizes[0]

    evaluator.generate_bootstrapper = generate_once
    evaluator.bootstrap = lambda ciphertext, _: bootstrap(ciphertext, sizes[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "sample", "table"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--log-ring", type=int, default=16)
    arguments = parser.parse_args()
    packing.diagonalize = diagonalize
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    network = Network(arguments.model)
    network.eval()
    sample = network.read_images(arguments.sample)
    image = network.read_images(arguments.table)[:1]

    start = time.process_time()
    primes = {"LogQ": [55] + [40] * 10, "LogP": [61] * 3, "LogScale": 40}
    scheme = orion.init_scheme(
        {
            "ckks_params": {"LogN": arguments.log_ring} | primes,
            "boot_params": {"LogP": [61] * 8},
            "orion": {"debug": False},
        }
    )
    share_bootstrapper(scheme.bootstrapper)
    orion.fit(network, torch.utils.data.DataLoader(torch.utils.data.TensorDataset(sample)))
    level = orion.compile(network)

    prepared = time.process_time()
    query = orion.encrypt(orion.encode(image, level))
    network.he()
    logits = network(query).decrypt().decode().flatten().tolist()
    end = time.process_time()
    times = {"cpu_seconds": end - start, "inference_seconds": end - prepared}
    print(json.dumps(times | {"logits": logits}), flush=True)


if __name__ == "__main__":
    main()
