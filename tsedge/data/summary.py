"""What was understood of the data, for people to check."""

from collections.abc import Sequence
from dataclasses import dataclass

from tsedge.data.corpus import Origin, span_lengths
from tsedge.data.dataset import Dataset
from tsedge.data.recordings import in_order
from tsedge.data.wording import shortened
from tsedge.signal.rates import same_rate

NO_CLASS = "no label"  # what the windows of data without labels are counted under

_NAME_WIDTH = 11  # characters of the first column
_MOST_ITEMS = 12  # of a list in the short form
_NONE = "none"
_NOT_KNOWN = "not known"


@dataclass(frozen=True)
class Summary:
    channels: tuple[str, ...]
    rate: float | None
    resampled: int  # recordings
    recordings: int
    whole_series: bool
    groups: tuple[str, ...]
    samples: int
    gaps: int
    filled: int  # missing samples
    window: int
    hop: int
    stride: int
    windows: dict[str, int]  # training windows of each class
    repeats: int = 0  # rows that came twice
    guessed_unit: str | None = None  # of the timestamps, where the rate rests on a guess

    def lines(self, short: bool = False) -> list[str]:
        return [name.ljust(_NAME_WIDTH) + text for name, text in self.rows(short).items()]

    def rows(self, short: bool = False) -> dict[str, str]:
        """A text for each heading. The short form cuts long lists, and drops the rows that have nothing to say."""

        def as_list(items: Sequence[str]) -> str:
            return shortened(items, _MOST_ITEMS if short else len(items))

        rows = {}
        rows["series" if self.whole_series else "recordings"] = f"{self.recordings:,}, with {self.samples:,} samples"
        rows["channels"] = f"{len(self.channels)}: {as_list(self.channels)}"
        rows["rate"] = self._rate_text()
        rows["groups"] = f"{len(self.groups)}: {as_list(self.groups)}" if self.groups else _NONE
        rows["gaps"] = f"{self.gaps:,}; {self.filled:,} missing samples filled" if self.gaps or self.filled else _NONE
        if self.repeats:
            rows["repeats"] = f"{self.repeats:,} rows came twice, and count once"
        rows["window"] = self._window_text()
        rows["windows"] = as_list([f"{label}: {count:,}" for label, count in self.windows.items()])
        if short:
            rows = {name: text for name, text in rows.items() if text not in (_NONE, _NOT_KNOWN)}
        return rows

    def _rate_text(self) -> str:
        text = f"{self.rate:g} Hz" if self.rate else _NOT_KNOWN
        if self.guessed_unit:
            text += f", {self.guessed_unit}"
        if self.resampled:
            text += f"; {self.resampled} recordings resampled"
        return text

    def _window_text(self) -> str:
        text = str(self.window)
        if self.rate:
            text += f" ({self.window / self.rate:.3g} s)"
        text += f", hop {self.hop}"
        if not self.whole_series:
            text += f", training stride {self.stride}"
        return text


def summarise(dataset: Dataset) -> Summary:
    corpus = dataset.corpus
    in_use = [corpus.origins[at] for at in corpus.recordings_in_use()]
    groups = {origin.group for origin in in_use if origin.group is not None}
    strata = corpus.labels or (NO_CLASS,)
    return Summary(
        channels=corpus.inputs.channels,
        rate=corpus.inputs.rate,
        resampled=sum(_was_resampled(origin, corpus.inputs.rate) for origin in in_use),
        recordings=len(in_use),
        whole_series=corpus.whole,
        groups=tuple(in_order(groups)),
        samples=int(span_lengths(corpus.spans).sum()),
        gaps=corpus.gaps,
        filled=corpus.filled,
        window=dataset.window,
        hop=dataset.hop,
        stride=dataset.stride,
        windows=dict(zip(strata, dataset.windows.stratum_counts().tolist(), strict=True)),
        repeats=corpus.repeats,
        guessed_unit=str(corpus.guessed_unit) if corpus.guessed_unit else None,
    )


def _was_resampled(origin: Origin, rate: float | None) -> bool:
    return bool(rate and origin.rate and not same_rate(origin.rate, rate))
