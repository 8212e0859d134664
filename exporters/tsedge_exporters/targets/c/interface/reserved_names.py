"""Names that a model may not have, in lower case, since some file systems ignore case.

The exported folder is on the include path, where a header would hide another of its name.
"""

_C_HEADERS = """
    assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign stdarg stdatomic
    stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath threads time uchar wchar wctype
"""
_LIBRARY_HEADERS = """
    alloca dirent endian fcntl features ieeefp malloc memory newlib picolibc pthread reent sched semaphore strings
    syscall termios unistd unwind xlocale
"""
_ARDUINO_HEADERS = """
    arduino binary client eeprom hardwareserial ipaddress new pins_arduino print printable server spi stream udp
    variant wcharacter wifi wire wstring
"""
_RTOS_HEADERS = "autoconf freertos list portable portmacro queue sdkconfig semphr soc task timers version zephyr"
_SOURCE_FILES = "main"
_WINDOWS_DEVICES = "aux con nul prn " + " ".join(f"com{digit} lpt{digit}" for digit in range(10))

RESERVED_NAMES = {
    **dict.fromkeys(f"{_C_HEADERS} {_LIBRARY_HEADERS}".split(), "a header of the C library"),
    **dict.fromkeys(_ARDUINO_HEADERS.split(), "a header of Arduino"),
    **dict.fromkeys(_RTOS_HEADERS.split(), "a header of Zephyr or ESP-IDF"),
    **dict.fromkeys(_SOURCE_FILES.split(), "a firmware's own source file"),
    **dict.fromkeys(_WINDOWS_DEVICES.split(), "a device on Windows"),
}
