"""Tries the options that a message suggests, as a user would paste them."""

import json
import re
import shlex

from helpers import succeeds


def suggested(message, option):
    """Each suggestion of this option in a message, as arguments."""
    values = re.findall(rf"{option} ('[^']*'|[^\s;]*[^\s;.,])", message)
    assert values, message
    return [[option, *shlex.split(value)] for value in values]


def inspected(*arguments):
    return json.loads(succeeds("inspect", *arguments, "--json").stdout)
