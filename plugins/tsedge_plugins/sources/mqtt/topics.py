"""What may stand in a topic. A broker answers a bad one by closing the connection, which all sensors share."""

import re
import sys

MAX_TOPIC_BYTES = 65_535
MAX_TOPIC_LEVELS = 200  # Mosquitto's limit; the standard has none

# MQTT 3.1.1, section 1.5.3: NUL and surrogates are forbidden, and brokers may refuse the other control characters
# and Unicode's non-characters.
_PLANE_SIZE = 0x10000  # characters; the last two of each plane are non-characters
_PLANE_STARTS = range(0, sys.maxunicode, _PLANE_SIZE)
_ENDS_OF_PLANES = "".join(chr(start + _PLANE_SIZE - 2) + chr(start + _PLANE_SIZE - 1) for start in _PLANE_STARTS)
_REFUSED_CHARACTER = re.compile(rf"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_ENDS_OF_PLANES}]")


def has_wildcard(topic: str) -> bool:
    return "+" in topic or "#" in topic


def publish_problem(topic: str) -> str | None:
    """Why nothing can be published to this topic, if so."""
    if has_wildcard(topic):
        return "holds + or #"
    return _text_problem(topic)


def subscribe_problem(topic: str) -> str | None:
    """Why this topic cannot be subscribed to, if so."""
    levels = topic.split("/")
    if "#" in levels[:-1]:
        return "has # before its last level"
    if any(has_wildcard(level) and len(level) > 1 for level in levels):
        return "has a + or # that is not a whole level"
    return _text_problem(topic)


def _text_problem(topic: str) -> str | None:
    refused = _REFUSED_CHARACTER.search(topic)
    if refused:
        return f"holds the character U+{ord(refused[0]):04X}"
    if len(topic.encode()) > MAX_TOPIC_BYTES:
        return f"is longer than {MAX_TOPIC_BYTES:,} bytes"
    if topic.count("/") >= MAX_TOPIC_LEVELS:
        return f"has more than {MAX_TOPIC_LEVELS} levels"
    return None
