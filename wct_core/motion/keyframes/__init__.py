"""Spreading painted frames over a shot."""
