"""For callers that have yet to move to `tsedge.data.demo_motors`."""

from tsedge.data.demo_motors import STATES, write_demo

__all__ = ["STATES", "write_demo"]
