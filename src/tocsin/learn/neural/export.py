"""A trained network as a `torch.export` or ONNX file that takes raw feature rows."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from tocsin.errors import TocsinError, require_extra
from tocsin.intake.output import replacing
from tocsin.learn.neural.mlp import INPUT_LIMIT, DeepNetwork


class _Standalone(torch.nn.Module):
    """Scaling stays in single precision: raw sizes and times do not fit in half."""

    def __init__(self, network: DeepNetwork, precision: torch.dtype) -> None:
        super().__init__()
        self.precision = precision
        scaler, width = network.scaler_, network.n_features_in_
        # The scaler of a sparse matrix only takes logarithms.
        for name, plain in (("mean_", 0.0), ("spread_", 1.0), ("low_", -INPUT_LIMIT), ("high_", INPUT_LIMIT)):
            self.register_buffer(name, torch.tensor(getattr(scaler, name, [plain] * width), dtype=torch.float32))
        self.layers = torch.nn.Sequential()
        for number, (weight, bias) in enumerate(zip(network.weights_, network.biases_, strict=True)):
            self._add(torch.nn.Linear(*weight.shape), weight=weight.T, bias=bias)
            if number < len(network.slopes_):
                self._add(torch.nn.PReLU(len(bias)), weight=network.slopes_[number])
        self.layers.to(precision).requires_grad_(False)

    def _add(self, layer: torch.nn.Module, **state: Any) -> None:
        layer.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        self.layers.append(layer)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        mean, spread, low, high = map(self.get_buffer, ("mean_", "spread_", "low_", "high_"))
        logs = torch.sign(rows) * torch.log1p(torch.abs(rows))
        logs = torch.where(
            torch.isnan(rows), mean, torch.where(torch.isinf(rows), torch.where(rows > 0, high, low), logs)
        )
        inputs = torch.clamp((logs - mean) / spread, -INPUT_LIMIT, INPUT_LIMIT)
        return torch.softmax(self.layers(inputs.to(self.precision)).float(), dim=1)


def export_network(
    network: DeepNetwork, target: Path, columns: Sequence[str], classes: Sequence[str], *, half: bool = False
) -> None:
    """Write `rows` (float32, any number) to `probabilities`, with the names of columns and classes as metadata."""
    if target.suffix not in (".onnx", ".pt2"):
        raise TocsinError(f"{target}: end the name in .onnx, or in .pt2 for torch.export")
    module = _Standalone(network, torch.float16 if half else torch.float32).eval()
    example = (torch.zeros(2, network.n_features_in_),)
    program = torch.export.export(module, example, dynamic_shapes=({0: torch.export.Dim("rows")},))
    names = {"columns": json.dumps(list(columns)), "classes": json.dumps(list(classes))}
    with replacing(target) as draft, draft.open("wb") as output:
        if target.suffix == ".pt2":
            program.example_inputs = None  # they would be stored as a pickle
            torch.export.save(program, output, extra_files=names)
            return
        require_extra("neural", "onnxscript", "Export to ONNX")
        converted: Any = torch.onnx.export(program, input_names=["rows"], output_names=["probabilities"], verbose=False)
        converted.model.metadata_props.update(names)
        output.write(converted.model_proto.SerializeToString())
