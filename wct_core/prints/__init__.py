"""A photo made ready to be painted as a print: cropped about its sitters, continued past its edges, and enlarged."""
