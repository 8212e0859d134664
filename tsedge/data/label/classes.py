"""For callers that have yet to move to `tsedge.data.cases`."""

from tsedge.data.cases import refuse_measured_labels

__all__ = ["refuse_measured_labels"]
