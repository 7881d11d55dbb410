"""A small builder of ONNX graphs whose matrices stay in the bundle's weights file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from gaitid_model.arrays import HEIGHT, WIDTH
from gaitid_model.bundle import WEIGHTS
from gaitid_model.networks.weights import read_header
from gaitid_model.session import BATCH, INPUT, OUTPUT
from gaitid_model.windows import WINDOW

OPSET, IR_VERSION = 17, 8
RUNTIME = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""


class Graph:
    """Values are names. ONNX Runtime computes all that depends only on weights once, at load."""

    input_type: int = TensorProto.UINT8
    input_shape: tuple[int, ...] = (WINDOW, HEIGHT, WIDTH)

    def __init__(self, weights: bytes) -> None:
        self._nodes: list[NodeProto] = []
        self._tensors: list[TensorProto] = []
        self._header, self._data_start = read_header(weights)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.outputs(kind, 1, *inputs, **attributes)[0]

    def outputs(self, kind: str, count: int, *inputs: str, **attributes: Any) -> list[str]:
        name = f"{kind}_{len(self._nodes)}"
        outputs = [name, *(f"{name}_{number}" for number in range(1, count))]
        self._nodes.append(helper.make_node(kind, inputs, outputs, name, **attributes))
        return outputs

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.int64) -> str:
        name = f"constant_{len(self._tensors)}"
        self._tensors.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def weight(self, name: str) -> str:
        """A matrix of the weights file, in fp32."""
        entry = self._header[name]
        start, end = entry["data_offsets"]
        tensor = TensorProto(name=name, data_type=TensorProto.FLOAT16, dims=entry["shape"])
        tensor.data_location = TensorProto.EXTERNAL
        place = {"location": WEIGHTS, "offset": self._data_start + start, "length": end - start}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._tensors.append(tensor)
        return self.cast(name, np.float32)

    def cast(self, x: str, dtype: DTypeLike) -> str:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(shape))

    def transpose(self, x: str, *axes: int) -> str:
        return self.op("Transpose", x, perm=axes)

    def pad(self, x: str, axis: int, rank: int, before: int, after: int, *value: str) -> str:
        pads = [0] * 2 * rank
        pads[axis], pads[rank + axis] = before, after
        return self.op("Pad", x, self.constant(pads), *value)

    def slice(self, x: str, axis: int, start: int, end: int, step: int = 1) -> str:
        return self.op("Slice", x, *(self.constant([value]) for value in (start, end, axis, step)))

    def finish(self, result: str, embedding_shape: Sequence[int]) -> bytes:
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [result], [OUTPUT])],
            "gaitid",
            [helper.make_tensor_value_info(INPUT, self.input_type, [BATCH, *self.input_shape])],
            [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, [BATCH, *embedding_shape])],
            self._tensors,
        )
        domains = sorted({node.domain for node in self._nodes})
        opsets = [helper.make_opsetid(domain, 1 if domain else OPSET) for domain in domains]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return bytes(model.SerializeToString())
