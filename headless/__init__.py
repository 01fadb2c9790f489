"""The command line, folder batches, the workflow runner and Ray."""
