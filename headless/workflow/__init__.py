"""Running ComfyUI workflows without ComfyUI."""
