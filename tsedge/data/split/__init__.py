"""What is held out for testing and validation."""
