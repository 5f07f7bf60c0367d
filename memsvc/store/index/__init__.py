"""The search index, and keeping it in step with the files."""
