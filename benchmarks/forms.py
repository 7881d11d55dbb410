"""Masks of 0 and 255, saved as users' tools save them. The tests use these too."""

import io
import tarfile
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, Literal

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pycocotools import mask as coco

Masks = NDArray[np.uint8] | Sequence[NDArray[np.uint8]]


def encode(picture: Image.Image | NDArray[Any], kind: str = "PNG", **options: Any) -> bytes:
    buffer = io.BytesIO()
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def pngs(masks: Masks, pattern: str = "{:03d}.png") -> dict[str, bytes]:
    return {pattern.format(number): encode(mask) for number, mask in enumerate(masks, 1)}


def as_pages(masks: Masks, kind: str, **options: Any) -> bytes:
    first, *rest = map(Image.fromarray, masks)
    return encode(first, kind, save_all=True, append_images=rest, **options)


def as_tar(files: Mapping[str, bytes], mode: Literal["w", "w:gz", "w:xz"] = "w:gz") -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def as_npz(*arrays: Any, **named: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, *arrays, **named)
    return buffer.getvalue()


def as_rle(masks: Masks) -> list[dict[str, Any]]:
    encoded = (coco.encode(np.asfortranarray(mask // 255)) for mask in masks)
    return [{"size": rle["size"], "counts": rle["counts"].decode()} for rle in encoded]


def as_video(
    masks: Masks,
    container: str = "mp4",
    codec: str = "libx264",
    fps: Fraction | int = 25,
    pixels: str = "yuv420p",
    **options: str,
) -> bytes:
    buffer = io.BytesIO()
    if codec == "libx264":
        # With this on, its output depends on what the memory held before.
        options.setdefault("mbtree", "0")
    with av.open(buffer, "w", container) as output:
        stream = output.add_stream(codec, fps, options)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.height, stream.cctx.width = masks[0].shape[:2]
        stream.cctx.pix_fmt = pixels
        for mask in masks:
            layout = {(): "gray", (3,): "rgb24", (4,): "rgba"}[mask.shape[2:]]
            frame = av.VideoFrame.from_ndarray(mask, layout)
            output.mux(stream.encode(frame.reformat(format="rgba")))
        output.mux(stream.encode())
    return buffer.getvalue()
