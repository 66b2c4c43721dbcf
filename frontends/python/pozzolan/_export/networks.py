"""Exporting a `torch.nn.Module`."""

import copy
import io
from typing import Any

import numpy as np
import onnx
import torch

from .._models.outputs import shaped_name
from .._models.tables import as_array, column_names
from ..errors import ExportError, InputError
from .checking import Original

_BATCH = 256


def original(module: Any, sample: Any) -> Original:
    """Returns a copy of a network in evaluation mode, with its outputs for a sample."""
    network = copy.deepcopy(module).cpu().eval()
    cells = as_array(sample.to_numpy() if hasattr(sample, "columns") else sample)
    has_tokens = any(isinstance(layer, torch.nn.Embedding) for layer in network.modules())
    try:
        if has_tokens and cells.dtype.kind in "iu":
            inputs = torch.from_numpy(cells.astype(np.int64))
        else:
            inputs = torch.from_numpy(cells.astype(np.float32))
        network = network.float()
        with torch.no_grad():
            outputs = [network(batch) for batch in inputs.split(_BATCH)]
    except (IndexError, RuntimeError, TypeError, ValueError) as failure:
        message = f"the network does not take a sample of the shape {cells.shape}: {failure}"
        raise InputError(message) from failure
    if not isinstance(outputs[0], torch.Tensor):
        raise ExportError("the network must return one tensor: wrap it in a module that picks one")

    results = torch.cat(outputs).numpy()
    name = shaped_name("output", cells.shape[1:], results.shape[1:])

    def convert(is_traced: bool) -> Any:
        # With one row, the exporter would take the batch's size for a constant.
        example = (inputs[:1].expand(2, *inputs.shape[1:]).contiguous(),)
        names: dict[str, Any] = {"input_names": ["input"], "output_names": [name]}
        if not is_traced:
            shapes = ({0: torch.export.Dim.DYNAMIC},)
            made = torch.onnx.export(
                network, example, dynamo=True, dynamic_shapes=shapes, verbose=False, **names
            )
            return made.model_proto
        file = io.BytesIO()
        axes = {"input": {0: "batch"}}
        torch.onnx.export(network, example, file, dynamo=False, dynamic_axes=axes, **names)
        return onnx.load_model_from_string(file.getvalue())

    return Original(
        sample=sample,
        names=column_names(sample),
        results={"predict": results},
        conversions=[lambda: convert(is_traced=False), lambda: convert(is_traced=True)],
        hint="; check that the network has no branch on its input's values, and no randomness",
    )
