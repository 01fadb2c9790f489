"""How pictures are computed: fields, tiles, kernels, devices, memory and progress."""
