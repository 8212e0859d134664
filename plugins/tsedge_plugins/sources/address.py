"""What the live sources share: the options in an address, and the wait before another attempt."""

from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl

from tsedge.errors import unknown

FIRST_WAIT = 0.25  # seconds
LONGEST_WAIT = 8.0  # seconds


def split_options(address: str, defaults: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """What lies between `://` and `?`, and the options after it. `#` and `+` stay, for MQTT's wildcards."""
    place, _, query = address.partition("://")[2].partition("?")
    given = dict(parse_qsl(query.replace("+", "%2B"), keep_blank_values=True))
    for name in given.keys() - defaults.keys():
        raise unknown("source option", name, defaults)
    return place, {**defaults, **given}


def waits() -> Iterator[float]:
    """Seconds to wait after each of several failures in a row."""
    wait = FIRST_WAIT
    while True:
        yield wait
        wait = min(2 * wait, LONGEST_WAIT)
