"""From picture to picture: levels, masks, tiles, devices and precision."""
