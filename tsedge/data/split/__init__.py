"""What is held out for validation."""
