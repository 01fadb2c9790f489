"""Styles: analysing, blending, saving and the ready-made ones."""
