"""Autoencoders, the model format, and the places that models come from."""
