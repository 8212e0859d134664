"""What fits a module to windows: batches, the descent loop, checkpoints and devices."""
