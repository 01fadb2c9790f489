"""Keeping strokes on a moving scene: optical flow, cuts, and coats of paint that are carried along. On the CPU."""
