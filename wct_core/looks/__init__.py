"""Settings, the ways of painting, and the Look: one value for a whole job."""
