"""edge-rocket and edge-embedder: random kernels, and the ridge regression that fits their head."""
