"""For callers that have yet to move to `tsedge.data.split.copies`."""

from tsedge.data.split.copies import check_unseen

__all__ = ["check_unseen"]
