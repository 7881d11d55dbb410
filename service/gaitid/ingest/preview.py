"""A picture of what the model sees."""

import cv2
import numpy as np

from gaitid_model.arrays import HEIGHT, WIDTH, Frames
from gaitid_model.gei import gei, is_gei
from gaitid_model.windows import middle

COLUMNS = 16


def preview(frames: Frames) -> bytes:
    """A PNG of cells of 64×44, row by row: the GEI, then each frame that is used.

    A GEI that came alone is its own one frame.
    """
    mean = gei(frames)
    cells = [mean, *(mean[None] if is_gei(frames) else frames[middle(len(frames))])]
    sheet = np.zeros((-(-len(cells) // COLUMNS) * COLUMNS, HEIGHT, WIDTH), np.uint8)
    sheet[: len(cells)] = np.round(255 * np.array(cells))
    rows = sheet.reshape(-1, COLUMNS, HEIGHT, WIDTH).swapaxes(1, 2).reshape(-1, COLUMNS * WIDTH)
    return cv2.imencode(".png", rows)[1].tobytes()
