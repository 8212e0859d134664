"""Binary samples that arrive in pieces, raw or under WAV headers. It is to them what `LiveTable` is to lines."""

import logging
from collections.abc import Iterator

from tsedge.errors import TsedgeError
from tsedge.live import wav_header
from tsedge.live.pcm import PcmFormat
from tsedge.read_options import Inputs, ReadOptions, numbered
from tsedge.tables.columns import Columns, named_channels
from tsedge.tables.layout import Layout
from tsedge.tables.live_table import Break, Item, Skipped
from tsedge.tables.rows import Rows

log = logging.getLogger(__name__)

_CUT_SAMPLES = "samples cut short"  # the kind of problem, as the log counts it


class PcmTable:
    """A header may come anywhere, as when a recorder starts again, and holds for the samples that follow it."""

    promising = False  # no rows are held back for a layout

    def __init__(self, name: str, options: ReadOptions, expected: Inputs | None, raw: PcmFormat | None) -> None:
        """`raw` is the format of samples without a header. If it is None, the input must start with one."""
        self.layout: Layout | None = None
        self.format = raw
        self.problem = "has no whole sample"  # why there is no row yet
        self._name = name
        self._options = options
        self._expected = expected
        self._raw = raw
        self._unread = b""  # the start of a frame or of a header
        self._bytes_left: int | None = None  # of the samples that a header has announced

    def push(self, data: bytes, final: bool = False) -> Iterator[Item]:
        """With `final`, the input ends here."""
        self._unread += data
        try:
            while True:
                header_start = wav_header.find(self._unread, final)
                rest = self._unread[header_start:]
                yield from self._take_frames(header_start)
                if not wav_header.is_start(rest):
                    break
                yield from self._drop_cut_frame(keep=rest)
                header = wav_header.parse(rest)
                if header is None:
                    self.problem = "ends within its WAV header"
                    return
                self._unread = rest[header.length :]
                self._begin(header)
                yield Break.RESTART
        except TsedgeError as error:
            self._unread = b""
            self._bytes_left = 0  # what follows a header that is refused has no known format
            raise TsedgeError(f"{self._name} {error}") from None
        if final:
            yield from self._drop_cut_frame(keep=b"")

    def outage(self) -> Iterator[Item]:
        """The source was lost. The next byte that it yields is the first of a frame."""
        yield from self.push(b"", final=True)
        self._unread = b""

    def stop(self) -> Iterator[Item]:
        """The input is ended from outside, so it is no fault that a frame is cut."""
        return (item for item in self.outage() if isinstance(item, Rows))

    def _take_frames(self, end: int) -> Iterator[Rows]:
        """Decode the whole frames among the unread bytes before `end`."""
        if self.format is None:
            return
        length = end if self._bytes_left is None else min(end, self._bytes_left)
        length -= length % self.format.frame_bytes
        frames = self._unread[:length]
        if self._bytes_left is not None:
            self._bytes_left -= length
        only_tags_follow = self._bytes_left is not None and self._bytes_left < self.format.frame_bytes
        self._unread = self._unread[end if only_tags_follow else length :]
        if not frames:
            return
        if self.layout is None:  # raw samples are the model's channels, whatever its training files held
            self.layout = self._layout_of(self.format, trained_on=None)
        yield Rows(self.format.decode(frames).take(self.layout.columns.channels, axis=1))

    def _drop_cut_frame(self, keep: bytes) -> Iterator[Skipped]:
        """`keep` is the end of the unread bytes that belongs to no frame."""
        is_cut = len(self._unread) > len(keep)
        self._unread = keep
        if is_cut:
            yield Skipped(_CUT_SAMPLES, f"{self._name} breaks off within a sample, which is left out")

    def _begin(self, header: wav_header.WavHeader) -> None:
        stated = header.format
        other_encoding = self._raw is not None and self._raw.encoding != stated.encoding
        if stated != self.format and (other_encoding or self._options.rate not in (None, stated.rate)):
            log.warning(
                "%s has a WAV header, which overrules --pcm and --rate: its samples are %s at %g Hz",
                self._name,
                stated.encoding,
                stated.rate,
            )
        if stated != self.format or self.layout is None:
            self.layout = self._layout_of(stated, trained_on=self._expected)
        self.format = stated
        self.problem = "has no samples after its WAV header"
        self._bytes_left = header.data_bytes

    def _layout_of(self, pcm_format: PcmFormat, trained_on: Inputs | None) -> Layout:
        """The channels are numbered columns. `trained_on` may tell which of them training chose."""
        names = tuple(map(numbered, range(pcm_format.channels)))
        channels = tuple(named_channels(names, self._options, trained_on) or range(len(names)))
        wanted = len(self._expected.channels) if self._expected else len(channels)
        if len(channels) != wanted:
            advice = "; choose them by number with --channels" if len(channels) > wanted else ""
            raise TsedgeError(f"has {len(channels)} channels, but the model takes {wanted}{advice}")
        return Layout(delimiter="", decimal=".", skip=0, names=names, columns=Columns(channels))
