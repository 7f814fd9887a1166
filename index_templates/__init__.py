"""The mappings, as JSON."""
