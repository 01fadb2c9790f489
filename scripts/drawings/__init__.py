"""The bundled style pictures, drawn from nothing but random numbers: one module for each medium."""
