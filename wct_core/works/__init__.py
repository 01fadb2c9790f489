"""Public-domain works by name: their catalogue, and their pictures from Wikimedia Commons."""
