"""The embedder that is trained by triplet loss on another model's body."""
