"""The most accurate model within a budget. Needs the `search` extra."""
