"""Bounds on the work that one sequence may cause. A minute of 1080p at 60 fps is within them."""

from gaitid.errors import TooLarge

MIN_FRAMES = 12  # One step.
MIN_FPS, MAX_FPS = 5, 240
MAX_FRAMES = 4000
# Archives made on macOS hold a side file for every frame.
MAX_FILES = 3 * MAX_FRAMES
MAX_SIDE = 4096
MAX_PIXELS = 8_000_000_000
# Archives are unpacked a file at a time and arrays a frame at a time, so this one bounds time.
MAX_UNPACKED_BYTES = 4 * 2**30
# For what must be in memory at once.
MAX_HELD_BYTES = 512 * 2**20
# For all the JSON in an upload, which takes up to ten times its size once it is parsed.
MAX_JSON_BYTES, MAX_JSON_VALUES = 64 * 2**20, 8_000_000


def check_frame_count(count: int) -> None:
    if count > MAX_FRAMES:
        raise TooLarge(
            "too_many_frames", f"The sequence has over {MAX_FRAMES} frames. Send a shorter one."
        )


def check_file_count(archive: str, count: int) -> None:
    if count > MAX_FILES:
        raise TooLarge(
            "too_many_frames",
            f"{archive!r} holds over {MAX_FILES} files. Send one walk, or a tree in parts.",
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


def check_unpacked_size(name: str, size: int, limit: int = MAX_UNPACKED_BYTES) -> None:
    if size > limit:
        raise TooLarge(
            "unpacked_too_large",
            f"{name!r} unpacks to over {limit >> 20} MB. Save the frames as PNG files.",
        )
