"""The window, hop and stride by which training data is cut."""
