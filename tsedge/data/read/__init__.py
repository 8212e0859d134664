"""From files and arrays to recordings."""
