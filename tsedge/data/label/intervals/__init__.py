"""Labels from a table of intervals, with the columns start, end, label and, for several recordings, file."""

from tsedge.data.label.intervals.table import read_intervals as read_intervals
