"""Bounds on the work that one sequence may cause. A minute of 1080p at 60 fps is within them."""

from gaitid.errors import TooLarge

MIN_FRAMES = 12  # One step.
MAX_FRAMES = 4000
# Archives made on macOS hold a side file for every frame.
MAX_FILES = 3 * MAX_FRAMES
MAX_SIDE = 4096
MAX_PIXELS = 8_000_000_000
MAX_UNPACKED_BYTES = 512 * 2**20


def check_frame_count(count: int) -> None:
    if count > MAX_FRAMES:
        raise TooLarge(
            "too_many_frames", f"The sequence has over {MAX_FRAMES} frames. Send a shorter one."
        )


def check_picture_size(name: str, height: int, width: int) -> None:
    if max(height, width) > MAX_SIDE:
        raise TooLarge(
            "frame_too_large",
            f"{name!r} is {width}×{height} pixels, and a side may have {MAX_SIDE}. Scale it down.",
        )


def check_pixel_count(count: int) -> None:
    if count > MAX_PIXELS:
        raise TooLarge(
            "too_many_pixels",
            f"The frames hold over {MAX_PIXELS:,} pixels in all. Crop them or scale them down.",
        )
