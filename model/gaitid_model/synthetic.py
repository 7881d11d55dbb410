"""Drawn walkers, for the demo, the tests and the known answer. They depict nobody."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

PICTURE = (240, 352)
Point = NDArray[np.float64]


@dataclass(frozen=True)
class Walker:
    """A build and a gait. Lengths are shares of the height; angles are in radians."""

    legs: float
    head: float
    torso_width: float
    limb_width: float
    lean: float
    stoop: float
    stride: float
    knee_lift: float
    arm_swing: float
    elbow: float
    cycle: float

    @classmethod
    def from_seed(cls, seed: int) -> Self:
        uniform = np.random.default_rng(seed).uniform
        return cls(
            legs=uniform(0.42, 0.56),
            head=uniform(0.05, 0.085),
            torso_width=uniform(0.10, 0.24),
            limb_width=uniform(0.045, 0.095),
            lean=uniform(-0.08, 0.2),
            stoop=uniform(-0.1, 0.7),
            stride=uniform(0.22, 0.5),
            knee_lift=uniform(0.5, 1.3),
            arm_swing=uniform(0.1, 0.7),
            elbow=uniform(0.0, 1.0),
            cycle=uniform(21, 32),
        )

    def walk(self, seed: int = 0, frames: int = 48) -> NDArray[np.uint8]:
        """One crossing of the picture, as raw masks of 0 and 255, `[frames, 240, 352]`."""
        uniform = np.random.default_rng(seed).uniform
        height, start = uniform(150, 190), uniform(0, 2 * np.pi)
        phases = start + np.arange(frames) * 2 * np.pi / (self.cycle * uniform(0.98, 1.02))
        pictures = np.zeros((frames, *PICTURE), np.uint8)
        for picture, phase, x in zip(pictures, phases, np.linspace(270, 80, frames), strict=True):
            self._draw(picture, phase, np.array([x, 215 - self.legs * height]), height)
        return pictures

    def _draw(self, picture: NDArray[np.uint8], phase: float, hip: Point, height: float) -> None:
        def limb(start: Point, angle: float, length: float, width: float) -> Point:
            """Draw from `start`, downwards at angle 0 and forwards at a positive one."""
            end: Point = start + height * length * np.array([-np.sin(angle), np.cos(angle)])
            ends = np.round([start, end]).astype(int).tolist()
            cv2.line(picture, ends[0], ends[1], (255,), round(width * height))
            return end

        torso = 1 - self.legs - 2 * self.head - self.torso_width / 2
        shoulder = limb(hip, np.pi - self.lean, torso, self.torso_width)
        neck = limb(shoulder, np.pi - self.stoop, self.torso_width / 2 + self.head, 0.06)
        limb(neck, np.pi, 0.01, 2 * self.head)
        for side in (phase, phase + np.pi):
            thigh = self.stride * np.sin(side) + 0.1
            shin = thigh - self.knee_lift * max(0, np.cos(side + 0.5)) ** 2 - 0.1
            knee = limb(hip, thigh, self.legs / 2, 1.3 * self.limb_width)
            ankle = limb(knee, shin, self.legs / 2, self.limb_width)
            limb(ankle, shin + np.pi / 2, 0.08, 0.04)
            arm = -self.arm_swing * np.sin(side)
            elbow = limb(shoulder, arm, 0.17, 0.8 * self.limb_width)
            limb(elbow, arm + self.elbow, 0.18, 0.6 * self.limb_width)
