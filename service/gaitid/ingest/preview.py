"""A picture of what the model sees."""

import cv2
import numpy as np

from gaitid_model.arrays import HEIGHT, WIDTH, Frames
from gaitid_model.gei import gei
from gaitid_model.windows import middle

COLUMNS = 16


def preview(frames: Frames) -> bytes:
    """A PNG of cells of 64×44, row by row: the GEI, then each frame that is used."""
    cells = [gei(frames), *frames[middle(len(frames))]]
    sheet = np.zeros((-(-len(cells) // COLUMNS) * COLUMNS, HEIGHT, WIDTH), np.uint8)
    sheet[: len(cells)] = np.round(255 * np.array(cells))
    rows = sheet.reshape(-1, COLUMNS, HEIGHT, WIDTH).swapaxes(1, 2).reshape(-1, COLUMNS * WIDTH)
    return cv2.imencode(".png", rows)[1].tobytes()
