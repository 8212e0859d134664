"""What plugins are made of: hooks, specs, settings and base classes, and the registry that finds them."""
