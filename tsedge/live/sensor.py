"""One sensor of a live source: takes its batches of rows through a stream."""

from tsedge.errors import TsedgeError
from tsedge.live.feed import Batch
from tsedge.live.sensor_report import SensorReport
from tsedge.read_options import ReadOptions
from tsedge.runtime.decision import Decision
from tsedge.runtime.events import EventDetector
from tsedge.runtime.model import ExportedModel
from tsedge.runtime.problems import ProblemLog
from tsedge.signal.rates import rate_ratio
from tsedge.signal.time_units import TimeColumn
from tsedge.signal.timeline import Timeline
from tsedge.tables.layout import Layout


class Sensor:
    """`push` and `gap` raise, with the sensor's name, where its samples cannot be brought to the model's rate."""

    def __init__(
        self,
        *,
        name: str,
        output_name: str | None,
        model: ExportedModel,
        reading: ReadOptions,
        problems: ProblemLog,
        events: EventDetector | None,
    ) -> None:
        self.name = name  # in messages
        self.output_name = output_name  # beside its results; None for a source's only sensor
        self.stream = model.stream()
        self.events = events
        self.last_heard = 0.0  # when its last rows came
        self.silent = False  # whether its stream was ended since
        self._inputs = model.card.inputs
        self._reading = reading
        self._layout: Layout | None = None
        self._report = SensorReport(name, self.stream, model.card, problems)

    def push(self, batch: Batch) -> list[Decision]:
        try:
            return self._push(batch)
        except TsedgeError as error:
            raise self._named(error) from None

    def gap(self) -> list[Decision]:
        try:
            return self._gap()
        except TsedgeError as error:
            raise self._named(error) from None

    def _named(self, error: TsedgeError) -> TsedgeError:
        return TsedgeError(f"{self.name}: {error}")

    def _push(self, batch: Batch) -> list[Decision]:
        decisions = []
        if batch.layout is not self._layout or batch.anew:
            decisions = self._gap()
            self._begin(batch)
        count_before = self.stream.count
        decisions += self.stream.push(batch.values, batch.ticks)
        self._report.update(count_before)
        self._report.check_first_window(batch.values)
        return decisions

    def _gap(self) -> list[Decision]:
        count_before = self.stream.count
        decisions = self.stream.gap()
        self._report.update(count_before)
        return decisions

    def _begin(self, batch: Batch) -> None:
        """A table with another layout, or another recording, has its own clock."""
        if batch.anew:
            self.stream.reset()
        columns = batch.layout.columns
        if columns.time is None:
            self.stream.retime(rate_ratio(batch.rate, self._inputs.rate), None)
        else:
            name = batch.layout.names[columns.time]
            column = TimeColumn(name, scale=columns.time_scale, form=columns.time_format)
            self.stream.retime(1.0, Timeline(column, self._reading, self._inputs))

        self._report.restart_counts()
        if batch.layout is not self._layout:
            self._report.stated_rate = batch.rate
            self._report.expect_new_rate()
        self._layout = batch.layout
