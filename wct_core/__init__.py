"""Everything that computes. It knows nothing of ComfyUI, argv or terminals."""
