"""Each operation, declared once, with its results and the client."""
