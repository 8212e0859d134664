"""Names the binary formats that no reader knows, so that they are not taken for text in a wrong encoding."""

import codecs
from pathlib import Path

_FORMATS = {
    ".h5": "an HDF5 file",
    ".hdf5": "an HDF5 file",
    ".edf": "a file in the European Data Format",
    ".bdf": "a file in BioSemi's data format",
    ".tdms": "a TDMS file of LabVIEW",
    ".xls": "a workbook in Excel's old format",
    ".xlsb": "a workbook in Excel's binary format",
    ".ods": "an OpenDocument spreadsheet",
    ".pkl": "a Python pickle",
    ".pickle": "a Python pickle",
    ".feather": "a Feather file",
    ".m4a": "an MPEG-4 sound file",
    ".zip": "a zip archive",
    ".gz": "a gzip archive",
    ".tar": "a tar archive",
}
_ARCHIVES = (".zip", ".gz", ".tar")
_HEAD_LENGTH = 1 << 17  # bytes by which a file is judged. The header of an EDF file is text, and may be half of that.
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])  # not tabs, line ends or the escape of colours
_MOST_CONTROL_SHARE = 0.01  # of the bytes of a text. A tenth of random bytes are such.
_WIDE_TEXT_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def is_binary(file: Path) -> bool:
    """Whether a file is no text in any encoding. Zeros do not count, since UTF-16 has them, and so have padded logs."""
    with file.open("rb") as opened:
        head = opened.read(_HEAD_LENGTH)
    if head.startswith(_WIDE_TEXT_MARKS):
        return False
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    if file.suffix.lower() in _FORMATS:
        return controls > 0 or b"\0" in head
    return controls > _MOST_CONTROL_SHARE * len(head)


def why_unread(file: Path) -> str:
    """The message for a file in a format that no reader knows."""
    suffix = file.suffix.lower()
    what = f"{_FORMATS[suffix]}, which" if suffix in _FORMATS else "in a binary format that"
    remedy = "unpack it" if suffix in _ARCHIVES else "save it as CSV, or in another format that `tsedge plugins` lists"
    return f"{file} is {what} tsedge does not read; {remedy}"
