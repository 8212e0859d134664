"""The transformer that classifies tokens."""
