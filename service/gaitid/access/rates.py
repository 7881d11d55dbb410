"""Each key's requests a minute, counted in this process."""

import math
import time

from gaitid.errors import TooFrequent


class RateLimiter:
    """A key may use a minute's allowance at once; it then refills evenly. For the event loop."""

    def __init__(self) -> None:
        self._used: dict[str, tuple[float, float]] = {}

    def count(self, key_id: str, a_minute: int) -> None:
        now = time.monotonic()
        used, then = self._used.get(key_id, (0.0, now))
        used = max(used - (now - then) * a_minute / 60, 0) + 1
        if used > a_minute:
            raise TooFrequent(
                "rate_limited",
                f"This key may make {a_minute} requests a minute.",
                math.ceil((used - a_minute) * 60 / a_minute),
            )
        self._used[key_id] = used, now
