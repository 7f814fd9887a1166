"""Where keys and documents are held. A store knows nothing of methods."""
