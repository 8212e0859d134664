"""Convolutional networks on series, and the blocks that they share."""
