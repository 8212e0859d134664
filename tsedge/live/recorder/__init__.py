"""Saves a live source as recordings. `session.py` follows the source, and each sensor has a `track.py`."""
