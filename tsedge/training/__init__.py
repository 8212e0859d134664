"""From windows to a run folder. Needs the `train` extra."""
