"""The disposable index, and what keeps it in step with the files."""
