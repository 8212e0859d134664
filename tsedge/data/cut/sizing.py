"""Chooses the window, hop and stride of training data, and checks that later data fills a model's window."""

from tsedge.data.corpus import Corpus, span_lengths
from tsedge.data.cut.default_window import default_window
from tsedge.data.dataset import Dataset, report_short_recordings
from tsedge.data.lengths import Lengths, in_samples, is_duration
from tsedge.errors import TsedgeError, quoted
from tsedge.storage.card import default_hop

_STRIDES_PER_WINDOW = 4  # by default, at most
_ENOUGH_WINDOWS = 20_000  # for training; beyond these, overlap adds time and little else


def choose_lengths(corpus: Corpus, lengths: Lengths) -> Dataset:
    _refuse_doubtful_durations(corpus, lengths)
    rate = corpus.inputs.rate

    if corpus.whole:
        window = int(span_lengths(corpus.spans)[0])
    elif lengths.window is None:
        window = default_window(corpus)
    else:
        window = in_samples("window", lengths.window, rate)

    hop = default_hop(window) if lengths.hop is None else in_samples("hop", lengths.hop, rate)
    stride = _default_stride(corpus, window) if lengths.stride is None else in_samples("stride", lengths.stride, rate)
    return Dataset(corpus, window, hop, stride)


def check_gives_windows(corpus: Corpus, window: int, name: str) -> None:
    """Refuse data that is all too short for a trained model. `name` is what messages call it."""
    longest = span_lengths(corpus.spans).max(initial=0)
    if longest < window:
        raise TsedgeError(
            f"{name} gives no window: its longest unbroken stretch has {longest} samples, and the model needs {window}"
        )
    report_short_recordings(corpus, window)


def _default_stride(corpus: Corpus, window: int) -> int:
    """Windows overlap less in large data, but leave no sample out."""
    densest = max(1, window // _STRIDES_PER_WINDOW)
    for_enough_windows = len(corpus.samples) // _ENOUGH_WINDOWS
    return min(window, max(densest, for_enough_windows))


def _refuse_doubtful_durations(corpus: Corpus, lengths: Lengths) -> None:
    """A duration is refused where the rate may be a thousand times the one that was guessed."""
    guess = corpus.guessed_unit
    if guess is None or guess.rival is None:
        return
    for option, length in lengths.given().items():
        if is_duration(length):
            raise TsedgeError(
                f"--{option} {length} depends on the unit of column {quoted(guess.column)}, "
                f"which the data leaves open; give --time-unit {guess.unit} ({guess.rate:.4g} Hz) "
                f"or --time-unit {guess.rival} ({guess.rate:.4g} kHz)"
            )
