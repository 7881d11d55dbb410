"""The field's usual way: OpenCV frame by frame, the paper's network in PyTorch, a full search."""

import io
import zipfile
from collections.abc import Callable, Iterable
from itertools import accumulate

import cv2
import numpy as np
import onnxruntime
import torch
from torch import Tensor

from gaitid_model.arrays import HEIGHT, WIDTH, Floats, Frames
from gaitid_model.figure import MIN_PIXELS
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.weights import load_network
from gaitid_model.session import CUDA_PROVIDER

Embed = Callable[[Frames], Tensor]


def unzip(upload: bytes) -> list[bytes]:
    archive = zipfile.ZipFile(io.BytesIO(upload))
    return [archive.read(name) for name in sorted(archive.namelist())]


def preprocess(pictures: Iterable[bytes]) -> Frames:
    frames = []
    for data in pictures:
        picture = np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE))
        rows = picture.sum(axis=1)
        if rows.sum() < 255 * MIN_PIXELS:
            continue
        top, bottom = np.flatnonzero(rows)[[0, -1]]
        size = HEIGHT * picture.shape[1] // (bottom + 1 - top), HEIGHT
        scaled = cv2.resize(picture[top : bottom + 1], size, interpolation=cv2.INTER_CUBIC)
        mass = scaled.sum(axis=0).cumsum()
        centre = int(np.argmax(mass > mass[-1] / 2))
        padded = cv2.copyMakeBorder(scaled, 0, 0, WIDTH // 2, WIDTH // 2, cv2.BORDER_CONSTANT)
        frames.append(padded[:, centre : centre + WIDTH] > 127)
    return np.array(frames, np.uint8)


class Network:
    """With its edge mask and no join, on a whole walk in one pass. Forms return to the host."""

    def __init__(self, weights: bytes, device: torch.device) -> None:
        network = load_network(weights)
        assert isinstance(network, GaitASMS)
        self._network, self._device = network.unjoined(literal_edges=True).to(device), device

    def eager(self) -> Embed:
        return self._running(self._network, half=False)

    def compiled(self) -> Embed:
        return self._running(torch.compile(self._network, dynamic=True), half=True)

    def exported(self) -> Embed:
        file, example = io.BytesIO(), torch.zeros(1, 16, HEIGHT, WIDTH, device=self._device)
        torch.onnx.export(
            self._network,
            (example,),
            file,  # type: ignore[arg-type]
            input_names=["frames"],
            dynamic_axes={"frames": {1: "time"}},
            dynamo=False,
        )
        providers = [CUDA_PROVIDER] if self._device.type == "cuda" else ["CPUExecutionProvider"]
        session = onnxruntime.InferenceSession(file.getvalue(), providers=providers)
        return lambda frames: torch.from_numpy(
            session.run(None, {"frames": frames[None].astype(np.float32)})[0][0]
        )

    def _running(self, network: Callable[[Tensor], Tensor], *, half: bool) -> Embed:
        @torch.inference_mode()
        def embed(frames: Frames) -> Tensor:
            with torch.autocast(self._device.type, torch.float16, enabled=half):
                walk = torch.from_numpy(frames[None]).to(self._device).float()
                return network(walk)[0].float().cpu()

        return embed


class Gallery:
    """In fp32 on the device, with each part's vectors side by side."""

    def __init__(self, blocks: Iterable[Floats], device: torch.device) -> None:
        parts = [torch.from_numpy(block).to(device).transpose(0, 1) for block in blocks]
        self._squares = torch.cat([block.square().sum(dim=2) for block in parts], dim=1)
        self._parts = parts[0].new_empty(*self._squares.shape, parts[0].shape[2])
        # From the end, freeing each block, so that the gallery is in memory only once.
        for start in reversed([0, *accumulate(block.shape[1] for block in parts[:-1])]):
            block = parts.pop()
            self._parts[:, start : start + block.shape[1]] = block

    @torch.inference_mode()
    def search(self, probe: Tensor, top_k: int = 5) -> list[int]:
        """As the field's evaluators do: one matrix of distances for each part."""
        pairs = zip(probe.to(self._parts.device)[:, None], self._parts, strict=True)
        distances = torch.cat([torch.cdist(ours, theirs) for ours, theirs in pairs]).mean(dim=0)
        return distances.topk(top_k, largest=False).indices.tolist()

    @torch.inference_mode()
    def search_tuned(self, probe: Tensor, top_k: int = 5) -> list[int]:
        """With the templates' lengths known, it reads each number only once."""
        probe = probe.to(self._parts.device)
        products = torch.bmm(probe[:, None], self._parts.mT)[:, 0]
        squares = self._squares + probe.square().sum(dim=1, keepdim=True) - 2 * products
        distances = squares.clamp(min=0).sqrt().mean(dim=0)
        return distances.topk(top_k, largest=False).indices.tolist()
