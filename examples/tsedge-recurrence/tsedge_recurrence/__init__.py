"""What this plugin offers. It imports no torch, so `tsedge --help` stays fast."""

from dataclasses import dataclass

import tsedge


@dataclass(frozen=True)
class PlotSettings:
    size: int = tsedge.setting(28, "side of the plot", low=10, high=256)


@dataclass(frozen=True)
class TinySettings(tsedge.Recipe):
    filters: int = tsedge.setting(16, "filters in a layer", low=1, search=(8, 16, 32))


@tsedge.hookimpl
def tsedge_representations() -> list[tsedge.RepresentationSpec]:
    return [
        tsedge.RepresentationSpec(
            name="recurrence",
            summary="Recurrence plot",
            target="tsedge_recurrence.plot:RecurrencePlot",
            settings=PlotSettings,
            yields="image",
        )
    ]


@tsedge.hookimpl
def tsedge_models() -> list[tsedge.ModelSpec]:
    return [
        tsedge.ModelSpec(
            name="tiny-tcn",
            summary="Three dilated convolutions",
            target="tsedge_recurrence.tiny:TinyTcn",
            settings=TinySettings,
        )
    ]
