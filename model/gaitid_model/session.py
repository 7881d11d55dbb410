"""A bundle's graph in ONNX Runtime, at one fixed batch size."""

import numpy as np
import onnxruntime

from gaitid_model.arrays import Floats, Inputs
from gaitid_model.bundle import GRAPHS, WEIGHTS, Bundle, GraphName

INPUT, OUTPUT, BATCH = "windows", "embeddings", "batch"
CUDA_PROVIDER = "CUDAExecutionProvider"
# Leave `use_tf32` on: without it cuDNN also drops its tensor-core plans for fp16, and is slower.
CUDA_OPTIONS = {"prefer_nhwc": "1", "fuse_conv_bias": "1"}


class Session:
    """ONNX Runtime plans every convolution again when a shape changes, so none may."""

    def __init__(
        self, bundle: Bundle, graph: GraphName, batch: int, *, on_cuda: bool = False
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_free_dimension_override_by_name(BATCH, batch)
        # Idle threads must not spin on the cores that decode the next upload.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._weights = np.frombuffer(bundle.files[WEIGHTS], np.uint8)
        options.add_external_initializers_from_files_in_memory(
            [WEIGHTS], [self._weights], [len(self._weights)]
        )
        providers = [(CUDA_PROVIDER, CUDA_OPTIONS)] if on_cuda else ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(
            bundle.files[GRAPHS[graph]], options, providers
        )
        self._session.disable_fallback()
        self._gain = np.float32(bundle.manifest.int8_gain if graph == "int8" else 1)

    @property
    def on_cuda(self) -> bool:
        """ONNX Runtime takes the CPU without a word where CUDA does not load."""
        return bool(self._session.get_providers()[0] == CUDA_PROVIDER)

    def __call__(self, inputs: Inputs) -> Floats:
        """A batch of the manifest's `inputs` to `[batch, parts, channels]`."""
        embeddings: Floats = self._session.run([OUTPUT], {INPUT: inputs})[0] * self._gain
        return embeddings
