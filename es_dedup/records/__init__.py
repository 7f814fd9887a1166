"""From the user's records to checked documents, and their order."""
