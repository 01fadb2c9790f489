"""Numbers and pictures of the mathematics."""
