"""How well stories are found, and the fitting of their model."""
