"""The options in a source's address."""

from collections.abc import Mapping
from urllib.parse import parse_qsl

from tsedge.errors import unknown


def split_options(address: str, defaults: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """What lies between `://` and `?`, and the options after it. `#` and `+` stay, for MQTT's wildcards."""
    after_scheme = address.partition("://")[2]
    place, _, query = after_scheme.partition("?")
    query = query.replace("+", "%2B")  # or it would be read as a space
    given = dict(parse_qsl(query, keep_blank_values=True))
    unknown_names = [name for name in given if name not in defaults]
    if unknown_names:
        raise unknown("source option", unknown_names[0], defaults)
    return place, {**defaults, **given}
