"""What compiled code must suit to run in this process."""

import platform
import re
import sys
from pathlib import Path

_CPU_INFO = Path("/proc/cpuinfo")
_FEATURES = re.compile(r"^(?:flags|Features)\s*:(.*)$", re.MULTILINE)  # as x86 and Arm call them


def this_platform() -> str:
    """Such as "Linux x86_64". A 64-bit kernel may run a 32-bit Python, as on many a Raspberry Pi."""
    word_size = "" if sys.maxsize > 2**32 else " (32-bit)"
    return f"{platform.system()} {platform.machine()}{word_size}"


def cpu_features() -> set[str]:
    """The processor's extensions that the kernel supports. Only Linux tells them, so elsewhere none is used."""
    found = _FEATURES.search(_CPU_INFO.read_text()) if _CPU_INFO.exists() else None
    return set(found[1].split()) if found else set()
