"""Encode, whiten, colour, decode: what the small nodes and the level loop are made of."""
