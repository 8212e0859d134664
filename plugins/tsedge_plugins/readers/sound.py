"""Sound files, through libsndfile. Whole numbers are scaled to the range from -1 to 1, and channels have no names."""

import numpy as np
import soundfile

from tsedge.data.recordings import Recording, Request
from tsedge.data.tables import choose_channels
from tsedge.errors import TsedgeError

_VALUES_PER_BLOCK = 1 << 26  # most files are one block, which needs no copy


def read(request: Request) -> list[Recording]:
    path = request.path
    # Python opens the file, so that a missing permission is reported as that.
    with path.open("rb") as file:
        try:
            with soundfile.SoundFile(file.fileno(), closefd=False) as sound:
                recording = _read_to_end(sound, name=str(path))
        except soundfile.LibsndfileError as error:
            raise TsedgeError(f"{path} cannot be read as sound: {error.error_string}") from None
    if not len(recording.values):
        raise TsedgeError(f"{path} is empty: it holds no sound")
    return choose_channels(request, [recording])


def _read_to_end(sound: soundfile.SoundFile, name: str) -> Recording:
    """Block by block, since the length in the header is wrong where a recorder wrote to a pipe or was cut off."""
    block_length = _VALUES_PER_BLOCK // sound.channels
    blocks = [sound.read(block_length, "float32", always_2d=True)]
    while len(blocks[-1]) == block_length:
        blocks.append(sound.read(block_length, "float32", always_2d=True))
    values = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    return Recording(name, values, rate=float(sound.samplerate))
