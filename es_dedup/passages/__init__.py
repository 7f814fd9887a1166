"""Parts of documents: what was copied from where, what holds a test item, what all pages repeat."""
