"""Stage 3: makes the recordings of all files one set, with the same channels."""
