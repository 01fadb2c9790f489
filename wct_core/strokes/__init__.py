"""Painting with pieces of the style: its atlas and index, the search in them, rendering and refinement."""
