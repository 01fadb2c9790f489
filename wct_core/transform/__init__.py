"""Pure linear algebra: moments, whitening matrices, affine maps and scores."""
