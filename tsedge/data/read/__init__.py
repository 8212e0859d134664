"""Stage 2: from files and arrays to recordings."""
