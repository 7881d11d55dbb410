import random

import pytest

from gaitid.ingest.names import frame_order, restart

ONE_WALK = {
    "counter": lambda n: f"F{n}.PNG",
    "counter after a dot": lambda n: f"frame.{n}.png",
    "counter after a number and a dot": lambda n: f"cam1.{n + 85}.png",
    "no extension": lambda n: f"frame.{n}",
    "counter first": lambda n: f"{n}_cam1.png",
    "seconds": lambda n: f"t_{n / 25}.png",
    "padded seconds": lambda n: f"{1700000000 + n / 25:.3f}.png",
    "18 digits": lambda n: f"20240501120058{n:04d}.png",
    "clock time": lambda n: (
        f"20240501_12{(58 + n // 25) // 60:02d}{(58 + n // 25) % 60:02d}_{n % 25 * 40000:06d}.png"
    ),
    "timecode": lambda n: f"00_00_{n // 25:02d}_{n % 25:02d}.png",
}


@pytest.mark.parametrize("style", ONE_WALK)
def test_the_frames_of_one_walk_are_put_in_order_and_accepted(style):
    names = [ONE_WALK[style](n) for n in range(120)]
    shuffled = random.Random(0).sample(names, len(names))
    assert [shuffled[position] for position in frame_order(shuffled)] == names
    assert restart(names) is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a.{}.png", "b.{}.png"),
        ("{}_a.png", "{}_b.png"),
        ("001-nm-01-090-{}.png", "001-nm-02-090-{}.png"),
        ("120058_{}.png", "131207_{}.png"),
    ],
)
def test_two_series_of_numbers_are_noticed(first, second):
    names = [pattern.format(n) for pattern in (first, second) for n in range(30)]
    assert restart(names) == (first.format(0), second.format(0))
