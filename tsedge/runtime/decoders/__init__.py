"""A task's counterpart on the device: from the graph's outputs to a decision, in numpy."""
