"""A trained network as ONNX, which `processing` runs without torch."""

import logging
import warnings
from collections.abc import Sequence

import torch


def as_onnx(
    network: torch.nn.Module, example: torch.Tensor, input_name: str, output_names: Sequence[str]
) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it warns that torchvision is absent
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # torch's own internals
        program = torch.onnx.export(
            network.eval(),
            (example,),
            input_names=[input_name],
            output_names=output_names,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which name the trainer's folders
    return bytes(program.model_proto.SerializeToString())
