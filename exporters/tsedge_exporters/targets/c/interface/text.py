"""Users' text in C source, where it must stay text."""

import re
import string
import textwrap
from collections import Counter
from collections.abc import Sequence

from tsedge.errors import printable

_MAX_STRING_BYTES = 4095  # the longest literal that a C99 compiler must take
_MAX_REMARK = 60  # characters of a name that a comment shows
_MAX_IDENTIFIER = 40
_COMMENT_WIDTH = 117

# A question mark could begin a trigraph.
_PLAIN_BYTES = frozenset((string.ascii_letters + string.digits + string.punctuation + " ").encode()) - set(b'"\\?')
_ESCAPES = {ord('"'): r"\"", ord("\\"): r"\\", ord("?"): r"\?"}
# Between two characters that would open or close a comment, or begin a trigraph.
_INSIDE_A_TOKEN = re.compile(r"(?<=/)(?=\*)|(?<=\*)(?=/)|(?<=\?)(?=\?)")


def encoded(text: str) -> bytes:
    """As C holds it. A NUL would end the string, and a surrogate has no UTF-8, so both are spelt out."""
    return text.replace("\0", printable("\0")).encode(errors="backslashreplace")


def c_string(text: str, *, own_array: bool = False) -> str:
    """An expression for the text, in ASCII, so that the compiler's character set does not matter.

    String literals share one section, but a linker can leave out an `own_array` that the firmware does not use.
    """
    content = encoded(text)
    if len(content) > _MAX_STRING_BYTES:
        characters = ", ".join(f"'\\{byte:03o}'" for byte in content + b"\0")
        return "(const char[]){\n" + textwrap.fill(characters, _COMMENT_WIDTH) + "}"
    spelt = "".join(chr(byte) if byte in _PLAIN_BYTES else _ESCAPES.get(byte, f"\\{byte:03o}") for byte in content)
    return f'(const char[]){{"{spelt}"}}' if own_array else f'"{spelt}"'


def remark(text: str) -> str:
    """A name for a comment, on one short line."""
    shortened = text if len(text) <= _MAX_REMARK else f"{text[:_MAX_REMARK]}..."
    return _for_comment(shortened)


def comment_lines(text: str) -> list[str]:
    """All of a text, for a comment whose lines each begin with a star."""
    return textwrap.wrap(_for_comment(text), _COMMENT_WIDTH, break_on_hyphens=False)


def _for_comment(text: str) -> str:
    return _INSIDE_A_TOKEN.sub(" ", printable(text))


def identifiers(labels: Sequence[str]) -> dict[str, int]:
    """The positions of the labels by their names in capitals. One without a clear name of its own is left out."""
    names = ["_".join(re.findall("[A-Z0-9]+", label.upper())) if label.isascii() else "" for label in labels]
    uses = Counter(names)
    return {name: at for at, name in enumerate(names) if 0 < len(name) <= _MAX_IDENTIFIER and uses[name] == 1}
