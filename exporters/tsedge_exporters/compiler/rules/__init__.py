"""One streaming rule for each operator."""
