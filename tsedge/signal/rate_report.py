"""Tells the user what was done about a sample rate."""

import logging

from tsedge.signal.rates import same_rate
from tsedge.signal.timeline import Timeline

log = logging.getLogger(__name__)


def report_rate(name: str, timeline: Timeline | None, given: float | None, model: float | None) -> None:
    """Say how samples are brought to the model's rate, or what is assumed where one side has none.

    `given` is the rate that the user stated for the samples, and `model` is the model's, both in Hz.
    """
    rate = given
    if timeline and timeline.rate:
        rate = timeline.rate

    if model is None:
        if rate is None and timeline:
            rate = timeline.guessed_rate()
        if rate:
            log.warning(
                "%s comes at %s Hz, and the model does not know its rate, so the training data is assumed to have "
                "had the same. If it had another, the answers are wrong: train again with --rate",
                name,
                shown_rate(rate),
            )
    elif rate is None:
        log.info("%s shows no rate, so it is assumed to be at the model's %g Hz; if not, give --rate", name, model)
    elif not same_rate(rate, model):
        log.info("%s: resampling from %s Hz to the model's %g Hz", name, shown_rate(rate), model)


def shown_rate(rate: float) -> str:
    """Four digits, or all of the whole part, as in 49.87 and 48000."""
    return f"{rate:.4g}" if rate < 1000 else f"{rate:.0f}"
