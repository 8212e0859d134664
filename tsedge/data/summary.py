"""What was understood of the data, for people to check."""

from dataclasses import dataclass

import numpy as np

from tsedge.data.dataset import Dataset
from tsedge.data.recordings import in_order
from tsedge.signal.timing import same_rate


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
    filled: int
    window: int
    hop: int
    stride: int
    windows: dict[str, int]  # training windows of each class
    repeats: int = 0  # rows that came twice
    guessed_unit: str | None = None  # on which the rate rests

    def lines(self, short: bool = False) -> list[str]:
        def some(names: list[str] | tuple[str, ...]) -> str:
            return ", ".join(names[:12]) + ", ..." if short and len(names) > 12 else ", ".join(names)

        rate = f"{self.rate:g} Hz" if self.rate else "not known"
        if self.guessed_unit:
            rate += f", {self.guessed_unit}"
        seconds = f" ({self.window / self.rate:.3g} s)" if self.rate else ""
        stride = "" if self.whole_series else f", training stride {self.stride}"
        rows = {
            "series" if self.whole_series else "recordings": f"{self.recordings:,}, with {self.samples:,} samples",
            "channels": f"{len(self.channels)}: {some(self.channels)}",
            "rate": rate + (f"; {self.resampled} recordings resampled" if self.resampled else ""),
            "groups": f"{len(self.groups)}: {some(self.groups)}" if self.groups else "none",
            "gaps": f"{self.gaps:,}; {self.filled:,} missing samples filled" if self.gaps or self.filled else "none",
            **({"repeats": f"{self.repeats:,} rows came twice, and count once"} if self.repeats else {}),
            "window": f"{self.window}{seconds}, hop {self.hop}{stride}",
            "windows": some([f"{label}: {count:,}" for label, count in self.windows.items()]),
        }
        return [f"{name:<11}{text}" for name, text in rows.items() if not short or text not in ("none", "not known")]


def summarise(dataset: Dataset) -> Summary:
    corpus, rate = dataset.corpus, dataset.corpus.inputs.rate
    origins = [corpus.origins[at] for at in np.unique(corpus.recording_at(corpus.spans[:, 0]))]
    return Summary(
        corpus.inputs.channels,
        rate,
        sum(bool(rate and origin.rate and not same_rate(origin.rate, rate)) for origin in origins),
        len(origins),
        corpus.whole,
        tuple(in_order({origin.group for origin in origins if origin.group is not None})),
        int(np.diff(corpus.spans, axis=1).sum()),
        corpus.gaps,
        corpus.filled,
        dataset.window,
        dataset.hop,
        dataset.stride,
        dict(zip(corpus.labels, dataset.windows.class_counts().tolist(), strict=True))
        if corpus.labels
        else {"no label": len(dataset.windows)},
        repeats=corpus.repeats,
        guessed_unit=str(corpus.guessed_unit) if corpus.guessed_unit else None,
    )
