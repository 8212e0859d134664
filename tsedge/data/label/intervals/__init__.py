"""Labels from intervals of time: in a table, a label track, or an export of Label Studio."""
