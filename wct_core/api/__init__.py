"""The public functions, and turning what users pass into values."""
