"""The store on OpenSearch."""
