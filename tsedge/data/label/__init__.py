"""Stage 4: gives recordings their labels and groups, and leaves out what would give the labels away."""
