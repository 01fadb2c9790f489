"""The painter of `brush` and `paint`, on plain tensors. Start with loop.py."""
