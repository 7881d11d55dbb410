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
from gaitid_model.cutout import Cutout
from gaitid_model.gei import as_frames
from gaitid_model.silhouette import MAX_CROSSINGS, MAX_OFF_CENTRE, centre

Grey = NDArray[np.uint8]

# Where the person is in under 15% of the frames, and in over 85%.
SELDOM, MOSTLY = 38, 217
LEGS, FEET, TRUNK = slice(44, None), slice(48, None), slice(14, 30)
# The widest that a head is smeared, as a share of the height.
MAX_HEAD = 0.55
MAX_LOOKED_AT = 2**18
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
    if grey.min() == grey.max():
        raise refused("is blank")
    if grey.max() <= SELDOM or not ((grey > NOISE) & (grey < 255 - NOISE)).any():
        raise refused("is a still, or its values do not run from 0 to 1 or to 255")
    if isinstance(image := _normalised(grey), str):
        raise refused(image)
    if _moving(image) <= MIN_MOVING:
        raise refused("is a still: its legs do not move")
    return as_frames(image)


def is_smear(picture: Cutout) -> bool:
    """Whether it is surely a GEI and no frame. From the side, its legs are a faint fan."""
    box = picture.box
    if box.size > MAX_LOOKED_AT or (grey := _grey(to_bytes(box))) is None:
        return False
    # Masks and maps of labels have few levels.
    if np.count_nonzero(np.bincount(grey[-len(grey) // 3 :].ravel())) < 16:
        return False
    if (grey := _grey(to_bytes(picture.whole()))) is None:
        return False
    if isinstance(image := _normalised(grey), str):
        return False
    # Blurring keeps a leg's area above half the range. A shadow is all near that half.
    feet = image[FEET][image[FEET] > NOISE]
    kept = 255 * np.count_nonzero(feet > 127) / max(feet.sum(), 1)
    is_shadow = 2 * np.count_nonzero(np.abs(feet - 127.0) < NOISE) > len(feet)
    return bool(_moving(image) > 0.85 and kept < 0.75 and not is_shadow)


def _moving(image: Grey) -> float:
    legs = image[LEGS][image[LEGS] > SELDOM]
    return float(np.count_nonzero(legs < MOSTLY) / max(len(legs), 1))


def _grey(values: Grey) -> Grey | None:
    if values.ndim == 2:
        return values
    channels = np.array(cv2.split(values), np.uint8)
    colours, alpha = channels[:3], channels[3:]
    if alpha.size and 2 * int(alpha.min()) < alpha.max():
        return np.asarray(alpha[0])
    return None if np.ptp(colours, axis=0).max() >= NOISE else np.asarray(colours.max(axis=0))


def _normalised(grey: Grey) -> Grey | str:
    """Or else what is wrong with it. One that is aligned already is only scaled and cut."""
    grey = ~grey if background(grey) > 127 else grey
    lit = (grey > SELDOM).view(np.uint8)
    _, top, width, height = cv2.boundingRect(lit)
    if background(grey) > NOISE or width > 1.2 * height or height < HEIGHT / 2:
        return "shows no upright figure on a plain background"
    if lit[top : top + height // 10].sum(axis=1).max() > MAX_HEAD * height:
        return "is too wide for a head at the top. It may have axes or a margin of another colour"
    size = max(1, round(HEIGHT * grey.shape[1] / height)), HEIGHT
    rows = grey[top : top + height]
    scaled = np.asarray(cv2.resize(rows, size, interpolation=cv2.INTER_AREA), np.uint8)
    middle, mass = size[0] // 2, centre(np.where(scaled > NOISE, scaled, np.uint8(0)))
    first = mass if height < len(grey) or abs(mass - middle) > MAX_OFF_CENTRE else middle
    image = np.pad(scaled, ((0, 0), (WIDTH // 2, WIDTH // 2)))[:, first : first + WIDTH]
    area, steady = image.sum() / 255, np.count_nonzero(image[:, TRUNK] > MOSTLY)
    if not MAX_AREA / 3 < area < 1.25 * MAX_AREA or steady < MIN_STEADY * area:
        return "shows no steady trunk of one person's size. It may be stretched, or not aligned"
    if cv2.norm(image[:, 1:], image[:, :-1], cv2.NORM_L1) > 255 * MAX_CROSSINGS * HEIGHT:
        return "shows noise"
    return image
