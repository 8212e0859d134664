"""edge-rocket and edge-embedder: random kernels, and the ridge regression that fits their head.

| Step | Modules |
| --- | --- |
| From windows to features | `kernels` draws the kernels, `branch` applies them, `overlap` shares work between windows |
| From features to classes | `ridge` fits the head, with the solver in `dual` and the search in `regularisation` |
| From many kernels to the best few | `pruning` |
| From class scores to an embedding | `whitening` |
"""
