"""Stage 1: which files are meant, and what their paths say."""
