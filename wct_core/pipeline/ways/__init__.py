"""One short loop for each way of painting. `looks/ways.py` has their rows."""
