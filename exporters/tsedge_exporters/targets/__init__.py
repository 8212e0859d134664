"""From an imported model to the files that a device runs."""
