"""For callers that have yet to move to `tsedge.data.wording`."""

from tsedge.data.wording import listed

__all__ = ["listed"]
