"""A single picture as a gait energy image (GEI), for the models that take one."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitid.errors import Unusable
from gaitid.ingest.formats.contents import Pixels
from gaitid.ingest.masks import background, to_bytes
from gaitid.ingest.motion import MAX_AREA
from gaitid.ingest.tones import NOISE
from gaitid_model.arrays import HEIGHT, WIDTH, Frames
from gaitid_model.figure import CROP_MARGIN
from gaitid_model.gei import as_frames
from gaitid_model.silhouette import MAX_OFF_CENTRE, centre

Grey = NDArray[np.uint8]

# Where the person is in under 15% of the frames, and in over 85%.
SELDOM, MOSTLY = 38, 217
LEGS = slice(44, None)
# Of CASIA-B's GEIs, 99.9% have more of their legs between those, and more of their mass above both.
# The soft outline of a scaled still makes about 0.2 of the first.
MIN_MOVING, MIN_STEADY = 0.3, 0.15


def read_gei(name: str, picture: Pixels) -> Frames:
    def refused(cause: str) -> Unusable:
        return Unusable(
            "not_a_gei",
            f"{name!r} is a single picture, and {cause}. Give a walk's frames, or its gait energy "
            "image: the mean of its aligned silhouettes, in grey, with nothing around it.",
        )

    if (grey := _grey(to_bytes(picture))) is None:
        raise refused("is in colour")
    grey = ~grey if background(grey) > 127 else grey
    if grey.max() <= SELDOM:
        raise refused("is blank")
    if background(grey) > NOISE or (image := _normalised(grey)) is None:
        raise refused("shows no upright figure on a plain background")
    mass, steady = image.sum() / 255, np.count_nonzero(image > MOSTLY)
    if not MAX_AREA / 3 < mass < 1.5 * MAX_AREA or steady < MIN_STEADY * mass:
        raise refused("shows no steady trunk of a person's size")
    legs = image[LEGS][image[LEGS] > SELDOM]
    if np.count_nonzero(legs < MOSTLY) <= MIN_MOVING * len(legs):
        raise refused("is a still: its legs do not move")
    return as_frames(image)


def _grey(values: Grey) -> Grey | None:
    if values.ndim == 2:
        return values
    colours, alpha = values[..., :3], values[..., 3:]
    if alpha.size and 2 * int(alpha.min()) < alpha.max():
        return np.ascontiguousarray(alpha[..., 0])
    return None if np.ptp(colours, axis=2).max() >= NOISE else np.asarray(colours.max(axis=2))


def _normalised(grey: Grey) -> Grey | None:
    """One that is aligned already, as a data set's are, is only scaled and cut."""
    _, top, width, height = cv2.boundingRect((grey > SELDOM).view(np.uint8))
    if width > 1.2 * height or height < HEIGHT / 2:
        return None
    if is_cut := height < (1 - CROP_MARGIN) * len(grey):
        grey = grey[top : top + height]
    size = max(1, round(HEIGHT * grey.shape[1] / len(grey))), HEIGHT
    scaled = np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)
    middle, mass = size[0] // 2, centre(np.where(scaled > NOISE, scaled, np.uint8(0)))
    first = mass if is_cut or abs(mass - middle) > MAX_OFF_CENTRE else middle
    return np.pad(scaled, ((0, 0), (WIDTH // 2, WIDTH // 2)))[:, first : first + WIDTH]
