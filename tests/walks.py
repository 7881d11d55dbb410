"""Generated walks in the forms that the tests send."""

import io
from functools import cache

from PIL import Image

from benchmarks.harness import as_npy
from gaitid_model.silhouette import normalise
from gaitid_model.synthetic import Walker


@cache
def raw(walker=1, take=0, frames=48):
    masks = Walker.from_seed(walker).walk(100 * walker + take, frames)
    masks.flags.writeable = False
    return masks


def normalised(walker=1, take=0, frames=48):
    return normalise(raw(walker, take, frames) // 255)[0]


def upload(walker=1, take=0, frames=48):
    return as_npy(normalised(walker, take, frames))


def encode(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def pngs(masks, pattern="{:03d}.png"):
    return {pattern.format(number): encode(mask) for number, mask in enumerate(masks, 1)}
