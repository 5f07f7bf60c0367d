"""The values that Memory and Client return. An HTTP reply has the same fields."""
