"""Stage 5: lays the recordings end to end at one rate, with holes filled and gaps marked."""
