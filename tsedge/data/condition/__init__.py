"""Brings recordings to one rate, with holes filled and gaps marked."""
