"""Scores of windows and events, and the report."""
