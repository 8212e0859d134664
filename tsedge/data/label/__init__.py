"""Gives recordings their labels and groups."""
