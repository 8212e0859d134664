"""One class for each window."""
