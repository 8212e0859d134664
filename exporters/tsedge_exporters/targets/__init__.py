"""From a graph and its plan to the files that run on a device."""
