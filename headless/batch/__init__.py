"""One engine for every batch: plan, paint, write, record."""
