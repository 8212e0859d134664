"""Labels from a table of intervals, with the columns start, end, label and, for several recordings, file."""
