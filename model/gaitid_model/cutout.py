"""A picture that is zero outside a box. In most masks that box is a twentieth of the pixels."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Cutout(NamedTuple):
    box: NDArray[Any]
    left: int
    top: int
    shape: tuple[int, ...]
    """The whole picture's."""

    @classmethod
    def of(cls, picture: NDArray[Any]) -> Self:
        return cls(picture, 0, 0, picture.shape)

    def whole(self) -> NDArray[Any]:
        if self.box.shape == self.shape:
            return self.box
        picture, (height, width) = np.zeros(self.shape, self.box.dtype), self.box.shape[:2]
        picture[self.top : self.top + height, self.left : self.left + width] = self.box
        return picture
