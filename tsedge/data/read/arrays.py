"""Recordings from arrays of cases, as aeon and sktime hold them."""

from tsedge.data.cases import check_labels, check_order, from_arrays

__all__ = ["check_labels", "check_order", "from_arrays"]
