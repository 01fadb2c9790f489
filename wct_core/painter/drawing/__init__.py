"""Drawing before painting: flat inks, washes, lines and bare paper, for the styles that have them."""
