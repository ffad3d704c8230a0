"""The largest inputs that stochnet accepts. docs/formats.md states the same figures."""

from .errors import StochnetError

FRAME_SIDE = 8192
ROWS = 50_000_000
FUTURES = 1000
HISTORY = 1000
HORIZON = 1000
DIMENSION = 16_384  # of a network's layers and inputs
POSITION = 1e12  # squared distances still fit a float32
ARRAY_BYTES = 8 * 2**30


def check_limit(what: str, value: float, limit: float) -> None:
    if value > limit:
        raise StochnetError(f"{what} is {value:,}, and the limit is {limit:,}.")


def check_count(what: str, value: int, limit: int) -> None:
    if value < 1:
        raise StochnetError(f"{what} is {value}, and must be at least 1.")
    check_limit(what, value, limit)
